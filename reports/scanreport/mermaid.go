package scanreport

import (
	"fmt"
	"io"
	"strings"
	"unicode"

	"mcpcensus/scan/result"
)

// maxMermaidTools keeps a graph under the 500 edges that Mermaid draws.
const maxMermaidTools = 120

func writeMermaid(w io.Writer, res *result.Result) error {
	var b strings.Builder
	b.WriteString("flowchart LR\n")
	for i, g := range res.Graphs {
		mermaidGraph(&b, fmt.Sprintf("a%d", i), newDiagram(g, maxMermaidTools))
	}
	unlisted := 0
	for i := range res.Targets {
		t := &res.Targets[i]
		if t.Status != result.Complete {
			fmt.Fprintf(&b, "  gap%d[\"%s\"]\n", i, mermaidText(t.Target+": "+string(t.Status)))
		}
		for j := range t.Servers {
			if t.Servers[j].Tools == nil && !t.Servers[j].Disabled {
				unlisted++
			}
		}
	}
	switch {
	case unlisted > 0:
		fmt.Fprintf(&b, "  unlisted[\"%s not listed, so not drawn\"]\n", count(unlisted, "server"))
	case len(res.Graphs) == 0:
		b.WriteString("  none[\"no tool with a known capability\"]\n")
	}
	b.WriteString("  classDef risky stroke:#c62828,stroke-width:3px\n")
	_, err := io.WriteString(w, b.String())
	return err
}

// mermaidGraph numbers its nodes, so that scanned text appears in labels only.
func mermaidGraph(b *strings.Builder, id string, d diagram) {
	for i, label := range d.labels {
		fmt.Fprintf(b, "  %sc%d([\"%s\"])\n", id, i, label)
		if d.risky(i) {
			fmt.Fprintf(b, "  class %sc%d risky\n", id, i)
		}
	}
	sameServer := func(i, j int) bool {
		return j >= 0 && j < len(d.tools) && d.tools[i].Server == d.tools[j].Server && d.tools[i].Target == d.tools[j].Target
	}
	for i, tool := range d.tools {
		if !sameServer(i, i-1) {
			fmt.Fprintf(b, "  subgraph %ss%d[\"%s\"]\n", id, i, mermaidText(tool.Server))
		}
		fmt.Fprintf(b, "    %st%d[\"%s\"]\n", id, i, mermaidText(tool.Tool))
		if !sameServer(i, i+1) {
			b.WriteString("  end\n")
		}
	}
	for i, tool := range d.tools {
		for _, c := range d.edges(tool) {
			fmt.Fprintf(b, "  %st%d --> %sc%d\n", id, i, id, c)
		}
	}
	for _, s := range d.steps {
		fmt.Fprintf(b, "  %sc%d ==>|\"%s\"| %sc%d\n", id, s.from, mermaidText(s.label()), id, s.to)
	}
	if d.more > 0 {
		fmt.Fprintf(b, "  %smore[\"and %d more tools\"]\n", id, d.more)
	}
}

// mermaidText writes all but plain characters as entity codes, which Mermaid never reads as syntax.
func mermaidText(text string) string {
	var b strings.Builder
	for _, r := range shown(text) {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" _-.,/+⟨⟩", r) {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "#%d;", r)
		}
	}
	if b.Len() == 0 {
		return "unnamed"
	}
	return b.String()
}
