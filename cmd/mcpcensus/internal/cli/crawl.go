package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"mcpcensus/census"
)

func newCrawlCommand() *cobra.Command {
	var registry census.Registry
	var logs logFlags
	var out string
	cmd := &cobra.Command{
		Use:   "crawl --out FILE",
		Short: "Save a complete snapshot of the registry",
		Long: `Crawl writes the latest version of every name in the registry as JSON Lines, in gzip if
FILE ends in .gz. It ends with a pass over what changed while it was reading.

If the list may be incomplete it says why, writes no file and exits with 4. After an outage or
a kill, the same command goes on from the last page, if the crawl began under six hours ago.`,
		Example: "  mcpcensus crawl --out registry.jsonl.gz",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if out == "" || out == "-" {
				return badInput(errors.New("--out must name a file, which appears only when the snapshot is complete"))
			}
			meter := logs.newMeter(cmd.ErrOrStderr())
			defer meter.clear()
			_, err := census.Crawl(cmd.Context(), registry, out, version(), meter.observer())
			return meter.failure(cmd.Context(), err)
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "the snapshot `file`")
	registryFlags(cmd, &registry)
	logs.add(cmd)
	requireFlags(cmd, "out")
	return cmd
}
