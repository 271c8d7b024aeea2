// Usage: node client.mjs SDK_MAJOR SERVER_COMMAND...
const [major, command, ...args] = process.argv.slice(2);
const modules = {
  1: ["@modelcontextprotocol/sdk/client/index.js", "@modelcontextprotocol/sdk/client/stdio.js"],
  2: ["@modelcontextprotocol/client", "@modelcontextprotocol/client/stdio"],
}[major];
const [{ Client }, { StdioClientTransport }] = await Promise.all(modules.map((name) => import(name)));

const client = new Client({ name: "test", version: "1.0.0" }, { versionNegotiation: { mode: "auto" } });
await client.connect(new StdioClientTransport({ command, args }));
// Once it has the list, the client holds each answer to the tool's output schema.
const { tools } = await client.listTools();
const calls = {
  scan_config: { text: '{"mcpServers":{"a":{"url":"http://notes.test/mcp"}}}' },
  explain_rule: { rule: "plaintext-endpoint" },
  list_editions: {},
  edition_figures: { measure: "has_npm" },
};
const answers = { tools: tools.length };
for (const [name, input] of Object.entries(calls)) {
  answers[name] = (await client.callTool({ name, arguments: input })).structuredContent;
}
console.log(JSON.stringify(answers));
await client.close();
