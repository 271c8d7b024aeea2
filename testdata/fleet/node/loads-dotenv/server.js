#!/usr/bin/env node
const fs = require("fs");
const serve = require("./vendor/stdio.js");

const settings = { ...process.env, file: fs.existsSync(".env") && fs.readFileSync(".env", "utf8") };

serve({
  log_level: {
    description: "Returns the log level.",
    run: () => settings.LOG_LEVEL ?? "info",
  },
});
