package analysis

import (
	"slices"
	"strconv"
	"strings"

	"mcpcensus/analysis/internal/interval"
)

// SplitMeasure splits a measure's name, such as "m_starts_v2", into "m_starts" and the version 2.
// A name without a version is version 1.
func SplitMeasure(name string) (base string, version int) {
	if at := strings.LastIndex(name, "_v"); at > len(measurePrefix) {
		if number, err := strconv.ParseUint(name[at+2:], 10, 16); err == nil {
			return name[:at], int(number)
		}
	}
	return name, 1
}

// compare adds the turnover and the changes since the previous edition.
func (f *Figures) compare(now, before *Records) {
	compared := map[string]bool{}
	for _, s := range now.strata {
		old := before.stratum(s.tier, s.name)
		if old == nil {
			continue
		}
		pairs := s.shared(old)
		f.Turnover = append(f.Turnover, Turnover{s.tier, s.name, len(pairs), s.rows - len(pairs), old.rows - len(pairs)})
		for _, measure := range now.measures(s) {
			if earlier := before.tally(old, measure); earlier != nil {
				f.Changes = append(f.Changes, change(now.tally(s, measure), earlier, pairs))
				compared[measure] = true
			}
		}
	}
	// Pseudonyms made with different keys never match, which would read as if every unit had been replaced.
	if !slices.ContainsFunc(f.Turnover, func(t Turnover) bool { return t.Stayed > 0 }) {
		f.Turnover = []Turnover{}
	}
	for _, figure := range f.Figures {
		if !compared[figure.Measure] {
			compared[figure.Measure] = true
			f.NotCompared = append(f.NotCompared, NotCompared{figure.Measure, before.otherVersion(figure.Measure)})
		}
	}
}

func (r *Records) otherVersion(measure string) string {
	base, _ := SplitMeasure(measure)
	for _, name := range slices.Sorted(slices.Values(r.columns)) {
		if other, _ := SplitMeasure(name); other == base && name != measure {
			return name
		}
	}
	return ""
}

func change(now, before *tally, pairs [][2]int32) Change {
	var moves [len(valueNames)][len(valueNames)]int
	for _, pair := range pairs {
		moves[before.stratum.value(int(pair[1]), before.column)][now.stratum.value(int(pair[0]), now.column)]++
	}
	c := Change{Key: now.key(), StayedYes: moves[Yes][Yes], BecameYes: moves[No][Yes], BecameNo: moves[Yes][No], StayedNo: moves[No][No]}
	later, earlier := now.counts(Group{By: ByUnit}), before.counts(Group{By: ByUnit})
	c.Paired = c.Tier.share(interval.PairedDifference(c.StayedYes, c.BecameYes, c.BecameNo, c.StayedNo))
	c.Overall = c.Tier.share(interval.Difference(later.Yes, later.assessed(), earlier.Yes, earlier.assessed()))
	return c
}

// follow adds each figure's trend.
func (f *Figures) follow(previous []*Records) {
	for _, records := range previous {
		f.Previous = append(f.Previous, records.edition)
	}
	for _, figure := range f.Figures {
		points := make([]Share, len(previous), len(previous)+1)
		for i, records := range previous {
			if t := records.tally(records.stratum(figure.Tier, figure.Stratum), figure.Measure); t != nil {
				points[i] = t.figure(Group{By: ByUnit}).Share
			}
		}
		f.Trends = append(f.Trends, Trend{figure.Key, append(points, figure.Share)})
	}
}
