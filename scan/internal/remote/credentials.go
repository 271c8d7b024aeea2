package remote

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/http/httpguts"

	"mcpcensus/scan/internal/secret"
	"mcpcensus/scan/result"
)

// ErrBadHeader means that a header cannot be sent as given.
var ErrBadHeader = errors.New("a header is not valid")

// masked does not depend on the value, so that a new token is no drift.
const masked = secret.MaskPrefix + "00000000]"

// The shortest values that are masked. Masking a word such as "eu" would wreck the text that rules must read.
const (
	shortestSecret = 4  // under a name that says it is one
	shortestValue  = 8  // in any other header
	shortestToken  = 16 // anywhere in a URL
)

// credentials is all that the user gave us to get in with.
type credentials struct {
	// url has no user part: that is in headers. anonymousURL also lacks secret query parameters.
	url, anonymousURL string
	headers           http.Header
	// inPath is set if the path seems to hold a token, which cannot be left out.
	inPath bool
	// spellings are the texts to mask, longest first.
	spellings []string
}

func gatherCredentials(target url.URL, headers http.Header) (*credentials, error) {
	c := &credentials{headers: http.Header{}}
	for name, values := range headers {
		for _, value := range values {
			if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
				return nil, fmt.Errorf(`%w: write it as "Name: value", on one line`, ErrBadHeader)
			}
			c.headers.Add(name, value)
			c.addHeader(name, value)
		}
	}
	if user := target.User; user != nil {
		password, _ := user.Password()
		basic := "Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password))
		if c.addHeader("Authorization", basic); c.headers.Get("Authorization") == "" {
			c.headers.Set("Authorization", basic)
		}
	}
	target.User = nil
	c.url = target.String()
	target.RawQuery = c.addQuery(target.RawQuery)
	c.anonymousURL = target.String()
	for segment := range strings.SplitSeq(target.Path, "/") {
		if tokenLike(segment) {
			c.inPath = true
			c.add(segment, shortestToken)
		}
	}
	slices.SortFunc(c.spellings, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	c.spellings = slices.Compact(c.spellings)
	return c, nil
}

// tokenLike tells a generated value from words joined by hyphens.
func tokenLike(text string) bool {
	words := strings.FieldsFunc(text, func(r rune) bool { return r == '-' || r == '_' || r == '.' })
	return len(text) >= shortestToken && slices.ContainsFunc(words, func(word string) bool {
		return len(word) >= 20 || len(word) >= 8 && strings.ContainsAny(word, "0123456789")
	})
}

func (c *credentials) addHeader(name, value string) {
	if slices.Contains([]string{"accept", "content-type", "user-agent", "mcp-protocol-version", "origin", "host"}, strings.ToLower(name)) {
		return
	}
	shortest := shortestValue
	if secret.IsSecretName(name) {
		shortest = shortestSecret
	}
	value = strings.TrimSpace(value)
	c.add(value, shortest)
	if scheme, token, ok := strings.Cut(value, " "); ok {
		token = strings.TrimSpace(token)
		c.add(token, shortest)
		if pair, err := base64.StdEncoding.DecodeString(token); err == nil && strings.EqualFold(scheme, "basic") {
			user, password, _ := strings.Cut(string(pair), ":")
			c.add(user, shortestValue)
			c.add(cmp.Or(password, user), shortestSecret)
		}
	}
	for pair := range strings.SplitSeq(value, ";") { // The parts of a cookie.
		_, part, _ := strings.Cut(pair, "=")
		c.add(strings.Trim(part, `" `), shortestValue)
	}
}

// addQuery takes the secret parameters of a query, and returns the rest of it.
func (c *credentials) addQuery(query string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(query, "&"), func(pair string) bool {
		name, raw, hasValue := strings.Cut(pair, "=")
		if !hasValue {
			raw = name
		}
		value, err := url.QueryUnescape(raw)
		if err != nil {
			value = raw
		}
		if !tokenLike(value) && (!hasValue || !secret.IsSecretName(name) && !strings.EqualFold(name, "key")) {
			return false
		}
		c.add(raw, shortestSecret)
		c.add(value, shortestSecret)
		return true
	}), "&")
}

func (c *credentials) add(value string, shortest int) {
	if len(value) < shortest || slices.Contains(result.Revisions(), value) {
		return
	}
	quoted, _ := json.Marshal(value) // As it reads inside JSON that a server puts in a string.
	c.spellings = append(c.spellings, value, url.QueryEscape(value), url.PathEscape(value), string(quoted[1:len(quoted)-1]))
	if len(value) >= shortestValue {
		c.spellings = append(c.spellings, hex.EncodeToString([]byte(value)),
			base64.RawStdEncoding.EncodeToString([]byte(value)), base64.RawURLEncoding.EncodeToString([]byte(value)))
	}
}

func (c *credentials) removable() bool { return len(c.headers) > 0 || c.url != c.anonymousURL }

func (c *credentials) given() bool { return c.removable() || c.inPath }

func (c *credentials) mask(text string) string { return c.maskUnless(text, false) }

func (c *credentials) maskUnless(text string, spareWords bool) string {
	notLetter := func(r rune) bool { return !unicode.IsLetter(r) }
	for _, spelling := range c.spellings {
		if !spareWords || len(spelling) >= shortestToken || strings.ContainsFunc(spelling, notLetter) {
			text = strings.ReplaceAll(text, spelling, masked)
		}
	}
	return text
}

// maskJSON masks the strings of a JSON text, however they are escaped, and leaves every other byte alone.
// A plain word is spared in a key, so that a header such as "X-Show: description" cannot hide a field.
func (c *credentials) maskJSON(data []byte) []byte {
	if len(c.spellings) == 0 {
		return data
	}
	var out []byte
	copied := 0
	for start, end := nextString(data, 0); end > 0; start, end = nextString(data, end) {
		var text string
		if json.Unmarshal(data[start:end], &text) != nil {
			continue
		}
		isKey := bytes.HasPrefix(bytes.TrimLeft(data[end:], " \t\r\n"), []byte(":"))
		if clean := c.maskUnless(text, isKey); clean != text {
			quoted, _ := json.Marshal(clean)
			out, copied = append(append(out, data[copied:start]...), quoted...), end
		}
	}
	return append(out, data[copied:]...)
}

// nextString finds the next string literal at or after from. The end is 0 if there is none.
func nextString(data []byte, from int) (start, end int) {
	offset := bytes.IndexByte(data[from:], '"')
	if offset < 0 {
		return 0, 0
	}
	start = from + offset
	for i := start + 1; i < len(data); i++ {
		switch data[i] {
		case '\\':
			i++
		case '"':
			return start, i + 1
		}
	}
	return 0, 0
}
