// Package sampling draws a stratified random sample that anyone can redo from its seed.
//
// Each unit gets a rank, the SHA-256 of a seed and its key, and the sample of a stratum is
// its lowest ranks. The draw therefore does not depend on the order of the frame, a larger
// sample extends a smaller one, and a unit that keeps its seed keeps its rank in the next frame.
package sampling

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
)

// All is the sample size that takes every unit.
const All = -1

// Unit is one member of the population.
type Unit struct {
	// Stratum is the part of the population in which the unit is drawn, such as "npm".
	Stratum string
	// Key identifies the unit, such as "npm:left-pad".
	Key string
	// Seed ranks the unit. In a first edition all units have the same one.
	Seed string
}

// Rank is the lower-case hexadecimal SHA-256 of seed, a line feed and key.
func Rank(seed, key string) string {
	sum := sha256.Sum256([]byte(seed + "\n" + key))
	return hex.EncodeToString(sum[:])
}

// Draw returns the size lowest-ranked units of each stratum, ordered by stratum and then by rank.
// A stratum with fewer units is taken whole, as is every stratum when size is negative.
// A key that a stratum lists again counts once, with its first seed. The frame is left as it is.
func Draw(frame []Unit, size int) []Unit {
	type ranked struct {
		Unit
		rank string
	}
	seen := make(map[[2]string]bool, len(frame))
	order := make([]ranked, 0, len(frame))
	for _, unit := range frame {
		if id := [2]string{unit.Stratum, unit.Key}; !seen[id] {
			seen[id] = true
			order = append(order, ranked{unit, Rank(unit.Seed, unit.Key)})
		}
	}
	slices.SortFunc(order, func(a, b ranked) int {
		return cmp.Or(cmp.Compare(a.Stratum, b.Stratum), cmp.Compare(a.rank, b.rank))
	})
	var sample []Unit
	taken := map[string]int{}
	for _, unit := range order {
		if size < 0 || taken[unit.Stratum] < size {
			taken[unit.Stratum]++
			sample = append(sample, unit.Unit)
		}
	}
	return sample
}
