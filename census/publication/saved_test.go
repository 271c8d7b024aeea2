package publication_test

import (
	"path/filepath"
	"testing"

	"mcpcensus/census/publication"
)

// The files in testdata/format-1 are as the first release wrote them. Never write them again: add a folder for a new format.
func TestFilesOfFormatOneStillOpen(t *testing.T) {
	verifies(t, "testdata/format-1/first")
	verifies(t, "testdata/format-1/second")
	ledger := filepath.Join(t.TempDir(), "ledger.json")
	write(t, ledger, content(t, "testdata/format-1/disclosures.json"))
	withLedger(t, open(t, finishedRun(t, t.TempDir(), "third", 1)), ledger, func(l *publication.Ledger) {
		if c := l.Current()[0]; c.Sent != "2026-03-05" || len(c.Replies) != 1 {
			t.Errorf("the case lost its history: %+v", c)
		}
	})
}

func TestEveryCommittedEditionVerifies(t *testing.T) {
	current, _ := filepath.Glob("../../data/editions/*/manifest.json")
	superseded, _ := filepath.Glob("../../data/editions/*/r*/manifest.json")
	if len(current) == 0 {
		t.Fatal("no edition is committed")
	}
	for _, manifest := range append(current, superseded...) {
		verifies(t, filepath.Dir(manifest))
	}
}
