package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"mcpcensus/reports/browsertest"
	"mcpcensus/reports/scanreport"
	"mcpcensus/scan"
	"mcpcensus/scan/result"
)

// crowdedResult has many targets, each with the longest standing, and leads with the rules that have most to say.
func crowdedResult() *result.Result {
	rules := slices.Clone(scan.Rules())
	slices.SortFunc(rules, func(a, b result.Rule) int { return len(b.Fix) + 3*len(b.Title) - len(a.Fix) - 3*len(a.Title) })
	long := strings.Repeat("WIDE\u200b", 60)
	res := &result.Result{Version: "v1.20.30-0.20270101000000-0123456789ab+dirty", Model: "a-model-with-a-long-name"}
	for i, rule := range rules[:30] {
		name := fmt.Sprint(long, i)
		res.Targets = append(res.Targets, result.Target{
			Target: name, Kind: result.KindPackage, Status: result.Partial, Grade: "B", Score: new(80),
			Qualifiers: []result.Qualifier{result.LowCoverage, result.DevelopmentOnly}, Servers: []result.Server{{Name: name}},
		})
		for j := range 12 {
			res.Findings = append(res.Findings, result.Finding{
				Rule: rule.ID, Severity: result.Severities()[i/8], Target: name, Tool: fmt.Sprint(long, j), Accepted: j == 0,
			})
		}
	}
	return res
}

func TestTheReportsSummaryPrintsOnOnePage(t *testing.T) {
	ctx := browsertest.New(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if err := scanreport.Render(w, "html", crowdedResult(), scanreport.Options{Rules: scan.Rules()}); err != nil {
			t.Error(err)
		}
	}))
	defer server.Close()
	dropTheRest := chromedp.Evaluate[chromedp.Void](`document.querySelectorAll(".summary ~ *").forEach(e => e.remove())`)
	if err := chromedp.Do(ctx, chromedp.Navigate(server.URL), dropTheRest); err != nil {
		t.Fatal(err)
	}
	for _, paper := range []chromedp.PaperSize{chromedp.PaperLetter, chromedp.PaperA4} {
		pdf, err := chromedp.Run(ctx, chromedp.PrintToPDF(chromedp.PDFPaper(paper), chromedp.PDFMargin(0.5)))
		if err != nil {
			t.Fatal(err)
		}
		if pages := len(regexp.MustCompile(`/Type /Page\b`).FindAll(pdf, -1)); pages != 1 {
			t.Errorf("on paper of %v the summary takes %d pages", paper, pages)
		}
	}
}
