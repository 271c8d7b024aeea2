package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"mcpcensus/scan"
	"mcpcensus/scan/result"
)

const defaultLock = "mcpcensus.lock"

func newPinCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pin [TARGET...] [-- COMMAND ARG...]",
		Short: "Approve what servers tell an agent, in a lock file",
		Long: `Pin scans its targets and writes all that an agent reads of them to a lock file: tools, prompts,
resources and instructions. Other targets in the file are kept. A partial listing is refused (exit 4).

Pinning is your approval, so findings do not stop it, unless you give --fail-on.`,
		Example: "  mcpcensus pin .mcp.json --connect --lock mcpcensus.lock",
	}
	f := addScanFlags(cmd)
	lock := cmd.Flags().String("lock", defaultLock, "lock `file` to write")
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return pin(cmd, f, args, *lock) }
	return cmd
}

func pin(cmd *cobra.Command, f *scanFlags, args []string, lock string) error {
	existing, err := os.ReadFile(lock)
	if errors.Is(err, fs.ErrNotExist) {
		err = checkWritable(lock, nil)
	}
	if err != nil {
		return badInput(err)
	}
	scanner, targets, err := prepareScan(cmd, f, args, lock)
	if err != nil {
		return err
	}
	res, err := runScan(cmd, scanner, targets)
	if err != nil {
		return err
	}
	pinnable := scan.Pinnable(res)
	content, err := scan.Pin(res, existing)
	if err != nil {
		return badInput(fmt.Errorf("%s: %w", lock, err))
	}
	if !cmd.Flags().Changed("fail-on") {
		f.report.failOn = "never"
	}
	verdict := f.report.write(cmd, res)
	// A scan that is partial for another reason, such as OSV being down, still has a whole listing.
	if verdict != nil && exitCode(verdict) != exitIncomplete || !pinnable {
		fmt.Fprintf(cmd.ErrOrStderr(), "Nothing was pinned: %s is as it was.\n", result.Visible(lock))
		return verdict
	}
	if err := writeOutput(cmd, lock, func(w io.Writer) error { _, err := w.Write(content); return err }); err != nil {
		return err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Pinned in %s.\n", result.Visible(lock))
	return verdict
}
