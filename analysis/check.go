package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

func (s *stratum) String() string { return string(s.tier) + "/" + s.name }

// check finds the faults that no single row shows.
func (r *Records) check() error {
	for i, s := range r.strata {
		s.sort()
		if err := cmp.Or(s.checkUnits(r.strata[:i]), s.checkRows()); err != nil {
			return err
		}
	}
	var unused []string
	for column, name := range r.columns {
		if strings.HasPrefix(name, auditPrefix) {
			continue
		}
		if err := r.checkFilled(column); err != nil {
			return err
		}
		if !slices.ContainsFunc(r.strata, func(s *stratum) bool { return s.used[column] }) {
			unused = append(unused, name)
		}
	}
	if len(unused) > 0 {
		r.warnings = append(r.warnings, fmt.Sprintf(
			"no row has a value for %d of the measures, such as %s: their tier was not run, or is missing from the file", len(unused), unused[0]))
	}
	r.warnOfLostStratum()
	return nil
}

// warnOfLostStratum notices a sample that lacks a kind of package which the registry tier has.
func (r *Records) warnOfLostStratum() {
	if !slices.ContainsFunc(r.strata, func(s *stratum) bool { return s.tier == Sample && s.name != "all" }) {
		return
	}
	for _, name := range stratumNames {
		listed := r.tally(r.stratum(Registry, "all"), "m_has_"+name)
		if listed != nil && listed.counts(Group{By: ByUnit}).Yes > 0 && r.stratum(Sample, name) == nil {
			r.warnings = append(r.warnings, fmt.Sprintf("entries list %s packages, but the sample has no such row: the file may be cut off", name))
		}
	}
}

// checkUnits looks for a unit that the stratum holds twice, or shares with another of its tier.
func (s *stratum) checkUnits(others []*stratum) error {
	duplicate := func(a, b *row) error {
		return fmt.Errorf("line %d: duplicate unit %.70q, which is also on line %d", max(a.line, b.line), a.unit, min(a.line, b.line))
	}
	for i := 1; i < s.rows; i++ {
		if a, b := s.row(int(s.byUnit[i-1])), s.row(int(s.byUnit[i])); a.unit == b.unit {
			return duplicate(a, b)
		}
	}
	for _, other := range others {
		if other.tier != s.tier {
			continue
		}
		if pairs := s.shared(other); len(pairs) > 0 {
			return duplicate(s.row(int(pairs[0][0])), other.row(int(pairs[0][1])))
		}
	}
	return nil
}

func (s *stratum) checkRows() error {
	switch {
	case s.rows > s.size:
		return fmt.Errorf("line %d: %s has %d rows, more than its population (stratum_size) of %d", s.row(s.size).line, s, s.rows, s.size)
	case s.drawn > s.size:
		return fmt.Errorf("line %d: drawn is %d, more than the population (stratum_size) of %d", s.row(0).line, s.drawn, s.size)
	case s.rows > s.drawn:
		return fmt.Errorf("line %d: %s has %d rows, but drawn is %d", s.row(s.drawn).line, s, s.rows, s.drawn)
	case s.rows < s.drawn:
		return fmt.Errorf("line %d: %s ends after %d rows, but drawn is %d: the file is cut off, or rows were removed",
			s.row(s.rows-1).line, s, s.rows, s.drawn)
	}
	return nil
}

// checkFilled requires a measure to have a value in every row of each tier that uses it.
func (r *Records) checkFilled(column int) error {
	for _, s := range r.strata {
		if !slices.ContainsFunc(r.strata, func(other *stratum) bool { return other.tier == s.tier && other.used[column] }) {
			continue
		}
		for i := range s.rows {
			if s.value(i, column) == Empty {
				return fmt.Errorf("line %d: %s is empty, but other rows of the %s tier have it: use yes, no, na or unknown",
					s.row(i).line, r.columns[column], s.tier)
			}
		}
	}
	return nil
}
