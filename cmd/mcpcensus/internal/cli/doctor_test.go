package cli

import (
	"runtime"
	"testing"

	"mcpcensus/data/envtest"
	"mcpcensus/scan"
)

func TestDoctor(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the sandbox is Linux's")
	}
	_, err := scan.FindGVisor()
	envtest.Require(t, "gVisor", err)
	runScripts(t, "doctor", nil)
}
