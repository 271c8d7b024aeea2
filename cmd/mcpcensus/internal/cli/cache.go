package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"mcpcensus/scan"
	"mcpcensus/scan/result"
)

func newCacheCommand() *cobra.Command {
	var o scan.Options
	format := "text"
	cmd := &cobra.Command{
		Use:   "cache",
		Short: "Show or prune the cache of packages",
		Long: `Show where downloaded packages are kept, and how much room they take.

Scans keep the cache within --cache-limit by dropping what was used longest ago.`,
		Example: "  mcpcensus cache\n  mcpcensus cache prune --cache-limit 1GiB",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			usage, err := scan.MeasureCache(o.CacheDir, o.CacheLimit)
			switch {
			case err != nil:
				return badInput(err)
			case format == "json":
				return json.NewEncoder(cmd.OutOrStdout()).Encode(usage)
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Folder   %s\nSize     %s of %s\nEntries  %d archives, %d unpacked, %d index pages\n",
				result.Visible(usage.Dir), byteSize(usage.Bytes), byteSize(usage.Limit), usage.Archives, usage.Trees, usage.Pages)
			return err
		},
	}
	cacheFlags(cmd.PersistentFlags(), &o)
	choiceFlag(cmd, &format, "format", "output format", "text", "json")
	cmd.AddCommand(newCachePruneCommand(&o))
	return cmd
}

func newCachePruneCommand(o *scan.Options) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "Shrink the cache to its limit, or empty it",
		Long: `Remove what interrupted scans left, and then the entries that were used longest
ago, until the cache is within --cache-limit. It is safe while scans are running.`,
		Example: "  mcpcensus cache prune --cache-limit 500MB\n  mcpcensus cache prune --all",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			keep := o.CacheLimit
			if all {
				keep = 0
			}
			freed, err := scan.PruneCache(o.CacheDir, keep)
			usage, measureErr := scan.MeasureCache(o.CacheDir, o.CacheLimit)
			if err = errors.Join(err, measureErr); err != nil {
				return badInput(err)
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Freed %s. The cache holds %s of %s.\n", byteSize(freed), byteSize(usage.Bytes), byteSize(usage.Limit))
			return err
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "remove every entry")
	return cmd
}

// cacheFlags adds the flags that say where the cache is and how large it may grow.
func cacheFlags(flags *pflag.FlagSet, o *scan.Options) {
	o.CacheLimit = scan.DefaultCacheLimit
	flags.StringVar(&o.CacheDir, "cache-dir", "", "`folder` for downloads (default: in the user's cache folder)")
	flags.Var((*byteSize)(&o.CacheLimit), "cache-limit", "size that the cache is kept within, such as 500MB or 20GiB")
}

// byteSize is a flag that takes a size with a unit.
type byteSize int64

func (b byteSize) String() string { return humanize.IBytes(uint64(b)) }
func (byteSize) Type() string     { return "size" }

func (b *byteSize) Set(text string) error {
	size, err := humanize.ParseBytes(text)
	// The library drops commas, and so would read 1,5GB as 15GB.
	if err != nil || size == 0 || size > math.MaxInt64 || strings.Contains(text, ",") {
		return errors.New(`give a size above zero, such as 500MB or 1.5GiB; "cache prune --all" empties the cache`)
	}
	*b = byteSize(size)
	return nil
}
