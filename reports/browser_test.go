package reports_test

import (
	"path/filepath"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"mcpcensus/reports"
	"mcpcensus/reports/browsertest"
)

func TestPageInABrowser(t *testing.T) {
	ctx := browsertest.New(t)
	check(t, chromedp.Do(ctx, chromedp.Navigate("file://"+filepath.Join(fullEdition(t), reports.PageFile))))

	const brightness = `+getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]`
	for _, c := range []struct {
		name, media, scheme string
		width               int64
		condition           string
	}{
		{"needs no script or other file", "screen", "light", 1280, `document.scripts.length + performance.getEntriesByType("resource").length === 0`},
		{"draws its charts", "screen", "light", 1280, `["registry", "funnel", "packages", "grades", "change"].every(id => document.querySelector("#" + id + " svg").getBBox().width > 100)`},
		{"fits a phone", "screen", "light", 340, `document.querySelectorAll("details").forEach(d => d.open = true), document.documentElement.scrollWidth <= 340`},
		{"is dark in dark mode", "screen", "dark", 1280, brightness + ` < 60`},
		{"prints on white", "print", "dark", 1280, brightness + ` === 255`},
	} {
		check(t, chromedp.Do(ctx, chromedp.EmulateViewport(c.width, 800)))
		_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Media: c.media, Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: c.scheme}},
		})
		check(t, err)
		if holds, err := chromedp.Run(ctx, chromedp.Evaluate[bool](c.condition)); err != nil || !holds {
			t.Errorf("it is not true that the page %s (%v)", c.name, err)
		}
	}
}
