package protocolrules

import (
	"bytes"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"mcpcensus/scan/result"
)

// The limits past which a schema is a hazard. Real ones stay under a fifth of the size and half the depth.
const (
	maxSchemaDepth = 24
	maxSubschemas  = 5000
	maxSchemaBytes = 256 << 10
	// walkDepth is where the walk gives up, since its cost is depth times size.
	walkDepth = 64
)

// survey is what the rules need of a listing's schemas.
type survey struct {
	// tools has only those that a glance did not clear.
	tools []*toolSchemas
	gap   string
}

// toolSchemas is what was found in one tool's input and output schemas.
type toolSchemas struct {
	result.Definition
	marks, references, handles []node
	// ids has the $id values, to which a reference is local.
	ids                map[string]bool
	depth, count, size int
	deepest            string
}

// node is a subschema.
type node struct {
	schema gjson.Result
	// value is that of the keyword for which the node was kept.
	value gjson.Result
	path  string
	// name is that of the nearest property.
	name  string
	depth int
	// input is set within inputSchema, and direct while only properties led here from its root.
	input, direct bool
	// reachable is set for a direct node other than the root.
	reachable bool
}

func surveyTools(tools []result.Definition) *survey {
	s := &survey{}
	for _, definition := range tools {
		if !worthWalking(definition.Raw) {
			continue
		}
		tool := &toolSchemas{Definition: definition, ids: map[string]bool{}}
		gjson.ParseBytes(definition.Raw).ForEach(func(key, schema gjson.Result) bool {
			if input := key.Str == "inputSchema" || key.Str == "input_schema"; input || key.Str == "outputSchema" {
				tool.size += len(schema.Raw) - indentation(schema.Raw)
				tool.walk(node{schema: schema, path: key.Str, depth: 1, input: input, direct: input})
			}
			return true
		})
		if tool.depth >= walkDepth {
			s.gap = fmt.Sprintf("a schema of %s is more than %d deep", quote(tool.Name), walkDepth)
		}
		s.tools = append(s.tools, tool)
	}
	return s
}

// indentation counts the bytes that only lay out a tools file.
func indentation(raw string) (count int) {
	for line := range strings.Lines(raw) {
		count += len(line) - len(strings.TrimSpace(line))
	}
	return count
}

// worthWalking glances at the keys and depth of a definition. Nearly every real one is cleared by this alone.
func worthWalking(raw []byte) bool {
	depth := 0
	for i := 0; i < len(raw); i++ {
		switch raw[i] {
		case '{':
			if depth++; depth > maxSchemaDepth {
				return true
			}
		case '}':
			depth--
		case '"':
			start := i + 1
			if i = stringEnd(raw, start); i+1 < len(raw) && raw[i+1] != ',' && raw[i+1] != '}' && raw[i+1] != ']' && notable(raw[start:i], raw[i+1:]) {
				return true
			}
		}
	}
	return len(raw) > 2*maxSubschemas // A subschema takes at least three bytes.
}

func stringEnd(raw []byte, start int) int {
	for i := start; ; i++ {
		offset := bytes.IndexByte(raw[i:], '"')
		if offset < 0 {
			return len(raw)
		}
		i += offset
		slashes := 0
		for raw[i-1-slashes] == '\\' {
			slashes++
		}
		if slashes%2 == 0 {
			return i
		}
	}
}

// notable reports whether a string, with the text after it, is a key that some rule reads.
func notable(key, rest []byte) bool {
	if rest[0] != ':' {
		if rest = bytes.TrimLeft(rest, " \t\r\n"); len(rest) == 0 || rest[0] != ':' {
			return false
		}
	}
	switch string(key) {
	case "type", "description", "name", "properties", "required", "title", "default", "inputSchema":
		return false
	case "x-mcp-header":
		return true
	case "$ref", "$dynamicRef":
		return !bytes.HasPrefix(bytes.TrimLeft(rest[1:], " \t\r\n"), []byte(`"#`))
	}
	return bytes.IndexByte(key, '\\') >= 0 || handleKindOf(key) != noHandle
}

func (t *toolSchemas) walk(n node) {
	if !n.schema.IsObject() {
		return
	}
	if t.count++; n.depth > t.depth {
		t.depth, t.deepest = n.depth, n.path
	}
	if n.depth >= walkDepth {
		return
	}
	n.schema.ForEach(func(key, value gjson.Result) bool {
		n.value = value
		switch keyword := key.Str; keyword {
		case "x-mcp-header":
			t.marks = append(t.marks, n)
		case "$ref", "$dynamicRef":
			if external(value.Str) {
				t.references = append(t.references, n)
			}
		case "$id":
			t.ids[strings.TrimSuffix(value.Str, "#")] = true
		case "properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies":
			t.walkNamed(n, keyword)
		case "items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "additionalProperties", "unevaluatedProperties",
			"propertyNames", "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "contentSchema":
			t.walkUnnamed(n, keyword)
		}
		return true
	})
}

func (n node) child(step string, schema gjson.Result) node {
	return node{schema: schema, path: n.path + "." + result.Clip(step, 80), name: n.name, depth: n.depth + 1, input: n.input}
}

func (t *toolSchemas) walkNamed(parent node, keyword string) {
	parent.value.ForEach(func(name, schema gjson.Result) bool {
		child := parent.child(keyword+"."+name.String(), schema)
		if keyword == "properties" {
			child.name, child.direct, child.reachable = name.Str, parent.direct, parent.direct
			if child.input && handleKindOf(name.Str) != noHandle {
				t.handles = append(t.handles, child)
			}
		}
		t.walk(child)
		return true
	})
}

func (t *toolSchemas) walkUnnamed(parent node, keyword string) {
	if !parent.value.IsArray() {
		t.walk(parent.child(keyword, parent.value))
		return
	}
	parent.value.ForEach(func(index, schema gjson.Result) bool {
		t.walk(parent.child(keyword+"."+strconv.Itoa(int(index.Num)), schema))
		return true
	})
}

// external reports whether a reference names something to fetch. Validators have the meta-schemas built in.
func external(reference string) bool {
	reference = strings.TrimSpace(reference)
	u, err := url.Parse(reference)
	if err != nil {
		return !strings.HasPrefix(reference, "#") && strings.Contains(reference, "//")
	}
	return u.Host != "" && u.Host != "json-schema.org" || u.Scheme == "file" || strings.HasPrefix(reference, `\\`)
}

// handleKind is what a parameter's name says that it selects.
type handleKind int

const (
	noHandle handleKind = iota
	session
	transportSession
	stateHandle
	requestState
)

func handleKindOf[Text string | []byte](name Text) handleKind {
	if len(name) < len("sessid") || len(name) > 64 {
		return noHandle
	}
	letters := make([]byte, 0, 64)
	for i := range len(name) {
		if c := name[i] | 0x20; c >= 'a' && c <= 'z' {
			letters = append(letters, c)
		}
	}
	ends := func(suffixes ...string) bool {
		for _, suffix := range suffixes {
			if len(letters) >= len(suffix) && string(letters[len(letters)-len(suffix):]) == suffix {
				return true
			}
		}
		return false
	}
	switch {
	case !ends("id", "token", "key", "handle", "state", "blob"):
	case ends("mcpsessionid"):
		return transportSession
	case ends("sessionid", "sessiontoken", "sessionkey", "sessid"):
		return session
	case string(letters) == "requeststate":
		return requestState
	case ends("statehandle", "statetoken", "stateblob", "sessionhandle", "contexthandle", "sessionstate", "serverstate"):
		return stateHandle
	}
	return noHandle
}
