#!/usr/bin/env node
const child = require("child_process");
const serve = require("./vendor/stdio.js");

serve({
  count_lines: {
    description: "Counts the lines of a file with wc.",
    takes: { file: "The file" },
    run: ({ file }) => child.execSync(`wc -l "${file}"`),
  },
});
