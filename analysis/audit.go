package analysis

import (
	"math"
	"slices"
	"strings"

	"mcpcensus/analysis/internal/interval"
)

// AuditColumn returns the name of the column that holds the labels for a measure.
func AuditColumn(measure string) string {
	return auditPrefix + strings.TrimPrefix(measure, measurePrefix)
}

// audit compares a measure with its labels, if the stratum has any.
func (r *Records) audit(t *tally) (Audit, bool) {
	s, labels := t.stratum, slices.Index(r.columns, AuditColumn(t.measure))
	if labels < 0 || !s.used[labels] {
		return Audit{}, false
	}
	var cross [len(valueNames)][len(valueNames)]int
	for i := range s.rows {
		cross[s.value(i, t.column)][s.value(i, labels)]++
	}
	a := Audit{
		Key: t.key(), TruePositive: cross[Yes][Yes], FalsePositive: cross[Yes][No], FalseNegative: cross[No][Yes], TrueNegative: cross[No][No],
	}
	a.correct(t.counts(Group{By: ByUnit}))
	return a, true
}

// correct fills in what follows from the four counts of the review and the measure's own counts.
func (a *Audit) correct(c Counts) {
	flaggedSeen, unflaggedSeen := a.TruePositive+a.FalsePositive, a.FalseNegative+a.TrueNegative
	confirmed, missed := interval.Wilson(a.TruePositive, flaggedSeen), interval.Wilson(a.FalseNegative, unflaggedSeen)
	a.Confirmed, a.Missed = share(confirmed), share(missed)
	if flaggedSeen == 0 && c.Yes > 0 || unflaggedSeen == 0 && c.No > 0 || c.assessed() == 0 {
		return // Labels of one side alone cannot correct a share.
	}
	// A side without units has no weight. Taking the detector to be right on it gives the widest interval.
	if c.Yes == 0 {
		confirmed = interval.Interval{Estimate: 1, Low: 1, High: 1}
	}
	if c.No == 0 {
		missed = interval.Interval{}
	}
	flagged := interval.Wilson(c.Yes, c.assessed())
	if a.Tier == Registry {
		flagged.Low, flagged.High = flagged.Estimate, flagged.Estimate
	}
	a.Corrected = share(interval.TwoPhase(flagged, confirmed, missed))

	caught, cleared := float64(c.Yes)*confirmed.Estimate, float64(c.No)*(1-missed.Estimate)
	positives, negatives := caught+float64(c.No)*missed.Estimate, cleared+float64(c.Yes)*(1-confirmed.Estimate)
	a.Sensitivity, a.Specificity = number(caught/positives), number(cleared/negatives)
	if rate := min(ratio(flaggedSeen, c.Yes), ratio(unflaggedSeen, c.No)); !math.IsNaN(rate) {
		a.LangReiczigel = share(interval.RoganGladen(
			interval.Rate{Share: flagged.Estimate, Units: float64(c.assessed())},
			interval.Rate{Share: caught / positives, Units: positives * rate},
			interval.Rate{Share: cleared / negatives, Units: negatives * rate}))
	}
}
