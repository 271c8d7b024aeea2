//go:build !js

package main

import (
	"embed"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

//go:embed site
var site embed.FS

func main() {
	out := flag.String("out", filepath.Join("dist", "checker"), "the folder to write the page to")
	flag.Parse()
	if err := build(*out); err != nil {
		fmt.Fprintln(os.Stderr, "checker:", err)
		os.Exit(1)
	}
	fmt.Println("The checker is in", *out+". Serve that folder with any static web server.")
}

// build writes the page, the rules as WebAssembly, and the toolchain's own script for starting them.
func build(folder string) error {
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return err
	}
	compile := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", filepath.Join(folder, "checker.wasm"), "mcpcensus/cmd/checker")
	compile.Env = append(os.Environ(), "GOOS=js", "GOARCH=wasm")
	if output, err := compile.CombinedOutput(); err != nil {
		return fmt.Errorf("compiling the rules: %w\n%s", err, output)
	}
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return fmt.Errorf("finding the Go toolchain: %w", err)
	}
	if err := copyInto(folder, os.DirFS(strings.TrimSpace(string(root))), "lib/wasm/wasm_exec.js"); err != nil {
		return err
	}
	return copyInto(folder, site, "site/*")
}

func copyInto(folder string, source fs.FS, pattern string) error {
	names, _ := fs.Glob(source, pattern)
	if len(names) == 0 {
		return fmt.Errorf("%s is missing", pattern)
	}
	for _, name := range names {
		data, err := fs.ReadFile(source, name)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(folder, filepath.Base(name)), data, 0o644); err != nil {
			return err
		}
	}
	return nil
}
