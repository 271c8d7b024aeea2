package result

// Capability is a class of thing that a tool can do.
type Capability string

// The capabilities that the graph rules reason about.
const (
	ReadsUntrusted   Capability = "untrusted-content"
	ReadsPrivate     Capability = "private-data"
	ReadsCredentials Capability = "credentials"
	CommunicatesOut  Capability = "outbound"
	WritesFiles      Capability = "writes-files"
	RunsCode         Capability = "runs-code"
)

// Graph is the capabilities of one agent's tools.
type Graph struct {
	// Tools holds the tools that have at least one capability.
	Tools []GraphTool `json:"tools"`
	// Paths are the risky combinations that a graph rule reported.
	Paths []GraphPath `json:"paths,omitempty"`
}

// GraphTool is a tool and what it can do.
type GraphTool struct {
	Target       string       `json:"target"`
	Server       string       `json:"server"`
	Tool         string       `json:"tool"`
	Capabilities []Capability `json:"capabilities"`
	// ServerIndex is the server's place among those of the agent, from which the scanner fills Target.
	ServerIndex int `json:"-"`
}

// GraphPath is a chain of capabilities along which data or orders can flow.
type GraphPath struct {
	Rule string       `json:"rule"`
	Legs []Capability `json:"legs"`
}
