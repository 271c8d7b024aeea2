// Package grade turns a server's findings into its score and grade.
package grade

import (
	"math"

	"mcpcensus/scan/result"
)

// minCoverage is the share of tools that must have run for a grade to stand unqualified.
const minCoverage = 0.7

var penalties = map[result.Severity]float64{result.Critical: 100, result.High: 35, result.Medium: 15, result.Low: 5}

// Apply sets the server's tool count, coverage, score, grade and qualifiers.
// ungraded tells which rules are listed but not graded.
func Apply(s *result.Server, findings []result.Finding, ungraded func(rule string) bool) {
	e := &s.Evidence
	s.Tools, s.Coverage, s.Score, s.Grade, s.Qualifiers = nil, nil, nil, "", nil
	if e.Listing != nil {
		s.Tools = new(len(e.Listing.Tools))
	}
	if x := e.Exercise; x != nil && x.Tools > 0 {
		s.Coverage = new(float64(x.Ran) / float64(x.Tools))
	}
	if e.Start != nil && e.Start.Sandbox == result.SandboxDev {
		s.Qualifiers = append(s.Qualifiers, result.DevelopmentOnly)
	}
	score, proof := score(findings, ungraded)
	if !proof && !gradable(e) {
		return
	}
	s.Score, s.Grade = &score, letter(score)
	if proof {
		s.Grade = "F"
	}
	// With a part of the listing unseen, the true coverage is unknown.
	if e.Listing != nil && (s.Coverage == nil || *s.Coverage < minCoverage || e.Listing.Incomplete != "") {
		s.Qualifiers = append([]result.Qualifier{result.LowCoverage}, s.Qualifiers...)
	}
}

func gradable(e *result.Evidence) bool {
	started := e.Start != nil && e.Start.Cause == result.OK
	listed := e.Listing != nil && len(e.Listing.Tools) > 0
	return started && listed && (e.Behaviour == nil || e.Behaviour.SelfTest == "")
}

// score takes each rule's worst finding off 100, once.
func score(findings []result.Finding, ungraded func(string) bool) (score int, proof bool) {
	worst := map[string]float64{}
	for i := range findings {
		f := &findings[i]
		proof = proof || f.Proof
		vulnerableDependency := f.Rule == "known-vulnerable" && f.Dependency != ""
		if penalties[f.Severity] > 0 && !f.Exposure && !vulnerableDependency && !ungraded(f.Rule) {
			worst[f.Rule] = max(worst[f.Rule], penalties[f.Severity]*f.Confidence)
		}
	}
	left := 100.0
	for _, penalty := range worst {
		left -= penalty
	}
	// The margin keeps 89.99999999 from rounding down a whole point.
	return int(math.Floor(max(left, 0) + 1e-6)), proof
}

func letter(score int) result.Grade {
	switch {
	case score >= 90:
		return "A"
	case score >= 75:
		return "B"
	case score >= 60:
		return "C"
	case score >= 40:
		return "D"
	}
	return "F"
}
