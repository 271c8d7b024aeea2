package result

// Group is the kind of evidence that a rule reads.
type Group string

// The groups of rules.
const (
	GroupConfig    Group = "config"
	GroupTools     Group = "tools"
	GroupGraph     Group = "graph"
	GroupSupply    Group = "supply-chain"
	GroupProtocol  Group = "protocol"
	GroupBehaviour Group = "behaviour"
	GroupDrift     Group = "drift"
)

// The drift rules, which decide an exit code and the wording of a report.
const (
	RuleDefinitionDrift = "definition-drift"
	RuleRugPull         = "rug-pull"
)

// Rule describes a rule for the catalogue and for reports.
type Rule struct {
	ID string `json:"id"`
	// Version rises whenever the same evidence may give another outcome.
	Version int   `json:"version"`
	Group   Group `json:"group"`
	// Severity is that of a finding unless the finding states its own.
	Severity Severity `json:"severity"`
	// Category is the part of a config's score that the rule counts against, if any.
	Category string `json:"category,omitempty"`
	Title    string `json:"title"`
	// Description says when the rule fires and why that matters.
	Description string `json:"description"`
	Fix         string `json:"fix"`
	// CWE holds ids such as "CWE-78".
	CWE []string `json:"cwe"`
	// Taxonomy holds ids with their year, such as "ASI04:2026", "MCP03:2025", "LLM01:2025" or "AML.T0110".
	Taxonomy []string `json:"taxonomy"`
	// Spec names the part of the MCP specification that the rule concerns, if any.
	Spec string `json:"spec,omitempty"`
	// Revisions are the protocol revisions that the rule applies to; empty means all.
	Revisions []string `json:"revisions,omitempty"`
	// Ungraded rules are listed but leave a server's grade alone.
	Ungraded bool `json:"ungraded,omitempty"`
	// NeedsModel rules run only when a language model is configured.
	NeedsModel bool `json:"needs_model,omitempty"`
}
