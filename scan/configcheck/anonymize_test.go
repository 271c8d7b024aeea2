package configcheck

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"mcpcensus/scan/result"
)

// plant gives every list and pointer under v an element, and every free text the same original value.
func plant(v reflect.Value, field string) {
	switch v.Kind() {
	case reflect.String:
		ownWords := []string{"Version", "Rule", "Client", "Subject", "Action"}
		if v.Type() == reflect.TypeFor[string]() && !slices.Contains(ownWords, field) {
			v.SetString("original")
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		plant(v.Elem(), field)
	case reflect.Slice:
		if v.Type().Elem().Kind() != reflect.Uint8 {
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
			plant(v.Index(0), field)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if f := v.Type().Field(i); f.IsExported() {
				plant(v.Field(i), f.Name)
			}
		}
	}
}

func TestAnonymizeLeavesNoOriginalText(t *testing.T) {
	var res result.Result
	plant(reflect.ValueOf(&res).Elem(), "")
	res.Targets[0].Score, res.Findings[0].Rule, res.Findings[0].Location.Line = new(40), "shell-command", 7
	Anonymize(&res)
	if text, err := json.Marshal(res); err != nil || strings.Contains(string(text), "original") {
		t.Errorf("got %s, %v", text, err)
	}
	f, target := res.Findings[0], res.Targets[0]
	if *target.Score != 40 || f.Rule != "shell-command" || f.Location.Line != 7 || f.Target != target.Target ||
		f.Server != target.Servers[0].Name || f.Tool != res.Graphs[0].Tools[0].Tool {
		t.Errorf("the result lost its meaning: %+v", res)
	}
}

func TestAnAnonymousReportSaysThatInputWasRefused(t *testing.T) {
	res := &result.Result{Targets: []result.Target{{Target: "private.json", Invalid: true, Reason: `duplicate key "private"`}}}
	Anonymize(res)
	if !res.Anonymous {
		t.Error("the result is not marked as anonymous, so it could be taken for a baseline")
	}
	if reason := res.Targets[0].Reason; !strings.HasPrefix(reason, "not valid input") || strings.Contains(reason, "private") {
		t.Errorf("got %q", reason)
	}
}
