package configrules

import (
	"fmt"

	"mcpcensus/scan/internal/secret"
	"mcpcensus/scan/result"
)

const (
	// maxAlike bounds the findings of one rule and severity in one entry.
	maxAlike = 100
	// Once a file has plenty of findings, that bound is one.
	plenty = 5000
)

// maxSecrets bounds the secrets that are described for one config.
const maxSecrets = 5000

// SecretGap says why the search for secrets stopped early, if it did.
func (c *Config) SecretGap() string {
	if c.secrets > maxSecrets {
		return fmt.Sprintf("the search for secrets stopped after %d", maxSecrets)
	}
	return ""
}

// admit counts matches, and returns those that are within maxSecrets.
func (c *Config) admit(matches []secret.Match) []secret.Match {
	room := max(maxSecrets-c.secrets, 0)
	c.secrets += len(matches)
	return matches[:min(len(matches), room)]
}

// thinned keeps the first findings of each kind, and says in the last of them how many follow.
func thinned(findings []result.Finding, soFar int) (kept []result.Finding) {
	limit := maxAlike
	if soFar >= plenty {
		limit = 1
	}
	type kind struct {
		rule     string
		severity result.Severity
	}
	counts, last := map[kind]int{}, map[kind]int{}
	for _, f := range findings {
		k := kind{f.Rule, f.Severity}
		if counts[k]++; counts[k] <= limit {
			last[k] = len(kept)
			kept = append(kept, f)
		}
	}
	for k, count := range counts {
		if count > limit {
			kept[last[k]].Evidence += fmt.Sprintf(" %d more like it are left out.", count-limit)
		}
	}
	return kept
}
