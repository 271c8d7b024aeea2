package reports_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"mcpcensus/analysis"
	"mcpcensus/reports"
)

// trait is a made-up measure, and the share of units that have it.
type trait struct {
	analysis.Measure
	rate float64
}

// traits returns about a hundred measures, most of which are of little interest.
var traits = sync.OnceValue(func() []trait {
	of := func(tier analysis.Tier, name, label, rule, severity string, rate float64) trait {
		return trait{analysis.Measure{Name: name, Tier: tier, Version: 1, Question: "Do they " + label + "?", Label: label, Rule: rule, Severity: severity}, rate}
	}
	all := []trait{
		of(analysis.Registry, "m_has_npm", "list an npm package", "", "", 0.4),
		of(analysis.Registry, "m_remote_only", "list only a remote endpoint", "", "", 0.5),
		of(analysis.Registry, "m_sse_remote", "with a remote use SSE", "", "", 0.1),
		of(analysis.Registry, "m_no_repository", "name no source repository", "", "low", 0.2),
		of(analysis.Consented, "m_consented_answers", "answer without credentials", "", "", 0.5),
		of(analysis.Sample, "m_fetched", "could be fetched", "", "", 0.93),
		of(analysis.Sample, "m_starts", "start", "", "", 0.7),
		of(analysis.Sample, "m_answers_2025_06_18", "answer in revision 2025-06-18", "", "", 0.8),
		of(analysis.Sample, "m_bait_exfiltration", "sent planted credentials out", "bait-exfiltration", "critical", 0),
		of(analysis.Sample, "m_tool_poisoning", "have text that gives the agent orders", "tool-poisoning", "critical", 0.08),
		of(analysis.Sample, "m_install_script", "run a script at install", "install-script", "medium", 0.3),
		of(analysis.Sample, "m_grade_a", "have the grade A", "", "", 0.7),
		of(analysis.Sample, "m_grade_c", "have the grade C", "", "low", 0.2),
		of(analysis.Sample, "m_grade_f", "have the grade F", "", "high", 0.1),
	}
	for i := range 85 {
		all = append(all, of(analysis.Sample, fmt.Sprint("m_minor_", i), fmt.Sprint("have minor trait ", i), "minor", []string{"", "low"}[i%2], float64(i)/200))
	}
	return all
})

// writeEdition writes an edition and returns its folder.
func writeEdition(t *testing.T, manifest analysis.Manifest, previous ...string) string {
	t.Helper()
	for _, m := range traits() {
		manifest.Measures = append(manifest.Measures, m.Measure)
	}
	dir := filepath.Dir(writeRecords(t, manifest.Edition, len(previous)))
	_, err := reports.WriteEdition(dir, manifest, previous...)
	check(t, err)
	return dir
}

// writeRecords writes records with every tier and a review. Twenty units of a stratum are replaced from one number to the next.
func writeRecords(t *testing.T, edition string, number int) string {
	t.Helper()
	var columns []string
	for _, m := range traits() {
		columns = append(columns, m.Name)
	}
	var text bytes.Buffer
	w, err := analysis.NewWriter(&text, append(columns, "a_tool_poisoning"))
	check(t, err)
	random := rand.New(rand.NewPCG(1, uint64(number)))
	for _, r := range []analysis.Record{
		{Tier: analysis.Consented, Stratum: "all", StratumSize: 4, Drawn: 4}, {Tier: analysis.Registry, Stratum: "all", StratumSize: 1200, Drawn: 1200},
		{Tier: analysis.Sample, Stratum: "npm", StratumSize: 8000, Drawn: 200}, {Tier: analysis.Sample, Stratum: "pypi", StratumSize: 3000, Drawn: 200},
	} {
		for i := range r.Drawn {
			r.Edition, r.Unit, r.Status = edition, fmt.Sprintf("%s%04d", r.Stratum, i+20*number), "ok"
			r.PublisherBand, r.PublisherPick = analysis.Band(i%12), i%12 < 4
			if r.Tier == analysis.Sample && i%4 == 3 {
				r.Status = []string{"timeout", "not_found", "needs_credentials"}[i%3]
			}
			r.Values = values(r, i, random)
			check(t, w.Write(r))
		}
	}
	check(t, w.Flush())
	path := filepath.Join(t.TempDir(), reports.RecordsFile)
	check(t, os.WriteFile(path, text.Bytes(), 0o600))
	return path
}

func values(r analysis.Record, row int, random *rand.Rand) []analysis.Value {
	all := traits()
	values := make([]analysis.Value, len(all)+1)
	for i, m := range all {
		switch {
		case m.Tier != r.Tier:
		case r.Status != "ok" && m.Name != "m_fetched":
			values[i] = analysis.Unknown
		case random.Float64() < m.rate:
			values[i] = analysis.Yes
		default:
			values[i] = analysis.No
		}
		if m.Name == "m_tool_poisoning" && r.Tier == analysis.Sample && r.Status == "ok" && row < 100 {
			values[len(all)] = values[i]
		}
	}
	return values
}

// fullEdition follows editions of December and February: January is missing.
func fullEdition(t *testing.T) string {
	t.Helper()
	december, february := writeRecords(t, "2025-12", 0), writeRecords(t, "2026-02", 1)
	return writeEdition(t, analysis.Manifest{
		Edition: "2026-03", Seed: "a-seed", Depth: "sandbox", Sandbox: "gvisor", Labellers: map[string]string{"a_tool_poisoning": "a test"},
	}, december, february)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func content(t *testing.T, dir, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, name))
	check(t, err)
	return string(data)
}
