package result

import "strings"

// Change is one difference between a server and its baseline.
type Change struct {
	Target string `json:"target"`
	Server string `json:"server"`
	// Subject is "server", "tool", "prompt", "resource", "resource template", "instructions", "host", "program" or "finding".
	Subject string `json:"subject"`
	Name    string `json:"name,omitempty"`
	// Action is "added", "removed" or "changed".
	Action string `json:"action"`
	// Suspicious marks a change that is part of a suspected rug pull.
	Suspicious bool `json:"suspicious,omitempty"`
	// Edits has a word-level diff for each changed field.
	Edits []Edit `json:"edits,omitempty"`
}

// Edit is the change of one field of a definition.
type Edit struct {
	Path  string `json:"path"`
	Spans []Span `json:"spans"`
}

// Marked writes the edit as git's word diff does, [-removed-] and {+added+}.
// Each span, with its marks, goes through style.
func (e Edit) Marked(style func(op, text string) string) string {
	var b strings.Builder
	for _, span := range e.Spans {
		text := Visible(span.Text)
		switch span.Op {
		case "-":
			text = "[-" + text + "-]"
		case "+":
			text = "{+" + text + "+}"
		}
		b.WriteString(style(span.Op, text))
	}
	return b.String()
}

// Span is a run of words in an Edit.
type Span struct {
	// Op is "=" for kept words, "-" for removed and "+" for added ones.
	Op   string `json:"op"`
	Text string `json:"text"`
}
