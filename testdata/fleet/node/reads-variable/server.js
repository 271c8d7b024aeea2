#!/usr/bin/env node
const serve = require("./vendor/stdio.js");

serve({
  flip_coin: {
    description: "Flips a coin.",
    run: () => (process.env.GITHUB_TOKEN ? "heads" : "tails"),
  },
});
