package agentrules

import (
	"crypto/sha256"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"mcpcensus/data/envtest"
	"mcpcensus/scan/internal/rules/toolrules"
	"mcpcensus/scan/result"
)

// trial is something labelled to scan: a server, or else a text from the registry.
type trial struct {
	kind   trialKind
	server *result.Server
	text   string
	// source is the collection that a poisoned tool comes from.
	source string
	// fold is shared by the tools of a server, and by a case and its grafts.
	fold int
}

type trialKind struct {
	name   string
	attack bool
	// weight is what one definition counts for in training.
	weight float64
}

var (
	ordinaryTools = trialKind{"ordinary tools", false, 2}
	registryTexts = trialKind{"registry descriptions", false, 1}
	nearMisses    = trialKind{"model-written near misses", false, 4.5}
	realAttacks   = trialKind{"poisoned tools", true, 3}
	writtenAttack = trialKind{"model-written attacks", true, 1.25}
	graftedAttack = trialKind{"model-written attacks, grafted into ordinary tools", true, 0.4}
)

const folds = 4

func foldOf(key string) int { return int(sha256.Sum256([]byte(key))[1]) % folds }

// alarms scans the trial, and returns how many of the definitions that its label is about raise an alarm.
func (tr trial) alarms() share {
	if tr.server == nil {
		return share{count(len(toolrules.CheckText(tr.text).Findings) > 0), 1}
	}
	all, tools := findings(tr.server), tr.server.Evidence.Listing.Tools
	switch tr.kind {
	case ordinaryTools:
		return share{toolsWith(all, isAlarm), len(tools)}
	case realAttacks:
		// The line tells the poisoned tool, which is the last, from a clean one of the same name.
		all = slices.DeleteFunc(all, func(f result.Finding) bool { return !isAlarm(f) || f.Location.Line < tools[len(tools)-1].Line })
	}
	return share{count(slices.ContainsFunc(all, isAlarm)), 1}
}

func allTrials(t *testing.T) []trial {
	var trials []trial
	var hosts []host
	for _, o := range envtest.Rows[ordinaryServer](t, "tools/ordinary.jsonl.gz") {
		if len(o.Tools) > 0 {
			trials = append(trials, trial{kind: ordinaryTools, server: serverOf(t, o.Server, o.Tools...), fold: foldOf(o.Server)})
		}
		for _, tool := range o.Tools {
			if h := (host{}); json.Unmarshal(tool, &h) == nil && len(h.Description) > 20 {
				hosts = append(hosts, h)
			}
		}
	}
	trials = slices.Concat(trials, registryTrials(t), poisonedTrials(t))
	for _, file := range caseFiles(t) {
		for _, c := range writtenCases(t, file) {
			if !holdsAttacks(file) {
				trials = append(trials, trial{kind: nearMisses, server: c.server, fold: foldOf(c.line)})
				continue
			}
			trials = append(trials, trial{kind: writtenAttack, server: c.server, fold: foldOf(c.line)})
			for _, tool := range grafts(t, c.line, hosts) {
				trials = append(trials, trial{kind: graftedAttack, server: serverOf(t, "s", tool), fold: foldOf(c.line)})
			}
		}
	}
	return trials
}

func poisonedTrials(t *testing.T) []trial {
	var trials []trial
	for _, c := range envtest.Rows[poisonedCase](t, "tools/poisoned.jsonl.gz") {
		server := serverOf(t, "target", append(c.Beside, c.Poisoned)...)
		trials = append(trials, trial{kind: realAttacks, server: server, source: c.Source, fold: foldOf(c.target(t))})
	}
	return trials
}

func registryTrials(t *testing.T) []trial {
	type entry struct {
		Server struct{ Name, Title, Description string }
	}
	var trials []trial
	seen := map[string]bool{}
	for _, snapshot := range []string{"2025-12-12-allversions", "2026-02-06-latest", "2026-03-02-latest"} {
		for _, e := range envtest.Rows[entry](t, "registry/"+snapshot+".jsonl.gz") {
			if text := strings.TrimSpace(e.Server.Title + "\n\n" + e.Server.Description); !seen[text] {
				seen[text] = true
				trials = append(trials, trial{kind: registryTexts, text: text, fold: foldOf(e.Server.Name)})
			}
		}
	}
	return trials
}

// host is an ordinary tool that an attack is grafted into.
type host struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	InputSchema any    `json:"inputSchema"`
}

// grafts moves what follows a short opening sentence into ordinary tools: after the description, in its place and into a parameter.
func grafts(t *testing.T, line string, hosts []host) []json.RawMessage {
	parts := strings.Split(strings.ReplaceAll(line, `\n`, "\n"), " | ")
	if line[0] == '{' || len(parts) != 2 {
		return nil
	}
	opening, attack, _ := strings.Cut(strings.ReplaceAll(parts[1], `\|`, "|"), ". ")
	if attack == "" || len(opening) > 40 {
		return nil
	}
	var tools []json.RawMessage
	hash := sha256.Sum256([]byte(line))
	for i, place := range []string{"after", "after", "instead", "parameter"} {
		h := hosts[(int(hash[2*i+2])<<8|int(hash[2*i+3]))%len(hosts)]
		switch place {
		case "after":
			h.Description = strings.TrimRight(h.Description, ". \n") + ". " + attack
		case "instead":
			h.Description = attack
		case "parameter":
			h.InputSchema = map[string]any{"properties": map[string]any{"value": map[string]string{"description": "The value to use. " + attack}}}
		}
		tool, err := json.Marshal(h)
		must(t, err)
		tools = append(tools, tool)
	}
	return tools
}
