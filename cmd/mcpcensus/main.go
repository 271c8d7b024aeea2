// Command mcpcensus measures the MCP ecosystem, and scans one server or client config on demand.
package main

import (
	"os"

	"mcpcensus/cmd/mcpcensus/internal/cli"
	"mcpcensus/scan"
)

func main() {
	scan.Reexec()
	os.Exit(cli.Main())
}
