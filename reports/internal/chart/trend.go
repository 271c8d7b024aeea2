package chart

import (
	"html"
	"html/template"

	"mcpcensus/analysis"
)

// Series is one line of a trend, with a point for each label. A point without an estimate is a gap.
type Series struct {
	Class  string
	Points []analysis.Share
}

// The plotting area of a trend, in a picture of 300 by 150.
const (
	left, right = 62.0, 272.0
	top, bottom = 10.0, 122.0
)

// Trend draws shares over two or more editions.
func Trend(labels []string, series []Series, description string) template.HTML {
	scale := Fit(largest(series))
	y := func(share float64) float64 { return bottom - (bottom-top)*scale.x(share)/100 }
	x := func(i int) float64 { return left + (right-left)*float64(i)/float64(len(labels)-1) }
	d := &drawing{}
	for _, fraction := range []float64{0, 0.5, 1} {
		at := y(float64(scale) * fraction)
		d.add(`<line class="grid" x1="42" x2="296" y1="%.1f" y2="%.1[1]f"/>`, at)
		d.add(`<text x="37" y="%.1f" text-anchor="end">%s</text>`, at+4, scale.tick(fraction))
	}
	for i, label := range labels {
		if len(labels) <= 4 || i == 0 || i == len(labels)/2 || i == len(labels)-1 {
			d.add(`<text x="%.1f" y="143" text-anchor="middle">%s</text>`, x(i), html.EscapeString(label))
		}
	}
	for n, line := range series {
		// Lines stand a little apart, so that their intervals do not hide each other.
		shift := 6*float64(n) - 3*float64(len(series)-1)
		for i, point := range line.Points {
			if point.Estimate == nil {
				continue
			}
			at := x(i) + shift
			if i > 0 && line.Points[i-1].Estimate != nil {
				d.add(`<path class="line %s" d="M%.1f %.1fL%.1f %.1f"/>`, line.Class, x(i-1)+shift, y(*line.Points[i-1].Estimate), at, y(*point.Estimate))
			}
			if point.Low != nil {
				d.add(`<path class="whisker %s" d="M%.1f %.1fV%.1f"/>`, line.Class, at, y(*point.Low), y(*point.High))
			}
			d.add(`<circle class="dot %s" cx="%.1f" cy="%.1f" r="4"/>`, line.Class, at, y(*point.Estimate))
		}
	}
	return d.svg(`viewBox="0 0 300 150"`, description)
}

func largest(series []Series) float64 {
	most := 0.0
	for _, line := range series {
		for _, point := range line.Points {
			for _, value := range []*float64{point.Estimate, point.High} {
				if value != nil {
					most = max(most, *value)
				}
			}
		}
	}
	return most
}
