package analysis

import (
	"slices"

	"mcpcensus/analysis/internal/interval"
)

// tally counts the values of one measure in one stratum.
type tally struct {
	stratum *stratum
	measure string
	column  int
	byBand  [3][len(valueNames)]int
	picked  [len(valueNames)]int
}

// tally returns nil if the stratum is nil or lacks the measure.
func (r *Records) tally(s *stratum, measure string) *tally {
	column := slices.Index(r.columns, measure)
	if s == nil || column < 0 || !s.used[column] {
		return nil
	}
	t := &tally{stratum: s, measure: measure, column: column}
	for n, b := range s.blocks {
		for i, value := range b.columns[column][:min(blockRows, s.rows-n*blockRows)] {
			row := &b.rows[i]
			t.byBand[row.band][value]++
			if row.pick {
				t.picked[value]++
			}
		}
	}
	return t
}

func (t *tally) key() Key { return Key{t.stratum.tier, t.stratum.name, t.measure} }

func (t *tally) counts(group Group) Counts {
	var c Counts
	add := func(values [len(valueNames)]int) {
		c = Counts{c.Yes + values[Yes], c.No + values[No], c.NA + values[NA], c.Unknown + values[Unknown]}
	}
	if group.By == ByPublisher {
		add(t.picked)
	}
	for i, band := range bands {
		if group.By == ByUnit || group.Band == band {
			add(t.byBand[i])
		}
	}
	return c
}

func (t *tally) figure(group Group) Figure {
	c := t.counts(group)
	return Figure{
		Key: t.key(), Counts: c, Share: t.stratum.tier.share(interval.Wilson(c.Yes, c.assessed())),
		Bounds: Bounds{number(ratio(c.Yes, c.applicable())), number(ratio(c.Yes+c.Unknown, c.applicable()))},
	}
}

func (c Counts) assessed() int   { return c.Yes + c.No }
func (c Counts) applicable() int { return c.Yes + c.No + c.Unknown }

// ratio is NaN for 0 of 0.
func ratio(part, whole int) float64 { return float64(part) / float64(whole) }
