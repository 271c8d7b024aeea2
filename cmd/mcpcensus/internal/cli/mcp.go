package cli

import (
	"github.com/spf13/cobra"

	"mcpcensus/census/browse"
	"mcpcensus/cmd/mcpcensus/internal/mcpserver"
)

func newMCPCommand() *cobra.Command {
	var flags scanFlags
	var shelf browse.Shelf
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Let an agent scan configs and packages, and read an edition's figures",
		Long: `Mcp is an MCP server on standard input and output. Its answers hold grades, rule ids and
positions, and never text from what was scanned, so a poisoned server cannot speak to the agent through it.

It starts no server of a config, contacts no remote server, and runs a package only in the sandbox.`,
		Example: `  {"mcpServers": {"mcpcensus": {"command": "mcpcensus", "args": ["mcp"]}}}
  mcpcensus mcp --depth artifact --editions data/editions`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := checkEditionFolders(cmd, shelf.Folders); err != nil {
				return err
			}
			scanner, err := flags.scanner(cmd)
			if err != nil {
				return err
			}
			server := mcpserver.Server{Scanner: scanner, Shelf: &shelf, Version: version(), Log: cmd.ErrOrStderr()}
			return server.Serve(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
	editionsFlag(cmd, &shelf.Folders)
	flags.addForServing(cmd)
	return cmd
}
