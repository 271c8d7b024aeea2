package configrules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"mcpcensus/scan/internal/config"
	"mcpcensus/scan/internal/rule"
	"mcpcensus/scan/internal/rules/knownrules"
	"mcpcensus/scan/internal/secret"
	"mcpcensus/scan/result"
)

// nameKeys hold the names of variables or tools, and no values.
const nameKeys = "env_http_headers env_vars env_keys alwaysAllow autoApprove"

// secretsIn reports the secrets in one value of a server's entry, in the light of its key or flag.
func secretsIn(node *config.Node) []secret.Match {
	switch parent := node.Parent; {
	case among(parent.Key, nameKeys):
		return secret.Find(node.Text)
	case parent.Kind != config.List:
		return secret.InSetting(node.Key, node.Text)
	case parent.Key != "args" && parent.Key != "command":
		return secret.InOtherSetting(parent.Key, node.Text)
	}
	words := append([]string{""}, neighbours(node)...)
	return secret.InArgument(words, len(words)-1)
}

func secretsInServer(s *Server) rule.Conclusion {
	var hits []result.Finding
	nodes := slices.Collect(s.Node.Scalars())
	for _, file := range s.LoadedEnv {
		nodes = append(nodes, file.Root.Children...)
	}
	for _, node := range nodes {
		for _, m := range s.config.admit(secretsIn(node)) {
			s.config.remember(node.Text[m.Start:m.End], m.Secret)
			m.Secret.Location = *s.locate(node)
			hits = append(hits, knownrules.SecretFinding(m.Secret, placeOf(node)))
		}
	}
	for _, file := range s.LoadedEnv {
		hits = append(hits, s.config.inComments(file.Name, file.Text, file.Root)...)
	}
	return rule.FoundSoFar(cmp.Or(s.EnvGap, s.config.SecretGap()), hits...)
}

// remember notes a secret for maskRepeats. A plain word is left out: to mask "postgres" in a package's name would give it away.
func (c *Config) remember(value string, found result.Secret) {
	plainWord := len(value) < 12 && !strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLower(r) })
	if len(value) >= 6 && len(value) <= excerptLength && !plainWord {
		c.masks[value] = secret.MaskOf(found)
	}
}

// maskRepeats masks a secret where it comes again with nothing to mark it as one.
func (c *Config) maskRepeats(findings []result.Finding) {
	// In falling order a secret comes before any other that it begins with.
	var pairs []string
	for _, value := range slices.Backward(slices.Sorted(maps.Keys(c.masks))) {
		pairs = append(pairs, value, c.masks[value])
	}
	masker := strings.NewReplacer(pairs...)
	for i := range findings {
		f := &findings[i]
		if f.Location != nil {
			f.Location.Excerpt = masker.Replace(f.Location.Excerpt)
		}
		// A secret's own evidence is a fingerprint, which digits of another could match.
		if !strings.Contains(f.Evidence, "SHA-256") {
			f.Evidence = masker.Replace(f.Evidence)
		}
	}
}

func placeOf(node *config.Node) string {
	if node.Parent.Kind == config.List {
		return config.Label(node.Parent.Key)
	}
	return config.Label(node.Key)
}

// secretsOutsideServers reads the rest of the file: other settings, the defaults of inputs, and comments.
func secretsOutsideServers(c *Config) rule.Conclusion {
	entries, strays := map[*config.Node]bool{}, map[*config.Node]bool{}
	for _, s := range c.Servers {
		entries[s.Node] = true
	}
	for _, stray := range c.File.Strays {
		strays[stray] = true
	}
	var hits []result.Finding
	for node := range c.File.Root.Scalars() {
		var matches []secret.Match
		switch {
		case c.secrets > maxSecrets || within(node, entries):
		case within(node, strays):
			matches = secretsIn(node)
		case node.Key == "default" && node.Parent.Get("password").String() == "true":
			matches = secret.InSetting("password", node.Text)
		default:
			matches = secret.InOtherSetting(node.Key, node.Text)
		}
		for _, m := range c.admit(matches) {
			c.remember(node.Text[m.Start:m.End], m.Secret)
			// Text out here can be anything, such as a past prompt, so none of it is shown.
			m.Secret.Location = result.Location{
				File: c.Name, Line: node.Line, Column: node.Column, Path: node.Path(),
				Excerpt: fmt.Sprintf(`"%s": "%s"`, placeOf(node), secret.MaskOf(m.Secret)),
			}
			hits = append(hits, knownrules.SecretFinding(m.Secret, placeOf(node)))
		}
	}
	hits = append(hits, c.inComments(c.Name, c.File.Text, c.File.Root)...)
	return rule.FoundSoFar(c.SecretGap(), hits...)
}

func within(node *config.Node, set map[*config.Node]bool) bool {
	for node != nil && !set[node] {
		node = node.Parent
	}
	return node != nil
}

// inComments reports the secrets of known form in a file's text that are in none of its values.
func (c *Config) inComments(name string, text []byte, root *config.Node) (hits []result.Finding) {
	if c.secrets > maxSecrets {
		return nil
	}
	whole := string(text)
	matches := secret.Find(whole)
	if len(matches) == 0 {
		return nil
	}
	// A private key's line ends are spelt one way in the text and another in the value.
	plain := strings.NewReplacer(`\n`, "", `\r`, "", `\`, "", "\n", "", "\r", "", " ", "").Replace
	inValues := map[string]bool{}
	for node := range root.Scalars() {
		for _, m := range secret.Find(node.Text) {
			inValues[plain(node.Text[m.Start:m.End])] = true
		}
	}
	cursor := config.NewCursor(text)
	for _, m := range c.admit(slices.DeleteFunc(matches, func(m secret.Match) bool { return inValues[plain(whole[m.Start:m.End])] })) {
		at := cursor.Seek(m.Start)
		m.Secret.Location = result.Location{File: name, Line: at.Line, Column: at.Column, Excerpt: secret.MaskOf(m.Secret)}
		hits = append(hits, knownrules.SecretFinding(m.Secret, "a comment or a key"))
	}
	return hits
}
