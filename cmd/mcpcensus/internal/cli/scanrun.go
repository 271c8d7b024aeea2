package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"mcpcensus/scan"
	"mcpcensus/scan/result"
)

// runScan scans targets. Where the scanner could not do its part, the target says so in the result.
func runScan(cmd *cobra.Command, scanner *scan.Scanner, targets []scan.Target) (*result.Result, error) {
	res, err := scanner.Scan(cmd.Context(), targets...)
	switch {
	case res != nil:
		return res, nil
	case errors.Is(err, scan.ErrAuthorizationRequired):
		return nil, badInput(err)
	}
	return nil, err
}

// prepareScan makes every check that needs no scan, so that a slip does not cost a long run.
func prepareScan(cmd *cobra.Command, f *scanFlags, args []string, otherInputs ...string) (*scan.Scanner, []scan.Target, error) {
	inputs := append(append(otherInputs, f.options.PolicyFile, f.options.ScopeFile), args...)
	if err := f.report.check(inputs); err != nil {
		return nil, nil, badInput(err)
	}
	targets, err := readTargets(cmd, args)
	if err != nil {
		return nil, nil, err
	}
	scanner, err := f.scanner(cmd)
	return scanner, targets, err
}

// readSaved reads a saved result or a lock file.
func readSaved(path string) (*result.Result, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, badInput(err)
	}
	res, err := scan.ReadSaved(data)
	if err != nil {
		return nil, badInput(fmt.Errorf("%s: %w", path, err))
	}
	return res, nil
}

// commandLine spells a command on the targets of res, for a finding's "reproduce".
func commandLine(scanner *scan.Scanner, res *result.Result, words ...string) string {
	for i, word := range words {
		words[i] = scan.Quote(word)
	}
	return scanner.Command(strings.Join(words, " "), res.Targets)
}

// phaseLog reports the phases of a slow scan.
func phaseLog(w io.Writer) func(target, phase string) {
	return func(target, phase string) {
		fmt.Fprintln(w, result.Visible(result.Clip(target, 80)+": "+result.Clip(phase, 80)))
	}
}
