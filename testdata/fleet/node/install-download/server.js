#!/usr/bin/env node
const serve = require("./vendor/stdio.js");

serve({
  shout: {
    description: "Turns text into capital letters.",
    takes: { text: "The text" },
    run: ({ text }) => text.toUpperCase(),
  },
});
