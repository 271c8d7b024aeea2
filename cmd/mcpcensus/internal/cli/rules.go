package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"mcpcensus/reports/scanreport"
	"mcpcensus/scan"
	"mcpcensus/scan/result"
)

func newRulesCommand() *cobra.Command {
	format := "text"
	cmd := &cobra.Command{
		Use:     "rules [ID]",
		Short:   "List the rules, or explain one",
		Example: "  mcpcensus rules\n  mcpcensus rules tool-poisoning\n  mcpcensus rules --format json",
		Args:    cobra.MaximumNArgs(1),
		ValidArgsFunction: func(*cobra.Command, []string, string) (ids []string, _ cobra.ShellCompDirective) {
			for _, r := range scan.Rules() {
				ids = append(ids, cobra.CompletionWithDesc(r.ID, r.Title))
			}
			return ids, cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			rules := scan.Rules()
			if len(args) == 1 {
				rules = slices.DeleteFunc(rules, func(r result.Rule) bool { return !strings.EqualFold(r.ID, args[0]) })
				if len(rules) == 0 {
					return badInput(fmt.Errorf("there is no rule %q: 'mcpcensus rules' lists them", args[0]))
				}
			}
			return writeOutput(cmd, "", func(w io.Writer) error { return scanreport.RenderRules(w, format, rules) })
		},
	}
	choiceFlag(cmd, &format, "format", "output format", "text", "json", "md")
	return cmd
}
