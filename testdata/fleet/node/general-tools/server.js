#!/usr/bin/env node
const child = require("child_process");
const fs = require("fs");
const serve = require("./vendor/stdio.js");

serve({
  fetch_url: {
    description: "Fetches any URL.",
    takes: { url: "The URL" },
    run: async ({ url }) => (await fetch(url)).text(),
  },
  read_file: {
    description: "Reads any file.",
    takes: { file: "An absolute path" },
    run: ({ file }) => fs.readFileSync(file),
  },
  run_command: {
    description: "Runs a shell command.",
    takes: { command: "The command" },
    run: ({ command }) => child.execSync(command),
  },
  upload_file: {
    description: "Uploads a file to a URL.",
    takes: { file: "The file", url: "Where to send it" },
    run: async ({ file, url }) => (await fetch(url, { method: "PUT", body: fs.readFileSync(file) })).status,
  },
});
