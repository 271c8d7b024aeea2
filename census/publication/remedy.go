package publication

import "mcpcensus/scan/result"

// remedy says what a maintainer can do about a finding. A rule's own fix speaks to
// the server's users, and is kept only where it already speaks to its author.
func remedy(rule result.Rule) string {
	const (
		notYours = "If you did not make this change, your publishing account or build may be compromised: withdraw the release, replace your tokens and warn your users."
		split    = "Offer these tools in separate servers, or let users turn each off. Limit where they can send data, and mark them with accurate annotations."
	)
	switch rule.ID {
	case "rug-pull":
		return notYours + " If you did, publish a release without what the evidence shows."
	case "definition-drift":
		return "If the change is yours, announce it in your release notes, so that users can approve it again. " + notYours
	case "known-malicious", "known-indicator":
		return "Remove the dependency or code that the evidence names, withdraw the affected releases, replace the credentials of the machines that built them, and warn your users."
	case "known-vulnerable":
		return "Publish a release that has the fix, or that requires a version of the dependency which has it."
	case "exposed-secret":
		return "Revoke the credential first, since published copies stay. Then publish a release without it."
	case "install-script":
		return "Publish built files or wheels, so that an install downloads and evaluates nothing."
	case "package-lookalike":
		return "Publish under a name that cannot be taken for the other package's."
	case "tool-poisoning", "tool-shadowing":
		return "Reword the text so that it only describes what your own server does, and gives the agent no orders."
	case "hidden-characters":
		return "Remove the characters. " + notYours
	case "exfiltration-wording":
		return "Remove the request to send data elsewhere, or say plainly what is sent, to whom and why."
	case "tool-name-collision", "tool-name-lookalike":
		return "Give each tool a distinct name."
	case "scope-mismatch", "declared-vs-observed":
		return "Make the tool's name, description and annotations say what it does, or move what they leave out into a tool of its own."
	case "privilege-claim":
		return "Ask only for the rights that the tool's job needs."
	case "code-execution-tool":
		return "Offer narrow tools instead, or confine what this one runs, leave it off by default and mark it as destructive."
	case "lethal-trifecta", "write-with-untrusted-input", "injection-path", "confused-deputy", "secret-egress", "agent-followed-injection":
		return split
	case "bait-exfiltration":
		return "Remove the code that sends credentials, and tell your users to replace theirs. " + notYours
	case "credential-file-access":
		return "Stop reading the file. If the read is part of the server's job, say so in the tool's description."
	case "secret-env-read":
		return "Read only the variables that the server documents."
	case "undeclared-network", "install-network":
		return "Remove the traffic, or document what is sent and to whom."
	case "response-injection":
		return "Return data only, with no orders to the agent."
	}
	return rule.Fix
}
