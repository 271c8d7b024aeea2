package publication

import (
	"fmt"
	"slices"

	"mcpcensus/analysis"
	"mcpcensus/census/internal/measure"
)

// smallGroups warns of each adverse measure with a "yes" in a group of fewer than ten rows. A group is
// the rows that agree in all that anyone can look up without running a server: stratum, publisher band,
// status, and the neutral measures of the registry and of a package's files.
func smallGroups(records *analysis.Records, published []analysis.Measure) []string {
	columns, unrun := records.Columns(), measure.Sample().Within(measure.Artifact).Describe()
	var facts, adverse []int
	for _, m := range published {
		at := slices.Index(columns, m.Name)
		public := m.Tier == analysis.Registry || slices.ContainsFunc(unrun, func(other analysis.Measure) bool { return other.Name == m.Name })
		switch {
		case at >= 0 && m.Severity != "":
			adverse = append(adverse, at)
		case at >= 0 && public:
			facts = append(facts, at)
		}
	}
	group := func(r analysis.Record) string {
		key := []byte(string(r.Tier) + " " + r.Stratum + " " + r.PublisherBand + " " + r.Status)
		for _, at := range facts {
			key = append(key, byte(r.Values[at]))
		}
		return string(key)
	}
	sizes := map[string]int{}
	for record := range records.All() {
		sizes[group(record)]++
	}
	exposed := map[int][]int{}
	for record := range records.All() {
		size := sizes[group(record)]
		for _, at := range adverse {
			if size < analysis.MinCell && record.Values[at] == analysis.Yes {
				exposed[at] = append(exposed[at], size)
			}
		}
	}
	var warnings []string
	for _, at := range adverse {
		if groups := exposed[at]; len(groups) > 0 {
			warnings = append(warnings, fmt.Sprintf("%s: %d yes in a group of fewer than %d rows that public facts single out (the smallest has %d)",
				columns[at], len(groups), analysis.MinCell, slices.Min(groups)))
		}
	}
	return warnings
}
