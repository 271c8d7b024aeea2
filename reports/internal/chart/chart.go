// Package chart draws inline SVG. Colours come from the page's style sheet, by class.
//
// Bars and intervals are one row each and use percentages for x, so that they stretch to any
// screen while the page's own text labels them at a readable size.
package chart

import (
	"fmt"
	"html"
	"html/template"
	"strconv"
	"strings"

	"mcpcensus/analysis"
)

// Scale is the share at the right end of a row, or the top of a trend.
type Scale float64

// Fit returns the smallest round scale that holds the share.
func Fit(largest float64) Scale {
	for _, scale := range []Scale{0.01, 0.02, 0.04, 0.1, 0.2, 0.4, 0.6, 0.8} {
		if largest <= float64(scale) {
			return scale
		}
	}
	return 1
}

func (s Scale) x(share float64) float64 { return 100 * min(share/float64(s), 1) }

func (s Scale) tick(fraction float64) string {
	return strconv.FormatFloat(100*float64(s)*fraction, 'g', 3, 64) + "%"
}

type drawing struct{ strings.Builder }

func (d *drawing) add(format string, args ...any) { fmt.Fprintf(d, format, args...) }

func (d *drawing) svg(attributes, description string) template.HTML {
	//nolint:gosec // Every text in a drawing is escaped where it is added.
	return template.HTML(`<svg ` + attributes + ` role="img" aria-label="` + html.EscapeString(description) + `">` + d.String() + `</svg>`)
}

const rowAttributes = `width="100%" height="26"`

func (s Scale) grid() *drawing {
	d := &drawing{}
	for x := 0; x <= 100; x += 25 {
		d.add(`<line class="grid" x1="%d%%" x2="%[1]d%%" y2="26"/>`, x)
	}
	return d
}

func (s Scale) span(d *drawing, class string, from, to float64, height int) {
	if to > from {
		d.add(`<rect class="%s" x="%.2f%%" width="%.2f%%" y="%d" height="%d"/>`, class, s.x(from), s.x(to)-s.x(from), 13-height/2, height)
	}
}

// Axis labels the scale, under a column of rows.
func (s Scale) Axis() template.HTML {
	d := &drawing{}
	d.add(`<text y="14">0%%</text><text x="50%%" y="14" text-anchor="middle">%s</text>`, s.tick(0.5))
	d.add(`<text x="100%%" y="14" text-anchor="end">%s</text>`, s.tick(1))
	return d.svg(`width="100%" height="18"`, "Scale from 0% to "+s.tick(1))
}

// Bar draws a share, followed by the share that is unknown.
func (s Scale) Bar(class string, share, unknown float64, description string) template.HTML {
	d := s.grid()
	s.span(d, "unknown", share, share+unknown, 16)
	s.span(d, "bar "+class, 0, share, 16)
	return d.svg(rowAttributes, description)
}

// Interval draws an estimate as a dot and its interval as a line, over a band for the worst-case bounds.
func (s Scale) Interval(class string, share analysis.Share, bounds analysis.Bounds, description string) template.HTML {
	d := s.grid()
	if bounds.BoundLow != nil {
		s.span(d, "unknown", *bounds.BoundLow, *bounds.BoundHigh, 16)
	}
	if share.Low != nil {
		s.span(d, "bar "+class, *share.Low, *share.High, 4)
	}
	if share.Estimate != nil {
		d.add(`<circle class="dot %s" cx="%.2f%%" cy="13" r="5"/>`, class, s.x(*share.Estimate))
	}
	return d.svg(rowAttributes, description)
}
