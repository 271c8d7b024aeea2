package runsc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// The pinned source, and the Go release that it needs.
const (
	module    = "gvisor.dev/gvisor"
	version   = "v0.0.0-20261203234649-79e94b173005"
	checksum  = "h1:UB7BjhvxLhMJ5tJnSIZvt4OlcQriSEV1LICkQB7H2yE="
	toolchain = "go1.27.3"
)

// Sidecars is the folder beside runsc that holds the programs it starts.
const Sidecars = "gvisor-bin"

// helpers maps each sidecar that is written in C to its source in the module.
var helpers = map[string]string{
	"gvisor-sentry-prewarmer": "runsc/prewarmer/prewarmer.c",
	"runsc-fd-parking":        "runsc/fdparking/fdparking.c",
	"gvisor-proc-umounter":    "runsc/procumounter/procumounter.c",
}

// Install builds the pinned runsc into the user's cache folder, unless it is there
// or the user has a runsc of their own. Concurrent calls build it once, and a
// build that is cut short leaves no runsc.
func Install(ctx context.Context, progress io.Writer) error {
	dir, err := cacheDir()
	if _, ownErr := usable(cmp.Or(os.Getenv(pathVariable), "runsc")); ownErr == nil || installed(dir) {
		return nil
	}
	if err != nil {
		return err
	}
	compiler := cmp.Or(os.Getenv("CC"), "cc")
	for _, tool := range []string{"go", compiler} {
		if _, err := exec.LookPath(tool); err != nil {
			return fmt.Errorf("building gVisor needs Go and a C compiler, and %s is not on PATH", tool)
		}
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, 200*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	if installed(dir) {
		return nil
	}
	fmt.Fprintf(progress, "Building gVisor in %s. This takes a few minutes, once.\n", dir)
	staging := dir + ".new"
	defer os.RemoveAll(staging)
	if err := errors.Join(os.RemoveAll(staging), os.MkdirAll(filepath.Join(staging, Sidecars), 0o755)); err != nil {
		return err
	}
	if err := build(ctx, staging, compiler); err != nil {
		return fmt.Errorf("building gVisor: %w", err)
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	return os.Rename(staging, dir)
}

func installed(dir string) bool {
	built, _ := os.ReadFile(filepath.Join(dir, "version")) // It is missing before the first build.
	_, err := os.Stat(filepath.Join(dir, "runsc"))
	return err == nil && string(built) == version
}

func build(ctx context.Context, dir, compiler string) error {
	run := func(name string, args ...string) ([]byte, error) {
		cmd := exec.CommandContext(ctx, name, args...)
		cmd.Dir = dir
		cmd.Env = append(os.Environ(),
			"GOTOOLCHAIN="+toolchain, "GOBIN="+dir, "CGO_ENABLED=0", "GOFLAGS=-trimpath -modcacherw", "GOWORK=off", "GOOS=", "GOARCH=")
		output, err := cmd.Output()
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			err = fmt.Errorf("%s %s: %w\n%s%s", name, args[0], err, output, exit.Stderr)
		}
		return output, err
	}
	output, err := run("go", "mod", "download", "-json", module+"@"+version)
	if err != nil {
		return err
	}
	var source struct{ Dir, Sum string }
	if err := json.Unmarshal(output, &source); err != nil {
		return err
	}
	if source.Sum != checksum {
		return fmt.Errorf("the source has the checksum %s, not %s", source.Sum, checksum)
	}
	for name, file := range helpers {
		if _, err := run(compiler, "-O2", "-static", "-ffreestanding", "-nostdlib", "-fno-pie", "-no-pie", "-fno-stack-protector",
			"-o", filepath.Join(Sidecars, name), filepath.Join(source.Dir, file)); err != nil {
			return err
		}
	}
	if _, err := run("go", "install", module+"/runsc@"+version, module+"/runsc/cmd/sentry@"+version); err != nil {
		return err
	}
	return errors.Join(
		os.Rename(filepath.Join(dir, "sentry"), filepath.Join(dir, Sidecars, "gvisor_sentry")),
		os.WriteFile(filepath.Join(dir, "version"), []byte(version), 0o644),
	)
}
