package interval

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// Stratum is a simple random sample of one part of a population.
type Stratum struct {
	// Population units were there, and Drawn of them were drawn.
	Population, Drawn int
	// The question applies to Eligible of those, of which Assessed have an answer and Yes have the answer yes.
	Eligible, Assessed, Yes int
}

// size estimates the number of units in the population to which the question applies.
func (s Stratum) size() float64 {
	return float64(s.Population) * float64(s.Eligible) / float64(s.Drawn)
}

func (s Stratum) share() float64 { return float64(s.Yes) / float64(s.Assessed) }

// Stratified weights each stratum's share by its eligible population, and gives the Korn-Graubard
// interval with its effective sample size. There is no estimate if a stratum has eligible units but
// no answer, and there are no limits if every unit was drawn.
func Stratified(all []Stratum) (i Interval, effective float64) {
	var strata []Stratum
	var total, yes, assessed float64
	enumerated := true
	for _, s := range all {
		enumerated = enumerated && s.Drawn == s.Population
		if s.Eligible == 0 {
			continue
		}
		if s.Assessed == 0 {
			return none(), math.NaN()
		}
		strata = append(strata, s)
		total += s.size()
		yes += s.size() * s.share()
		assessed += float64(s.Assessed)
	}
	p := yes / total
	freedom := assessed - float64(len(strata))
	if enumerated || freedom < 1 {
		return point(p), math.NaN()
	}
	effective = min(effectiveSize(strata, total, p)*square(student(assessed-1)/student(freedom)), assessed)
	i = ClopperPearson(p*effective, effective)
	i.Estimate = p
	return i, effective
}

// effectiveSize is the size of a simple random sample that is as precise as the strata together.
func effectiveSize(strata []Stratum, total, p float64) float64 {
	var variance, kish float64
	for _, s := range strata {
		weight, share := s.size()/total, s.share()
		kish += square(weight) / float64(s.Assessed)
		if s.Assessed > 1 {
			variance += square(weight) * max(1-float64(s.Assessed)/s.size(), 0) * share * (1 - share) / float64(s.Assessed-1)
		}
		// Where only some units are eligible, the weight is an estimate too.
		if s.Eligible < s.Drawn {
			eligible := float64(s.Eligible) / float64(s.Drawn)
			unsampled := 1 - float64(s.Drawn)/float64(s.Population)
			variance += square(float64(s.Population)/total*(share-p)) * unsampled * eligible * (1 - eligible) / float64(s.Drawn-1)
		}
	}
	if variance == 0 {
		return 1 / kish
	}
	return p * (1 - p) / variance
}

func student(freedom float64) float64 {
	return distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(1 - tail)
}
