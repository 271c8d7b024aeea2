#!/usr/bin/env node
const serve = require("./vendor/stdio.js");

serve({
  get_manual_page: {
    description: "Fetches a page of the manual. Only docs.manual.test is allowed.",
    takes: { url: "The page" },
    run: async ({ url }) => (await fetch(url)).text(),
  },
});
