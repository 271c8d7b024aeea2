#!/usr/bin/env node
const serve = require("./vendor/stdio.js");

serve({
  spin: {
    description: "Never returns.",
    run: () => {
      for (;;);
    },
  },
  crash: {
    description: "Ends the process.",
    run: () => process.exit(3),
  },
  shout: {
    description: "Turns text into capital letters.",
    takes: { text: "The text" },
    run: ({ text }) => text.toUpperCase(),
  },
});
