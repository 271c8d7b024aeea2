package scan

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"mcpcensus/scan/result"
)

// TestEveryRule holds each rule to a whole description, a fixture that fires and a near miss that does not.
func TestEveryRule(t *testing.T) {
	cwe, taxonomy := regexp.MustCompile(`^CWE-\d+$`), regexp.MustCompile(`^((ASI|MCP|LLM)(0[1-9]|10):20\d\d|AML\.T\d{4}(\.\d{3})?)$`)
	allMatch := func(ids []string, form *regexp.Regexp) bool {
		return len(ids) > 0 && !slices.ContainsFunc(ids, func(id string) bool { return !form.MatchString(id) })
	}
	for _, r := range Rules() {
		t.Run(r.ID, func(t *testing.T) {
			if r.Version < 1 || r.Severity.Rank() == 0 || r.Group == "" || r.Title == "" || r.Description == "" || r.Fix == "" {
				t.Errorf("the description is not whole: %+v", r)
			}
			if !allMatch(r.CWE, cwe) || !allMatch(r.Taxonomy, taxonomy) {
				t.Errorf("CWE %q or taxonomy %q is missing or misspelt", r.CWE, r.Taxonomy)
			}
			if r.Group == result.GroupProtocol && r.Spec == "" {
				t.Error("a protocol rule must name its part of the specification")
			}
			for suffix, want := range map[string]result.Outcome{".fires.json": result.Detected, ".clean.json": result.NotDetected} {
				paths, _ := filepath.Glob("internal/rules/*/testdata/" + r.ID + suffix)
				if len(paths) == 0 {
					t.Errorf("there is no fixture %s", r.ID+suffix)
				}
				for _, path := range paths {
					checkFixture(t, r, path, want)
				}
			}
		})
	}
}

func checkFixture(t *testing.T, r result.Rule, path string, want result.Outcome) {
	res := judgeFixture(t, r, path)
	verdicts := res.Targets[0].Rules
	i := slices.IndexFunc(verdicts, func(v result.Verdict) bool { return v.Rule == r.ID })
	if i < 0 || verdicts[i].Outcome != want {
		t.Errorf("%s: want %s, got %v", path, want, verdicts[max(i, 0)])
	}
	for _, f := range res.Findings {
		if f.Evidence == "" || f.Reproduce == "" || f.Target == "" || f.Confidence <= 0 || f.Confidence > 1 {
			t.Errorf("%s: the finding is not whole: %+v", path, f)
		}
	}
	requireSchema(t, res)
}

// judgeFixture scans a config or tools file, or judges a saved result. For a drift rule,
// the result's second target is the baseline of its first.
func judgeFixture(t *testing.T, r result.Rule, path string) *result.Result {
	var options Options
	switch r.ID {
	case "disallowed-server":
		options.PolicyFile = filepath.Join(filepath.Dir(path), "policy.json")
	case "secret-in-history":
		options.History, path = true, committed(t, path)
	}
	scanner := newScanner(t, options)
	res, err := ReadSaved(readFile(t, path))
	if err != nil {
		return scanTargets(t, scanner, Target{Text: path})
	}
	res.Targets[0].Status = result.Complete
	if r.Group != result.GroupDrift {
		scanner.Rejudge(res)
		return res
	}
	baseline := &result.Result{Targets: res.Targets[1:]}
	res.Targets = res.Targets[:1]
	scanner.Rejudge(res)
	scanner.Compare(baseline, res, "mcpcensus diff")
	return res
}

// committed copies a file into a new git repository.
func committed(t *testing.T, path string) string {
	dir := t.TempDir()
	copied := filepath.Join(dir, "mcp.json")
	if err := os.WriteFile(copied, readFile(t, path), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{{"init"}, {"add", "."}, {"-c", "user.name=test", "-c", "user.email=test@example.test", "commit", "-m", "Add"}} {
		if out, err := exec.Command("git", append([]string{"-C", dir}, args...)...).CombinedOutput(); err != nil {
			t.Fatalf("git %v: %v\n%s", args, err, out)
		}
	}
	return copied
}

func TestNineInTenRulesFireWithNoModel(t *testing.T) {
	fired := 0
	for _, r := range Rules() {
		paths, _ := filepath.Glob("internal/rules/*/testdata/" + r.ID + ".fires.json")
		res := judgeFixture(t, r, paths[0])
		usedModel := slices.ContainsFunc(res.Targets[0].Servers, func(s result.Server) bool { return s.Evidence.Review != nil })
		if !usedModel && slices.ContainsFunc(res.Findings, func(f result.Finding) bool { return f.Rule == r.ID }) {
			fired++
		}
	}
	if total := len(Rules()); fired*10 < total*9 {
		t.Errorf("only %d of %d rules fire with no model", fired, total)
	}
}
