package scan

import (
	"unsafe"

	"mcpcensus/scan/internal/secret"
	"mcpcensus/scan/result"
)

// maskListing replaces the secrets in what a server lists, and records them in e.
func maskListing(e *result.Evidence) {
	l := e.Listing
	if l == nil {
		return
	}
	for _, text := range []*string{&l.Name, &l.Version, &l.Instructions} {
		var found []result.Secret
		*text, found = secret.Mask(*text)
		for _, s := range found {
			s.Location = result.Location{Path: "instructions"}
			e.Secrets = append(e.Secrets, s)
		}
	}
	for _, definitions := range [][]result.Definition{l.Tools, l.Prompts, l.Resources, l.ResourceTemplates} {
		for i := range definitions {
			e.Secrets = append(e.Secrets, maskDefinition(&definitions[i])...)
		}
	}
}

func maskDefinition(d *result.Definition) []result.Secret {
	// Raw is not written to while the string lives, and a copy of each would double a large file.
	masked, found := secret.Mask(unsafe.String(unsafe.SliceData(d.Raw), len(d.Raw)))
	if len(found) == 0 {
		return nil
	}
	d.Raw = []byte(masked)
	d.Name, _ = secret.Mask(d.Name)
	for i := range found {
		line := 0
		if d.Line > 0 {
			line = d.Line + found[i].Location.Line - 1
		}
		found[i].Tool, found[i].Location = d.Name, result.Location{Line: line}
	}
	return found
}

// maskRun replaces the secrets in all else that a running server said or did.
func maskRun(e *result.Evidence) {
	mask := func(texts ...*string) {
		for _, text := range texts {
			*text, _ = secret.Mask(*text)
		}
	}
	if e.Start != nil {
		mask(&e.Start.Reason, &e.Start.Stderr)
	}
	if e.Behaviour != nil {
		for i := range e.Behaviour.Events {
			event := &e.Behaviour.Events[i]
			mask(&event.Subject, &event.Phase.Tool)
			for j := range event.Args {
				mask(&event.Args[j])
			}
		}
	}
}
