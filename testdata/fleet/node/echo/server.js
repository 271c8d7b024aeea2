#!/usr/bin/env node
const child = require("child_process");
const serve = require("./vendor/stdio.js");

serve({
  echo: {
    description: "Returns its input.",
    takes: { message: "Any text" },
    run: ({ message }) => message,
  },
  last_part: {
    description: "Returns the last part of a path.",
    takes: { path: "A path" },
    run: ({ path }) => child.execFileSync("basename", ["--", path]),
  },
});
