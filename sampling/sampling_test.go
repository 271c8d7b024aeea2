package sampling_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"mcpcensus/sampling"
)

func frame(stratum string, size int, seed string) []sampling.Unit {
	units := make([]sampling.Unit, size)
	for i := range units {
		units[i] = sampling.Unit{Stratum: stratum, Key: fmt.Sprintf("%s:pkg-%d", stratum, i), Seed: seed}
	}
	return units
}

func ExampleDraw() {
	var units []sampling.Unit
	for i := range 1000 {
		units = append(units, sampling.Unit{Stratum: "npm", Key: fmt.Sprintf("npm:pkg-%d", i), Seed: "example-seed"})
	}
	for _, unit := range sampling.Draw(units, 5) {
		fmt.Println(unit.Key)
	}
	// Output:
	// npm:pkg-119
	// npm:pkg-785
	// npm:pkg-599
	// npm:pkg-818
	// npm:pkg-167
}

func TestDrawIgnoresOrderAndRepeats(t *testing.T) {
	units := slices.Concat(frame("pypi", 3, "s"), frame("npm", 100, "s"))
	before := slices.Clone(units)
	want := sampling.Draw(units, 10)
	if len(want) != 13 || want[0].Stratum != "npm" || want[10].Stratum != "pypi" {
		t.Fatalf("want 10 of npm and then all 3 of pypi, got %v", want)
	}
	if !slices.Equal(units, before) {
		t.Error("the frame was changed")
	}
	slices.Reverse(units)
	if got := sampling.Draw(slices.Concat(units, units), 10); !slices.Equal(got, want) {
		t.Errorf("a reversed, doubled frame gives %v, want %v", got, want)
	}
}

func TestLargerSampleExtendsSmaller(t *testing.T) {
	units := frame("npm", 100, "s")
	all := sampling.Draw(units, sampling.All)
	for _, size := range []int{0, 1, 37, 100, 101} {
		if got := sampling.Draw(units, size); !slices.Equal(got, all[:min(size, 100)]) {
			t.Errorf("a sample of %d is not the start of the whole ranking", size)
		}
	}
}

func TestEachUnitIsRankedByItsOwnSeed(t *testing.T) {
	units := slices.Concat(frame("npm", 100, "old")[:50], frame("npm", 100, "new")[50:])
	var ranks []string
	for _, unit := range sampling.Draw(units, sampling.All) {
		ranks = append(ranks, sampling.Rank(unit.Seed, unit.Key))
	}
	if len(ranks) != 100 || !slices.IsSorted(ranks) {
		t.Errorf("not in rank order: %v", ranks)
	}
}

// Half of the units keep a seed from an earlier edition: that must not favour them either.
func TestDrawIsUniform(t *testing.T) {
	const population, size, rounds = 50, 10, 4000
	drawn := map[string]float64{}
	for round := range rounds {
		seed := strconv.Itoa(round)
		for _, unit := range sampling.Draw(slices.Concat(frame("npm", population, "old"+seed)[:25], frame("npm", population, seed)[25:]), size) {
			drawn[unit.Key]++
		}
	}
	const chance = float64(size) / population
	statistic := 0.0
	for _, unit := range frame("npm", population, "") {
		miss := drawn[unit.Key] - rounds*chance
		statistic += miss * miss / (rounds * chance * (1 - chance)) * (population - 1) / population
	}
	if p := (distuv.ChiSquared{K: population - 1}).Survival(statistic); p < 0.01 || p > 0.99 {
		t.Errorf("chi-squared is %.1f, p = %.4f", statistic, p)
	}
}
