#!/usr/bin/env node
const fs = require("fs");
const path = require("path");
const serve = require("./vendor/stdio.js");

serve({
  save_note: {
    description: "Saves a note in the notes folder.",
    takes: { name: "The note", text: "Its text" },
    run: ({ name, text }) => {
      fs.mkdirSync("notes", { recursive: true });
      fs.writeFileSync(path.join("notes", name + ".md"), text);
      return "Saved.";
    },
  },
});
