package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"mcpcensus/analysis"
	"mcpcensus/census"
	"mcpcensus/census/publication"
	"mcpcensus/reports"
)

func newAnalyzeCommand() *cobra.Command {
	var previous []string
	format, out := "text", ""
	cmd := &cobra.Command{
		Use:   "analyze RECORDS",
		Short: "Compute every figure from an edition's records",
		Long: `Compute an edition's figures from its records.csv alone, offline.

RECORDS may also be the file as a spreadsheet saved it, an .xlsx workbook, an edition's
folder, or - for standard input. A manifest.json beside it that has its digest adds
the provenance to a report, and changes no figure.`,
		Example: `  mcpcensus analyze data/editions/2026-03/records.csv
  mcpcensus analyze data/editions/2026-03 --previous data/editions/2026-02 --format html --out report.html`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if named := strings.TrimPrefix(strings.ToLower(filepath.Ext(out)), "."); !cmd.Flags().Changed("format") && slices.Contains(reports.Formats(), named) {
				format = named
			}
			if format == "xlsx" && cmp.Or(out, "-") == "-" && isTerminal(cmd.OutOrStdout()) {
				return badInput(errors.New("a workbook cannot be shown on a terminal: add --out FILE"))
			}
			if err := refuseOverwrite(out, append(previous, args[0])); err != nil {
				return badInput(err)
			}
			edition, err := analyzeRecords(cmd, args[0], previous)
			if err != nil {
				return badInput(err)
			}
			return writeOutput(cmd, out, func(w io.Writer) error { return edition.Render(w, format) })
		},
	}
	cmd.Flags().StringArrayVar(&previous, "previous", nil, "`records` of an earlier edition, for change and trends; repeat it, oldest first")
	choiceFlag(cmd, &format, "format", "output format (default: by the extension of --out)", reports.Formats()...)
	cmd.Flags().StringVar(&out, "out", "", "write to this `file`")
	return cmd
}

// refuseOverwrite keeps a report from replacing the records that it is made from.
func refuseOverwrite(out string, inputs []string) error {
	target, targetErr := os.Stat(out)
	for _, input := range inputs {
		if source, err := os.Stat(publication.RecordsPath(input)); err == nil && targetErr == nil && os.SameFile(source, target) {
			return fmt.Errorf("--out %s would replace the records", out)
		}
	}
	return nil
}

func analyzeRecords(cmd *cobra.Command, path string, previous []string) (*reports.Edition, error) {
	records, manifest, err := readEditionRecords(cmd, path)
	if err != nil {
		return nil, err
	}
	earlier := make([]*analysis.Records, len(previous))
	for i, path := range previous {
		if earlier[i], _, err = readEditionRecords(cmd, path); err != nil {
			return nil, err
		}
		if err := publication.CheckOrder(earlier[i].Edition(), records.Edition()); err != nil {
			return nil, fmt.Errorf("--previous: %w", err)
		}
	}
	// Editions that are named by month need not be given in order.
	if !slices.ContainsFunc(earlier, func(r *analysis.Records) bool { return !publication.IsMonth(r.Edition()) }) {
		slices.SortStableFunc(earlier, func(a, b *analysis.Records) int { return cmp.Compare(a.Edition(), b.Edition()) })
	}
	figures := analysis.Analyze(records, earlier...)
	if n := len(earlier); n > 0 && len(figures.Turnover) == 0 {
		printWarnings(cmd, fmt.Sprintf("editions %s and %s share no unit, so nothing is paired: were they made with different keys?", earlier[n-1].Edition(), records.Edition()))
	}
	return &reports.Edition{Figures: figures, Manifest: manifest, Measures: census.Measures()}, nil
}

// readEditionRecords also returns the manifest beside the records, if there is one and it is theirs.
func readEditionRecords(cmd *cobra.Command, path string) (*analysis.Records, *analysis.Manifest, error) {
	if path == "-" {
		records, err := analysis.ReadRecords(cmd.InOrStdin())
		if err != nil {
			return nil, nil, fmt.Errorf("standard input: %w", err)
		}
		printWarnings(cmd, records.Warnings()...)
		return records, nil, nil
	}
	path = publication.RecordsPath(path)
	records, digest, err := reports.ReadRecords(path)
	if err != nil {
		return nil, nil, err
	}
	printWarnings(cmd, records.Warnings()...)
	manifest, err := reports.ReadManifest(filepath.Dir(path))
	switch {
	case errors.Is(err, os.ErrNotExist):
	case err != nil:
		printWarnings(cmd, fmt.Sprintf("the report has no provenance: %v", err))
	case manifest.Digests.Records != digest:
		printWarnings(cmd, "the manifest beside "+path+" has another digest, so the report has no provenance")
	default:
		return records, manifest, nil
	}
	return records, nil, nil
}
