package runsc

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

const currentRunsc = `echo pod-init-config systrap directfs 'size={size}'`

func script(t *testing.T, name, body string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte("#!/bin/sh\n"+body+"\n"), 0o755)); err != nil {
		t.Fatal(err)
	}
	return name
}

// emptyMachine has nothing on PATH or in its cache.
func emptyMachine(t *testing.T) (bin, cache string) {
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	t.Setenv("PATH", dir+"/bin")
	t.Setenv("XDG_CACHE_HOME", dir+"/cache")
	t.Setenv("CC", "")
	t.Setenv(pathVariable, "")
	return dir + "/bin", dir + "/cache/mcpcensus/gvisor"
}

func TestFind(t *testing.T) {
	bin, cache := emptyMachine(t)
	expect := func(want string) {
		t.Helper()
		if got, err := Find(); got != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
	expect("not installed: run 'mcpcensus doctor --install-gvisor'")
	script(t, bin+"/runsc", "echo ptrace")
	expect("is too old")
	expect(script(t, cache+"/runsc", currentRunsc))
	expect(script(t, bin+"/runsc", currentRunsc))
	t.Setenv(pathVariable, script(t, bin+"/named", "exit 1"))
	expect(pathVariable + ": " + bin + "/named does not run")
	expect(script(t, bin+"/named", currentRunsc))
}

func TestInstall(t *testing.T) {
	bin, cache := emptyMachine(t)
	expectFailure := func(want string) {
		t.Helper()
		if err := Install(t.Context(), io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if left, _ := filepath.Glob(cache + "*/*"); left != nil {
			t.Errorf("a failed build left %q", left)
		}
	}
	fakeGo := func(sum, install string) {
		script(t, bin+"/go", `if [ $1 = mod ]; then echo '{"Dir":"/source","Sum":"`+sum+`"}'; else `+install+`; fi`)
	}
	expectFailure("go is not on PATH")
	script(t, bin+"/cc", `while [ $1 != -o ]; do shift; done; : > $2`)
	fakeGo("h1:other", "true")
	expectFailure("checksum")
	fakeGo(checksum, "echo out of space >&2; false")
	expectFailure("out of space")

	fakeGo(checksum, `echo $GOTOOLCHAIN >> `+bin+`/builds; : > $GOBIN/sentry; /bin/cp `+script(t, bin+"/built", currentRunsc)+` $GOBIN/runsc`)
	var installs sync.WaitGroup
	for range 3 {
		installs.Go(func() {
			if err := Install(t.Context(), io.Discard); err != nil {
				t.Error(err)
			}
		})
	}
	installs.Wait()
	var progress bytes.Buffer
	err := Install(t.Context(), &progress)
	builds, _ := os.ReadFile(bin + "/builds")
	sidecars, _ := os.ReadDir(cache + "/" + Sidecars)
	if found, _ := Find(); err != nil || progress.Len() > 0 || string(builds) != toolchain+"\n" || len(sidecars) != 4 || found != cache+"/runsc" {
		t.Errorf("%v; builds: %q; sidecars: %v; found %q", err, builds, sidecars, found)
	}
}
