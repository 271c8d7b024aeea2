package osv

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"mcpcensus/scan/internal/advisory"
	"mcpcensus/scan/result"
)

// record is the part of the OSV schema that a match needs.
type record struct {
	ID, Summary, Withdrawn string
	Aliases                []string
	Severity               []struct{ Score string }
	Specific               struct{ Severity any } `json:"database_specific"`
	Affected               []affected
}

type affected struct {
	Package  struct{ Ecosystem, Name string }
	Versions []string
	Ranges   []struct {
		Type   string
		Events []advisoryEvent
	}
}

type advisoryEvent struct {
	Introduced, Fixed string
	LastAffected      string `json:"last_affected"`
}

func (r *record) malicious() bool { return strings.HasPrefix(r.ID, "MAL-") }

func (r *record) advisory(release result.Coordinate) result.Advisory {
	return result.Advisory{ID: r.ID, Aliases: r.Aliases, Package: release, Malicious: r.malicious(), Severity: r.severity(), Summary: result.Clip(r.Summary, 300)}
}

// entries gives the record's entries on a release's package.
func (r *record) entries(release result.Coordinate) []affected {
	return slices.DeleteFunc(slices.Clone(r.Affected), func(a affected) bool {
		return a.Package.Ecosystem != ecosystemName(release.Ecosystem) || release.Ecosystem.Canonical(a.Package.Name) != release.Name
	})
}

// holds reports whether the record covers a release. An error means that a version could not be compared.
func (r *record) holds(release result.Coordinate) (held bool, err error) {
	for _, a := range r.entries(release) {
		if a.lists(release) {
			return true, nil
		}
		// A malware record may add an all-versions range to its list, and the list is the truth.
		if r.malicious() && len(a.Versions) > 0 {
			continue
		}
		for _, span := range a.spans(release.Ecosystem) {
			inside, problem := span.Contains(release.Ecosystem, release.Version)
			if inside {
				return true, nil
			}
			err = cmp.Or(err, problem)
		}
	}
	return false, err
}

// overreaches reports whether a match by the API rests only on the range of a malware record that has a list.
func (r *record) overreaches(release result.Coordinate) bool {
	entries := r.entries(release)
	return r.malicious() && len(entries) > 0 && !slices.ContainsFunc(entries, func(a affected) bool { return len(a.Versions) == 0 || a.lists(release) })
}

func (a affected) lists(release result.Coordinate) bool {
	return slices.ContainsFunc(a.Versions, func(version string) bool {
		order, err := advisory.Compare(release.Ecosystem, version, release.Version)
		return version == release.Version || err == nil && order == 0
	})
}

// spans pairs each range's events, which need not be in order.
func (a affected) spans(ecosystem result.Ecosystem) (spans []advisory.Range) {
	for _, r := range a.Ranges {
		if r.Type == "GIT" {
			continue
		}
		events := slices.Clone(r.Events)
		slices.SortStableFunc(events, func(a, b advisoryEvent) int {
			if (a.Introduced == "0") != (b.Introduced == "0") {
				return map[bool]int{true: -1, false: 1}[a.Introduced == "0"]
			}
			order, _ := advisory.Compare(ecosystem, a.Introduced+a.Fixed+a.LastAffected, b.Introduced+b.Fixed+b.LastAffected)
			return order
		})
		open := false
		for _, event := range events {
			switch {
			case event.Introduced != "" && !open:
				spans, open = append(spans, advisory.Range{Introduced: event.Introduced}), true
			case event.Fixed+event.LastAffected != "" && open:
				spans[len(spans)-1].Fixed, spans[len(spans)-1].LastAffected, open = event.Fixed, event.LastAffected, false
			}
		}
	}
	return spans
}

// severity is the database's own rating, or else that of a CVSS 3 vector. It is empty if the record has neither.
func (r *record) severity() result.Severity {
	if r.malicious() {
		return result.Critical
	}
	rating, _ := r.Specific.Severity.(string)
	if severity, err := result.ParseSeverity(strings.Replace(strings.ToLower(rating), "moderate", "medium", 1)); err == nil {
		return severity
	}
	for _, s := range r.Severity {
		switch score := baseScore(s.Score); {
		case score >= 9:
			return result.Critical
		case score >= 7:
			return result.High
		case score >= 4:
			return result.Medium
		case score > 0:
			return result.Low
		}
	}
	return ""
}

// baseScore computes the base score of a CVSS 3 vector, by section 7.1 of its specification. It also takes a bare number.
func baseScore(vector string) float64 {
	if !strings.HasPrefix(vector, "CVSS:3") {
		score, _ := strconv.ParseFloat(vector, 64)
		return score
	}
	changed := strings.Contains(vector, "/S:C")
	weights := map[string]float64{
		"AV:N": 0.85, "AV:A": 0.62, "AV:L": 0.55, "AV:P": 0.2, "AC:L": 0.77, "AC:H": 0.44, "PR:N": 0.85, "PR:L": 0.62, "PR:H": 0.27, "UI:N": 0.85, "UI:R": 0.62,
	}
	if changed {
		weights["PR:L"], weights["PR:H"] = 0.68, 0.5
	}
	exploitability, intact := 8.22, 1.0
	for metric := range strings.SplitSeq(vector, "/") {
		exploitability *= cmp.Or(weights[metric], 1)
		intact *= 1 - map[string]float64{"C:H": 0.56, "I:H": 0.56, "A:H": 0.56, "C:L": 0.22, "I:L": 0.22, "A:L": 0.22}[metric]
	}
	impact, factor := 6.42*(1-intact), 1.0
	if changed {
		impact, factor = 7.52*(1-intact-0.029)-3.25*math.Pow(1-intact-0.02, 15), 1.08
	}
	if impact <= 0 {
		return 0
	}
	return math.Ceil(min(factor*(impact+exploitability), 10)*10-1e-6) / 10
}
