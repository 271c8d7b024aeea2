package scan

import (
	"strings"
	"testing"

	"mcpcensus/scan/internal/definition"
	"mcpcensus/scan/result"
)

func TestADefinitionThatIsNotReadToItsEndIsPartial(t *testing.T) {
	t.Parallel()
	for values, want := range map[int]result.Status{definition.MaxNodes - 10: result.Complete, definition.MaxNodes: result.Partial} {
		tools := `[{"name":"a","padding":[` + strings.Repeat("0,", values) + `0],"description":"Adds numbers."}]`
		got := scanTargets(t, newScanner(t, Options{}), Target{Text: "-", Content: []byte(tools)}).Targets[0]
		if got.Status != want {
			t.Errorf("%d values: got %s (%s), want %s", values, got.Status, got.Reason, want)
		}
	}
}
