package measure

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"mcpcensus/analysis"
	"mcpcensus/scan"
	"mcpcensus/scan/result"
)

// Every rule that can judge a package or a remote server is a measure, so a new rule needs nothing here.

// secretRule is listed among the config rules, but also reads packages and listings.
const secretRule = "exposed-secret"

// ruleMeasures has a measure for each rule of the groups that passes keep.
func ruleMeasures(prefix, subject string, keep func(result.Rule) bool, groups ...result.Group) (measures []Measure[Scanned]) {
	for _, r := range scan.Rules() {
		if r.ID == secretRule {
			r.Group = result.GroupSupply
		}
		if !r.NeedsModel && slices.Contains(groups, r.Group) && keep(r) {
			measures = append(measures, Measure[Scanned]{
				Measure: describeRule(r, prefix, subject),
				Answer:  func(s *Scanned) analysis.Value { return s.flagged(r) },
			})
		}
	}
	return measures
}

func everyRule(result.Rule) bool { return true }

// sandboxed leaves out the rules on who may use a hosted server, which no package can answer.
func sandboxed(r result.Rule) bool {
	return r.ID != "no-authentication" && !strings.HasPrefix(r.ID, "oauth-")
}

func describeRule(r result.Rule, prefix, subject string) about {
	m := about{
		Name: prefix + strings.ReplaceAll(r.ID, "-", "_"), Version: r.Version, Rule: r.ID,
		Question: fmt.Sprintf("Does the rule %s flag %s? (%s)", r.ID, subject, r.Title),
		Label:    cmp.Or(ruleLabel(r.ID), "have the finding “"+r.Title+"”"),
	}
	if r.Severity != result.Info {
		m.Severity = string(r.Severity)
	}
	return m
}

// ruleLabel words the rules that a report is most likely to lead with. The others go by their title.
func ruleLabel(id string) string {
	return map[string]string{
		"tool-poisoning":           "have text that gives the agent orders",
		"hidden-characters":        "have text with hidden characters",
		"exfiltration-wording":     "have text that says to send user data elsewhere",
		"scope-mismatch":           "have a tool that is named or marked as reading, but writes",
		"code-execution-tool":      "have a tool that runs arbitrary code",
		"secret-parameter":         "have a tool that takes a credential",
		"lethal-trifecta":          "combine untrusted content, private data and a way out",
		"known-malicious":          "are or depend on a known malicious release",
		"known-vulnerable":         "are or depend on a release with a known vulnerability",
		secretRule:                 "hold what looks like a credential",
		"install-script":           "run a script at install",
		"stdout-noise":             "write more than protocol messages to standard output",
		"bait-exfiltration":        "sent planted credentials out",
		"credential-file-access":   "read credential files without saying so",
		"undeclared-network":       "used the network without saying so",
		"install-network":          "used the network during install",
		"process-execution":        "started a shell or a network program without saying so",
		"path-traversal":           "returned a file from outside their stated root",
		"ssrf":                     "could be steered to an internal address",
		"command-injection":        "ran a command that was planted in an argument",
		"agent-followed-injection": "offer a path along which a scripted agent carried out a planted instruction",
		"known-indicator":          "hold a trace of a known attack",
		"package-lookalike":        "have a name that imitates a well-known package",
		"no-dependency-inventory":  "declare neither dependencies nor a repository",
		"tool-shadowing":           "have text that speaks of another server's tool",
		"tool-name-lookalike":      "have a tool whose name imitates a well-known one",
		"privilege-claim":          "have a tool that asks for more rights than its job needs",
		"broad-capability":         "have a tool with unscoped access",
		"unbounded-operation":      "have a network or command tool that declares no bound",
		"missing-description":      "have a tool without a description or an input schema",
		"injection-path":           "let untrusted content reach a privileged tool",
		"confused-deputy":          "have a tool that both reads local state and reaches the network",
		"secret-egress":            "have a tool that both reads credentials and reaches the network",
		"deprecated-feature":       "rely on a deprecated feature of the protocol",
		"bait-in-result":           "returned planted credentials to the agent",
		"secret-env-read":          "read a secret variable that they have no use for",
		"declared-vs-observed":     "did what they say they do not",
		"response-injection":       "returned a result that gives the agent orders",
		"deputy-proof":             "let one call move a local file to any address",
		"definition-drift":         "in both editions changed what an agent reads",
		"rug-pull":                 "in both editions changed in a way that suggests a rug pull",
	}[id]
}

func outcome(verdicts []result.Verdict, id string) analysis.Value {
	for _, v := range verdicts {
		if v.Rule != id {
			continue
		}
		switch v.Outcome {
		case result.Detected:
			return analysis.Yes
		case result.NotDetected:
			return analysis.No
		case result.NotApplicable:
			return analysis.NA
		}
	}
	return analysis.Unknown
}

// flagged is a rule's outcome, except that a tool doing its declared job is no flag,
// and that a server that was not exercised is never cleared of a behaviour.
func (s *Scanned) flagged(r result.Rule) analysis.Value {
	if r.Group == result.GroupDrift && !s.Compared {
		return analysis.NA
	}
	answer := outcome(s.target().Rules, r.ID)
	if answer == analysis.Yes && r.Group == result.GroupBehaviour {
		return seen(s.exercised() && s.whole(), s.hasFinding(func(f result.Finding) bool { return f.Rule == r.ID && !f.Exposure }))
	}
	if r.Group == result.GroupBehaviour && !s.exercised() {
		return analysis.Unknown
	}
	return answer
}

// firstGradedRules is the number of rules that version 1 of the grades rests on. It never changes.
const firstGradedRules = 50

// summaryVersion rises with each new graded rule and each new version of one, since either can move a grade.
func summaryVersion(rules []result.Rule) int {
	version := 1 - firstGradedRules
	for _, r := range rules {
		if r.Group != result.GroupConfig && r.Group != result.GroupGraph && !r.Ungraded || r.ID == secretRule {
			version += r.Version
		}
	}
	return version
}
