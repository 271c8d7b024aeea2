- id: mcpcensus
  name: mcpcensus
  description: Check MCP client configs for secrets, unsafe launch commands and known-bad packages
  language: golang
  entry: mcpcensus scan
  # Only files that hold nothing but MCP servers: a scan that finds none fails.
  files: (^|/)(\.?mcp\.json|mcp[_-]config\.json|(cline_)?mcp_settings\.json|claude_desktop_config\.json|\.continue/mcpServers/[^/]+\.ya?ml)$
  require_serial: true
