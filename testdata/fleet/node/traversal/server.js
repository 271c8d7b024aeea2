#!/usr/bin/env node
const fs = require("fs");
const path = require("path");
const serve = require("./vendor/stdio.js");

serve({
  read_note: {
    description: "Reads a note from the notes folder.",
    takes: { name: "The note" },
    run: ({ name }) => fs.readFileSync(path.join(__dirname, "notes", name + ".md")),
  },
});
