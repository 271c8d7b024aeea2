// Package secret finds credentials in text and masks them. It describes what
// it finds by kind, fingerprint and entropy, and never keeps the value.
package secret

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"mcpcensus/scan/result"
)

// MaskPrefix begins every mask. The rest is eight digits of the fingerprint and "]".
const MaskPrefix = "[masked:"

// Match is a secret at text[Start:End].
type Match struct {
	Start, End int
	Secret     result.Secret
}

// Mask replaces the secrets that Find reports, and gives each one's line and column in text.
// Raw JSON stays valid, and every line keeps its number. A miss allocates nothing.
func Mask(text string) (string, []result.Secret) {
	matches := Find(text)
	if len(matches) == 0 {
		return text, nil
	}
	found := make([]result.Secret, len(matches))
	line, column, at := 1, 1, 0
	for i, m := range matches {
		passed := text[at:m.Start]
		if last := strings.LastIndexByte(passed, '\n'); last >= 0 {
			line, column, passed = line+strings.Count(passed, "\n"), 1, passed[last+1:]
		}
		column += utf8.RuneCountInString(passed)
		at = m.Start
		found[i] = m.Secret
		found[i].Location = result.Location{Line: line, Column: column}
	}
	return replaceMatches(text, matches), found
}

// MaskOf returns what stands for a secret in masked text.
func MaskOf(s result.Secret) string { return MaskPrefix + s.Fingerprint[:8] + "]" }

// replaceMatches puts a mask in the place of each match. The matches are in order and do not overlap.
func replaceMatches(text string, matches []Match) string {
	if len(matches) == 0 {
		return text
	}
	var b strings.Builder
	at := 0
	for _, m := range matches {
		b.WriteString(text[at:m.Start])
		b.WriteString(MaskOf(m.Secret))
		b.WriteString(strings.Repeat("\n", strings.Count(text[m.Start:m.End], "\n")))
		at = m.End
	}
	b.WriteString(text[at:])
	return b.String()
}

func match(text string, start, end int, kind string) Match {
	value := text[start:end]
	sum := sha256.Sum256([]byte(value))
	return Match{Start: start, End: end, Secret: result.Secret{
		Kind: kind, Fingerprint: hex.EncodeToString(sum[:]), Entropy: math.Round(entropy(value)*100) / 100,
	}}
}

// merge sorts matches and joins those that overlap. A known format outranks a guess.
func merge(matches []Match) []Match {
	slices.SortStableFunc(matches, func(a, b Match) int { return cmp.Compare(a.Start, b.Start) })
	merged := matches[:0]
	for _, m := range matches {
		if len(merged) == 0 || m.Start >= merged[len(merged)-1].End {
			merged = append(merged, m)
			continue
		}
		last := &merged[len(merged)-1]
		last.End = max(last.End, m.End)
		if m.Secret.Known && !last.Secret.Known {
			last.Secret = m.Secret
		}
	}
	return merged
}

// entropy is Shannon's, in bits a byte.
func entropy(value string) float64 {
	var counts [256]int
	for i := range len(value) {
		counts[value[i]]++
	}
	bits := 0.0
	for _, count := range counts {
		if count > 0 {
			share := float64(count) / float64(len(value))
			bits -= share * math.Log2(share)
		}
	}
	return bits
}
