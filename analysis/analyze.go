package analysis

import (
	"maps"
	"math"
	"slices"
	"strings"

	"mcpcensus/analysis/internal/interval"
)

// Analyze computes the figures of an edition. With the records of earlier editions, oldest first,
// it also gives the change since the last of them and the trend through all.
func Analyze(records *Records, previous ...*Records) *Figures {
	f := &Figures{
		Format: Format, Edition: records.edition, Previous: []string{}, Figures: []Figure{}, Intervals: []Intervals{},
		Weighted: []Weighted{}, Breakdowns: []Breakdown{}, Audits: []Audit{}, Turnover: []Turnover{}, Changes: []Change{},
		NotCompared: []NotCompared{}, Trends: []Trend{},
	}
	sampled := map[string][]*tally{}
	for _, s := range records.strata {
		f.Populations = append(f.Populations, s.population())
		for _, measure := range records.measures(s) {
			t := records.tally(s, measure)
			f.add(t)
			if audit, ok := records.audit(t); ok {
				f.Audits = append(f.Audits, audit)
			}
			if s.tier == Sample {
				sampled[measure] = append(sampled[measure], t)
			}
		}
	}
	for _, measure := range slices.Sorted(maps.Keys(sampled)) {
		for _, group := range append([]Group{{By: ByUnit}}, breakdownGroups()...) {
			f.Weighted = append(f.Weighted, weigh(sampled[measure], group))
		}
	}
	if len(previous) > 0 {
		f.compare(records, previous[len(previous)-1])
		f.follow(previous)
	}
	return f
}

func (f *Figures) add(t *tally) {
	figure := t.figure(Group{By: ByUnit})
	f.Figures = append(f.Figures, figure)
	if t.stratum.tier != Registry {
		f.Intervals = append(f.Intervals, intervals(figure, t.stratum.size))
	}
	for _, group := range breakdownGroups() {
		cell := t.figure(group)
		if cell.assessed() < MinCell {
			cell.Share, cell.Bounds = Share{}, Bounds{}
		}
		f.Breakdowns = append(f.Breakdowns, Breakdown{cell, group})
	}
}

func breakdownGroups() []Group {
	groups := []Group{{By: ByPublisher}}
	for _, band := range bands {
		groups = append(groups, Group{ByBand, band})
	}
	return groups
}

// measures returns the sorted names of the measures that a stratum has.
func (r *Records) measures(s *stratum) []string {
	var names []string
	for column, name := range r.columns {
		if s.used[column] && strings.HasPrefix(name, measurePrefix) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (s *stratum) population() Population {
	p := Population{Tier: s.tier, Stratum: s.name, Size: s.size, Drawn: s.drawn, Bands: map[string]int{}, Statuses: map[string]int{}}
	for i := range s.rows {
		row := s.row(i)
		p.Bands[bands[row.band]]++
		p.Statuses[statuses[row.status]]++
		if row.pick {
			p.Publishers++
		}
	}
	return p
}

func intervals(f Figure, population int) Intervals {
	finite := interval.FiniteWilson(f.Yes, f.assessed(), population)
	result := Intervals{Key: f.Key, FiniteLow: number(finite.Low), FiniteHigh: number(finite.High), OuterBounds: OuterBounds{
		OuterLow:  number(interval.Wilson(f.Yes, f.applicable()).Low),
		OuterHigh: number(interval.Wilson(f.Yes+f.Unknown, f.applicable()).High),
	}}
	if 1 <= f.Yes && f.Yes <= 3 {
		exact := interval.ClopperPearson(float64(f.Yes), float64(f.assessed()))
		result.ExactLow, result.ExactHigh = number(exact.Low), number(exact.High)
	}
	return result
}

// weigh combines the strata of one measure.
func weigh(tallies []*tally, group Group) Weighted {
	var seen, ifNo, ifYes []interval.Stratum
	answers := 0
	for _, t := range tallies {
		c := t.counts(group)
		answers += c.assessed()
		part := func(yes, of int) interval.Stratum {
			return interval.Stratum{Population: t.stratum.size, Drawn: t.stratum.drawn, Eligible: c.applicable(), Assessed: of, Yes: yes}
		}
		seen = append(seen, part(c.Yes, c.assessed()))
		ifNo = append(ifNo, part(c.Yes, c.applicable()))
		ifYes = append(ifYes, part(c.Yes+c.Unknown, c.applicable()))
	}
	w := Weighted{Measure: tallies[0].measure, Group: group}
	if group.By != ByUnit && answers < MinCell {
		return w
	}
	estimate, effective := interval.Stratified(seen)
	low, _ := interval.Stratified(ifNo)
	high, _ := interval.Stratified(ifYes)
	w.Share, w.EffectiveSize = share(estimate), number(effective)
	w.Bounds = Bounds{number(low.Estimate), number(high.Estimate)}
	w.OuterBounds = OuterBounds{number(low.Low), number(high.High)}
	return w
}

// share is the public form of an interval.
func share(i interval.Interval) Share {
	return Share{number(i.Estimate), number(i.Low), number(i.High)}
}

// share drops the limits in the registry tier, which is a full count.
func (t Tier) share(i interval.Interval) Share {
	if t == Registry {
		return Share{Estimate: number(i.Estimate)}
	}
	return share(i)
}

// number turns NaN, which stands for what cannot be computed, into nil.
func number(x float64) *float64 {
	if math.IsNaN(x) {
		return nil
	}
	return &x
}
