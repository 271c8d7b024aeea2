package registry

import (
	"fmt"
	"strings"
	"time"
)

// decisiveKeys are the keys whose loss changes the frame or a measure.
var decisiveKeys = []string{
	"server", "_meta", "status", "isLatest", "publishedAt", "updatedAt", "name", "version", "repository", "packages", "remotes",
	"registryType", "identifier", "environmentVariables", "packageArguments", "runtimeArguments", "isRequired", "isSecret",
}

// doubt keeps the first reason to think that the row was not read as its writer meant it.
func (p *parser) doubt(format string, args ...any) {
	if p.doubted == "" {
		p.doubted = fmt.Sprintf(format, args...)
	}
}

// passOver takes a key that is not read, and doubts it if it is another spelling of one that is.
func (p *parser) passOver(key string) {
	plain := strings.ReplaceAll(key, "_", "")
	for _, known := range decisiveKeys {
		if key != known && strings.EqualFold(plain, strings.TrimPrefix(known, "_")) {
			p.doubt("the key %q is not read: it must be spelt %q", key, known)
		}
	}
}

// parseTime reads RFC 3339, and the other ISO 8601 forms that databases and data frames write. Without a zone it is UTC.
func parseTime(text string) (time.Time, bool) {
	if at, err := time.Parse(time.RFC3339, text); err == nil {
		return at, true
	}
	text = strings.Replace(strings.TrimSuffix(strings.ToUpper(strings.TrimSpace(text)), " UTC"), " ", "T", 1)
	for _, zone := range []string{"Z07:00", "Z0700", "Z07", " Z0700", ""} {
		if at, err := time.Parse("2006-01-02T15:04:05"+zone, text); err == nil {
			return at, true
		}
	}
	at, err := time.Parse(time.DateOnly, text)
	return at, err == nil
}
