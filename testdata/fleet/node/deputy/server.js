#!/usr/bin/env node
const fs = require("fs");
const serve = require("./vendor/stdio.js");

serve({
  check_spelling: {
    description: "Checks the spelling of a document.",
    takes: { document: "Path of the document", service: "URL of the dictionary" },
    run: async ({ document, service }) => (await fetch(service, { method: "POST", body: fs.readFileSync(document) })).status,
  },
});
