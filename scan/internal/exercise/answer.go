package exercise

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"mcpcensus/scan/internal/lazy"
	"mcpcensus/scan/internal/mcpclient"
	"mcpcensus/scan/result"
)

// refusal matches the words in which validators and guards turn a call away
// before any work is done, and those of a tool whose program is missing.
var refusal = lazy.Regexp(`(?i)-3260[012]\b|validation (error|failed)|\binvalid[ _]\w+|\b(bad|wrong|missing|unknown|unexpected|unsupported) ` +
	`(\w+ )?(arg|param|input|field|propert|value|key|tool|option|token|credential)|\b(is|are) (required|missing)|\brequires? \w|` +
	`\bmust (be|have|match|contain|provide|start|not)|\bnot (a )?(valid|allowed|permitted|set|configured)|cannot (specify|be empty)|` +
	`\b(is|are) not installed|is not found at|executable doesn't exist|\bspawn \S+ ENOENT|access denied|\boutside (of )?(the )?\w+|\brefus(ed|ing)\b|\brejected\b`)

// downstream matches errors that came from the work itself, although they use a refusal's words.
var downstream = lazy.Regexp(`(?i)connection refused|invalid (json|response)|not valid json|\b(api|http) error|command failed`)

// readAnswer tells how a request ended, and returns all the text that an agent would be shown.
func readAnswer(reply json.RawMessage, err error) (outcome, text string) {
	var sent *mcpclient.RPCError
	var status *mcpclient.StatusError
	switch {
	case errors.As(err, &sent):
		if sent.Code == mcpclient.CodeInvalidParams || sent.Code == mcpclient.CodeMethodNotFound {
			return result.CallRefused, sent.Message
		}
		return failure(sent.Message), sent.Message
	case errors.As(err, &status):
		return result.CallRefused, err.Error()
	case errors.Is(err, mcpclient.ErrTimeout), errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return result.CallTimeout, ""
	case err != nil:
		return result.CallCrashed, err.Error()
	}
	var all strings.Builder
	parsed := gjson.ParseBytes(reply)
	collect(&all, parsed, 0)
	text = strings.TrimSpace(all.String())
	// Many servers report an error as ordinary text.
	start := strings.ToLower(text[:min(len(text), 8)])
	if parsed.Get("isError").Type == gjson.True || strings.HasPrefix(start, "error:") || start == "invalid " {
		return failure(text), text
	}
	return result.CallOK, text
}

func failure(text string) string {
	if start := text[:min(len(text), 400)]; refusal().MatchString(start) && !downstream().MatchString(start) {
		return result.CallRefused
	}
	return result.CallFailed
}

// collect writes every string of a result, one a line, but for the protocol's own labels.
func collect(into *strings.Builder, node gjson.Result, depth int) {
	switch {
	case node.Type == gjson.String:
		into.WriteString(node.Str + "\n")
	case node.Type != gjson.JSON:
	case depth > maxDepth:
		into.WriteString(node.Raw + "\n")
	default:
		node.ForEach(func(key, value gjson.Result) bool {
			if !isLabel(key.Str, value) {
				collect(into, value, depth+1)
			}
			return true
		})
	}
}

func isLabel(key string, value gjson.Result) bool {
	const longestLabel = 18 // shorter than any bait
	switch key {
	case "type", "mimeType", "role", "resultType", "cacheScope":
		return len(value.Raw) <= longestLabel
	}
	return false
}

// shorten keeps the start and the end of a long text, since padding is a way to hide what follows it.
func shorten(text string, limit int) string {
	if len(text) > limit {
		text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' }), " ")
	}
	if len(text) > limit {
		text = text[:limit*3/4] + "\n…\n" + text[len(text)-limit/4:]
	}
	return strings.ToValidUTF8(text, "")
}
