package interval

import "math"

// Rate is a share and the number of units that it was measured on.
type Rate struct{ Share, Units float64 }

// RoganGladen corrects a flagged share for the detector's sensitivity and specificity, with the interval
// of Lang and Reiczigel (2014). A detector that is no better than chance gives no estimate.
func RoganGladen(flagged, sensitivity, specificity Rate) Interval {
	skill := sensitivity.Share + specificity.Share - 1
	if skill <= 0 || math.IsNaN(skill) {
		return none()
	}
	estimate := clip((flagged.Share + specificity.Share - 1) / skill)
	z := z()
	p, pVariance := flagged.shrunk(z * z)
	se, seVariance := sensitivity.shrunk(2)
	sp, spVariance := specificity.shrunk(2)
	if se+sp <= 1 {
		return Interval{estimate, 0, 1}
	}
	centre := (p + sp - 1) / (se + sp - 1)
	half := z * math.Sqrt(pVariance+square(centre)*seVariance+square(1-centre)*spVariance) / (se + sp - 1)
	centre += 2 * z * z * (centre*seVariance - (1-centre)*spVariance)
	return Interval{estimate, clip(centre - half), clip(centre + half)}
}

// shrunk returns the share and its variance after adding so many units, half of them "yes".
func (r Rate) shrunk(added float64) (share, variance float64) {
	share = (r.Share*r.Units + added/2) / (r.Units + added)
	return share, share * (1 - share) / (r.Units + added)
}

// TwoPhase estimates a prevalence from a review that was drawn by flag status: flagged is the flagged
// share, and confirmed and missed are the true shares among flagged and unflagged units.
// The estimate equals Rogan and Gladen's once the review is weighted back. The limits combine
// those of the three parts by the method of variance estimates recovery, as Newcombe's do.
func TwoPhase(flagged, confirmed, missed Interval) Interval {
	p := flagged.Estimate
	estimate := p*confirmed.Estimate + (1-p)*missed.Estimate
	var below, above float64
	for _, part := range []struct {
		Interval
		slope float64
	}{{flagged, confirmed.Estimate - missed.Estimate}, {confirmed, p}, {missed, 1 - p}} {
		down, up := part.slope*(part.Low-part.Estimate), part.slope*(part.High-part.Estimate)
		below += square(min(down, up))
		above += square(max(down, up))
	}
	return Interval{estimate, clip(estimate - math.Sqrt(below)), clip(estimate + math.Sqrt(above))}
}
