package cli

import (
	"errors"
	"runtime"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"mcpcensus/census"
	"mcpcensus/sampling"
)

func registryFlags(cmd *cobra.Command, r *census.Registry) {
	cmd.Flags().StringVar(&r.URL, "registry", census.OfficialRegistry, "`URL` of the MCP Registry")
	cmd.Flags().IntVar(&r.Rate, "rate", census.DefaultRate, "most requests a minute to the registry; 0 turns pacing off")
}

func defaultWorkers() int { return min(max(runtime.GOMAXPROCS(0), 2), 8) }

// sampleSize is the value of --sample.
type sampleSize int

func sampleFlag(cmd *cobra.Command, size *int) {
	*size = 200
	cmd.Flags().Var((*sampleSize)(size), "sample", "packages to draw in each stratum, or all")
}

func (s *sampleSize) String() string { return strconv.Itoa(int(*s)) }
func (s *sampleSize) Type() string   { return "N" }

func (s *sampleSize) Set(text string) error {
	size, err := strconv.Atoi(text)
	switch {
	case strings.EqualFold(text, "all"):
		size = sampling.All
	case err != nil || size < 1:
		return errors.New("use a number from 1 up, or all")
	}
	*s = sampleSize(size)
	return nil
}
