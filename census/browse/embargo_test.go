package browse

import (
	"testing"

	"mcpcensus/analysis"
)

func TestARunWithEarlierEditionsIsClearedOnlyOncePublished(t *testing.T) {
	for _, published := range []bool{false, true} {
		e := &Edition{Manifest: &analysis.Manifest{Previous: []analysis.Earlier{{Edition: "2027-01"}}}, run: "run", published: published}
		if cleared, err := new(Shelf).Cleared(t.Context(), e, ""); cleared != published || err != nil {
			t.Errorf("published %t: cleared %t, %v", published, cleared, err)
		}
	}
}
