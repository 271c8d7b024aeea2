package scanreport

import (
	"fmt"
	"slices"
	"strings"

	"mcpcensus/scan/result"
)

// capabilityNames is the order in which capabilities are drawn, from source to sink.
var capabilityNames = []struct {
	id    result.Capability
	label string
}{
	{result.ReadsUntrusted, "reads untrusted content"},
	{result.ReadsPrivate, "reads private data"},
	{result.ReadsCredentials, "reads credentials"},
	{result.WritesFiles, "writes files"},
	{result.RunsCode, "runs code"},
	{result.CommunicatesOut, "communicates out"},
}

// diagram is a capability graph cut to a size that can be drawn.
type diagram struct {
	tools []result.GraphTool
	// more counts the tools left out.
	more         int
	capabilities []result.Capability
	labels       []string
	steps        []step
}

// step is one leg of a risky path, between two of a diagram's capabilities.
type step struct {
	from, to int
	rules    []string
}

func newDiagram(g result.Graph, limit int) diagram {
	d := diagram{tools: sampleTools(g.Tools, limit)}
	d.more = len(g.Tools) - len(d.tools)
	for _, c := range capabilityNames {
		has := func(t result.GraphTool) bool { return slices.Contains(t.Capabilities, c.id) }
		onPath := func(p result.GraphPath) bool { return slices.Contains(p.Legs, c.id) }
		if slices.ContainsFunc(d.tools, has) || slices.ContainsFunc(g.Paths, onPath) {
			d.capabilities, d.labels = append(d.capabilities, c.id), append(d.labels, c.label)
		}
	}
	for _, path := range g.Paths {
		for i := 1; i < len(path.Legs); i++ {
			d.addStep(slices.Index(d.capabilities, path.Legs[i-1]), slices.Index(d.capabilities, path.Legs[i]), path.Rule)
		}
	}
	return d
}

func (d *diagram) addStep(from, to int, rule string) {
	if from < 0 || to < 0 {
		return
	}
	i := slices.IndexFunc(d.steps, func(s step) bool { return s.from == from && s.to == to })
	if i < 0 {
		i, d.steps = len(d.steps), append(d.steps, step{from: from, to: to})
	}
	if !slices.Contains(d.steps[i].rules, rule) {
		d.steps[i].rules = append(d.steps[i].rules, rule)
	}
}

func (d *diagram) risky(capability int) bool {
	return slices.ContainsFunc(d.steps, func(s step) bool { return s.from == capability || s.to == capability })
}

// edges lists the capabilities of a tool by their index in the diagram.
func (d *diagram) edges(tool result.GraphTool) []int {
	var indexes []int
	for i, c := range d.capabilities {
		if slices.Contains(tool.Capabilities, c) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// sampleTools keeps at most limit tools, in order, and an equal share of them for each capability.
func sampleTools(tools []result.GraphTool, limit int) []result.GraphTool {
	if len(tools) <= limit {
		return tools
	}
	var kept []result.GraphTool
	shownFor := map[result.Capability]int{}
	for _, tool := range tools {
		if slices.ContainsFunc(tool.Capabilities, func(c result.Capability) bool { return shownFor[c] < limit/len(capabilityNames) }) {
			kept = append(kept, tool)
			for _, c := range tool.Capabilities {
				shownFor[c]++
			}
		}
	}
	return kept
}

// picture is a diagram laid out for SVG: tools on the left, capabilities on the right, risky steps as arcs beside them.
type picture struct {
	Height       int
	Tools        []box
	Capabilities []box
	Edges, Arcs  []string
	// Paths says in words what the arcs show.
	Paths []string
	More  int
}

type box struct {
	Y     int
	Label string
	Risky bool
}

func drawGraph(g result.Graph) picture {
	const rowHeight, toolsRight, capabilitiesLeft, capabilitiesRight = 30, 300, 440, 630
	d := newDiagram(g, 30)
	p := picture{Height: max(len(d.tools)*rowHeight, len(d.capabilities)*52), More: d.more}
	centre := func(i, n int) int { return p.Height * (2*i + 1) / (2 * n) }
	capabilityY := func(i int) int { return centre(i, len(d.capabilities)) }
	for i, label := range d.labels {
		p.Capabilities = append(p.Capabilities, box{capabilityY(i), label, d.risky(i)})
	}
	for i, tool := range d.tools {
		y := centre(i, len(d.tools))
		label := result.Clip(result.Visible(tool.Server), 14) + " / " + result.Clip(result.Visible(tool.Tool), 22)
		p.Tools = append(p.Tools, box{Y: y, Label: label})
		for _, c := range d.edges(tool) {
			middle := (toolsRight + capabilitiesLeft) / 2
			p.Edges = append(p.Edges, curve(toolsRight, y, middle, capabilitiesLeft, capabilityY(c)))
		}
	}
	for _, s := range d.steps {
		reach := capabilitiesRight + 35 + 18*max(s.to-s.from, s.from-s.to)
		p.Arcs = append(p.Arcs, curve(capabilitiesRight, capabilityY(s.from)+4, reach, capabilitiesRight+3, capabilityY(s.to)-4))
		p.Paths = append(p.Paths, fmt.Sprintf("%s → %s: %s", d.labels[s.from], d.labels[s.to], s.label()))
	}
	return p
}

func curve(x1, y1, bend, x2, y2 int) string {
	return fmt.Sprintf("M%d %d C%d %d %d %d %d %d", x1, y1, bend, y1, bend, y2, x2, y2)
}

func (s step) label() string { return result.Visible(strings.Join(s.rules, ", ")) }
