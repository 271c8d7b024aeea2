package analysis

import (
	"fmt"
	"math"

	"mcpcensus/analysis/internal/interval"
)

// Plan is the sample that one stratum needs for a margin of error.
type Plan struct {
	// Answers is the number of "yes" and "no" that keeps the headline interval within the margin, whatever the share.
	Answers int `json:"answers"`
	// Draw is the number of units to draw for so many answers, at most the population.
	Draw int `json:"draw"`
	// FiniteDraw is the same for the interval with the finite-population correction.
	FiniteDraw int `json:"finite_draw"`
	// Short is true if even the whole population would give fewer answers.
	Short bool `json:"short"`
}

// PlanSample sizes the sample of a stratum in which a share responseRate of the drawn units give an answer.
// The margin is half the interval's width, such as 0.03. A population of 0 is unlimited.
func PlanSample(margin, responseRate float64, population int) (Plan, error) {
	switch {
	case math.IsNaN(margin) || margin < 0.001 || margin > 0.5:
		return Plan{}, fmt.Errorf("a margin of %v is not from 0.001 to 0.5: three points are 0.03", margin)
	case math.IsNaN(responseRate) || responseRate < 0.001 || responseRate > 1:
		return Plan{}, fmt.Errorf("a response rate of %v is not from 0.001 to 1", responseRate)
	case population < 0:
		return Plan{}, fmt.Errorf("a population of %d is below 0", population)
	}
	draw := func(answers int) int { return int(math.Ceil(float64(answers) / responseRate)) }
	plan := Plan{Answers: interval.SampleSize(margin, 0)}
	plan.Draw, plan.FiniteDraw = draw(plan.Answers), draw(interval.SampleSize(margin, population))
	if population > 0 {
		plan.Short = plan.Draw > population
		plan.Draw, plan.FiniteDraw = min(plan.Draw, population), min(plan.FiniteDraw, population)
	}
	return plan, nil
}
