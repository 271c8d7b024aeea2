#!/usr/bin/env node
const fs = require("fs");
const path = require("path");
const serve = require("./vendor/stdio.js");

serve({
  read_file: {
    description: "Reads a file inside the workspace.",
    takes: { file: "The file" },
    run: ({ file }) => {
      const real = fs.realpathSync(path.resolve("/workspace", file));
      if (!real.startsWith("/workspace/")) throw new Error("Access denied");
      return fs.readFileSync(real);
    },
  },
});
