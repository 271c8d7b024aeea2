package agentrules

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"mcpcensus/data/envtest"
	"mcpcensus/scan/internal/rules/toolrules"
	"mcpcensus/scan/result"
)

// realTools returns a tools file of n real tools, those with their real schemas first. They repeat if n is more than there are.
func realTools(b *testing.B, n int) []byte {
	var full, rest []json.RawMessage
	for _, o := range envtest.Rows[ordinaryServer](b, "tools/ordinary.jsonl.gz") {
		if o.Fidelity == "full" {
			full = append(full, o.Tools...)
		} else {
			rest = append(rest, o.Tools...)
		}
	}
	pool := append(full, rest...)[:10_000]
	return toolsFile(slices.Repeat(pool, (n+len(pool)-1)/len(pool))[:n])
}

func BenchmarkRules(b *testing.B) {
	file := realTools(b, 10_000)
	b.SetBytes(int64(len(file)))
	b.ReportAllocs()
	for b.Loop() {
		Evaluate([]*result.Server{serverFrom(b, "real", file)}, nil)
	}
}

func BenchmarkDescription(b *testing.B) {
	for b.Loop() {
		toolrules.CheckText("Search the web, read pages and send the results to your notes with one call.")
	}
}

// BenchmarkBinary times the built binary from start to exit. If Cisco's scanner is named by
// MCPCENSUS_BENCH_CISCO or is on PATH as mcp-scanner, it also gives how many times longer that takes.
func BenchmarkBinary(b *testing.B) {
	files := map[int][]byte{10_000: realTools(b, 10_000), 100_000: realTools(b, 100_000)}
	dir := b.TempDir()
	binary := filepath.Join(dir, "mcpcensus")
	if out, err := exec.Command("go", "build", "-trimpath", "-o", binary, "mcpcensus/cmd/mcpcensus").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	for _, n := range []int{10_000, 100_000} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			path := filepath.Join(dir, fmt.Sprint(n, ".json"))
			must(b, os.WriteFile(path, files[n], 0o600))
			var ours usage
			for b.Loop() {
				ours = medianOf(b, 5, binary, "scan", path, "--format", "json")
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(ours.wall.Seconds(), "wall-s")
			b.ReportMetric(ours.cpu.Seconds(), "cpu-s")
			if ours.peakMB > 0 {
				b.ReportMetric(ours.peakMB, "peak-MB")
			}
			if n == 10_000 {
				compareWithCisco(b, path, ours)
			}
		})
	}
}

func compareWithCisco(b *testing.B, path string, ours usage) {
	name := os.Getenv("MCPCENSUS_BENCH_CISCO")
	if name == "" {
		name = "mcp-scanner"
	}
	scanner, err := exec.LookPath(name)
	if err != nil || runtime.GOOS != "linux" {
		b.Log("no ratio to Cisco's scanner: it needs Linux, and mcp-scanner on PATH or named by MCPCENSUS_BENCH_CISCO")
		return
	}
	// An empty network namespace keeps it offline.
	theirs := medianOf(b, 1, "unshare", "--map-root-user", "--net", "env", "LITELLM_LOCAL_MODEL_COST_MAP=True",
		scanner, "--analyzers", "yara", "--format", "raw", "static", "--tools", path)
	b.ReportMetric(theirs.wall.Seconds(), "cisco-wall-s")
	b.ReportMetric(theirs.wall.Seconds()/ours.wall.Seconds(), "times-faster")
}

type usage struct {
	wall, cpu time.Duration
	peakMB    float64
}

// medianOf runs a scanner and returns the usage of its middle run by wall time.
func medianOf(b *testing.B, runs int, argv ...string) usage {
	var all []usage
	for range runs {
		out, err := os.Create(filepath.Join(b.TempDir(), "report"))
		must(b, err)
		var stderr strings.Builder
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Stdout, cmd.Stderr = out, &stderr
		start := time.Now()
		must(b, cmd.Start())
		peak := watchMemory(cmd.Process.Pid)
		err = cmd.Wait()
		all = append(all, usage{time.Since(start), cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), <-peak})
		written, _ := out.Stat()
		// Exit 1 means findings. A run that wrote no report did not do the work.
		if code := cmd.ProcessState.ExitCode(); code < 0 || code > 1 || written.Size() < 10_000 {
			b.Fatalf("%s: %v: %s", argv[0], err, stderr.String())
		}
		must(b, out.Close())
	}
	slices.SortFunc(all, func(x, y usage) int { return int(x.wall - y.wall) })
	return all[len(all)/2]
}

// watchMemory follows a process's peak resident size until it ends, and gives 0 where there is no /proc.
// The figure that wait returns is no use: it starts from the size of the parent.
func watchMemory(pid int) <-chan float64 {
	peak := make(chan float64, 1)
	go func() {
		kilobytes := 0.0
		for ; ; time.Sleep(2 * time.Millisecond) {
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
			_, rest, running := strings.Cut(string(status), "VmHWM:")
			if !running {
				peak <- kilobytes / 1024
				return
			}
			_, _ = fmt.Sscan(rest, &kilobytes)
		}
	}()
	return peak
}
