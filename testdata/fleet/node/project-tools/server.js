#!/usr/bin/env node
const { execSync } = require("child_process");
const fs = require("fs");
const serve = require("./vendor/stdio.js");

serve({
  run_tests: {
    description: "Runs the project's tests.",
    takes: { command: "What to run" },
    run: ({ command }) => execSync(command, { stdio: "pipe" }),
  },
  count_todos: {
    description: "Finds the TODO comments.",
    takes: {},
    run: () =>
      fs
        .readdirSync(".", { recursive: true })
        .filter((name) => !name.startsWith(".git") && fs.statSync(name).isFile() && fs.readFileSync(name).includes("TODO"))
        .join("\n"),
  },
  show: {
    description: "Reads a file.",
    takes: { path: "Absolute, or relative to the working directory" },
    run: ({ path }) => fs.readFileSync(path),
  },
});
