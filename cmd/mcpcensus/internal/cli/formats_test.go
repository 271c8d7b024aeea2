package cli

import (
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestStoredFormats opens what earlier releases stored. The saved files are never regenerated.
func TestStoredFormats(t *testing.T) {
	runScripts(t, "formats", func(env *testscript.Env) error {
		return os.CopyFS(env.WorkDir, os.DirFS(repositoryRoot+"/testdata/formats"))
	})
}
