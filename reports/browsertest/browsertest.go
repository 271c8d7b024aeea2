// Package browsertest starts headless Chromium for tests of the project's pages.
package browsertest

import (
	"context"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"mcpcensus/data/envtest"
)

// patience bounds a whole test, generously, as the machine may be loaded.
const patience = 5 * time.Minute

// New returns a context for chromedp.Do and Run, with a fresh profile. The browser ends with the test.
// It is $MCPCENSUS_TEST_BROWSER or else found on PATH; with none, the test is skipped, or fails if CI is set.
func New(t testing.TB) context.Context {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(find(t)), chromedp.DisableGPU, chromedp.WSURLReadTimeout(patience), chromedp.WindowSize(1200, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		// Only loopback can be reached, whatever the browser or a page asks for.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
		// Chromium's own sandbox does not start as root.
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	)
	limited, stop := context.WithTimeout(context.Background(), patience)
	t.Cleanup(stop)
	allocator, closeBrowser := chromedp.NewExecAllocator(limited, options...)
	t.Cleanup(closeBrowser)
	ctx, closeTab := chromedp.NewContext(allocator)
	t.Cleanup(closeTab)
	return ctx
}

func find(t testing.TB) string {
	t.Helper()
	for _, name := range []string{os.Getenv("MCPCENSUS_TEST_BROWSER"), "chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	envtest.Require(t, "Chromium", exec.ErrNotFound)
	return ""
}
