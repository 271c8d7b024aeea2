package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"mcpcensus/census"
	"mcpcensus/reports/scanreport"
	"mcpcensus/scan/configcheck"
)

// addCompletions tells the shell what the arguments and flags of cmd and its subcommands take, going by their help.
func addCompletions(cmd *cobra.Command) {
	if cmd.ValidArgsFunction == nil && cmd.HasParent() {
		cmd.ValidArgsFunction = completeArguments
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		// This fails only for a flag that already has its choices.
		_ = cmd.RegisterFlagCompletionFunc(flag.Name, func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
			return completeFlag(flag, typed)
		})
	})
	for _, sub := range cmd.Commands() {
		addCompletions(sub)
	}
}

func completeArguments(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	_, operands, _ := strings.Cut(cmd.Use, " ")
	switch {
	case cmd.ValidateArgs(append(slices.Clip(args), "")) != nil && cmd.ValidateArgs(args) == nil:
		return nil, cobra.ShellCompDirectiveNoFileComp
	case len(args) == 0 && strings.HasPrefix(strings.TrimPrefix(operands, "["), "DIR"):
		return nil, cobra.ShellCompDirectiveFilterDirs
	}
	return nil, cobra.ShellCompDirectiveDefault
}

func completeFlag(flag *pflag.Flag, typed string) (choices []string, _ cobra.ShellCompDirective) {
	kind, usage := pflag.UnquoteUsage(flag)
	switch {
	case flag.Name == "client":
		choices = configcheck.Clients()
	case flag.Name == "os":
		choices = []string{"linux", "macos", "windows"}
	case flag.Name == "sample":
		choices = []string{"all"}
	case flag.Name == "measure":
		for _, m := range census.Measures() {
			choices = append(choices, m.Name)
		}
	case flag.Name == "also" && !strings.Contains(typed, "="):
		for _, format := range scanreport.Formats() {
			choices = append(choices, format+"=")
		}
		return choices, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	case kind == "folder" && !strings.Contains(usage, " or "):
		return nil, cobra.ShellCompDirectiveFilterDirs
	case slices.ContainsFunc([]string{"file", "folder", "path", "records", "result"}, func(word string) bool { return strings.Contains(strings.ToLower(usage), word) }):
		return nil, cobra.ShellCompDirectiveDefault
	}
	return choices, cobra.ShellCompDirectiveNoFileComp
}
