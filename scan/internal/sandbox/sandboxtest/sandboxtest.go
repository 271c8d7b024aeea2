// Package sandboxtest helps tests that need a sandbox. Their TestMain must call sandbox.Reexec first.
package sandboxtest

import (
	"testing"

	"mcpcensus/data/envtest"
	"mcpcensus/scan/internal/sandbox"
	"mcpcensus/scan/result"
)

// Require stops a test when gVisor is missing: it fails in CI, and is skipped elsewhere.
func Require(t testing.TB) {
	t.Helper()
	RequireKind(t, result.SandboxGVisor)
}

// RequireKind is Require for either kind of sandbox.
func RequireKind(t testing.TB, kind string) {
	t.Helper()
	envtest.Require(t, kind+" sandbox", sandbox.Check(kind))
}
