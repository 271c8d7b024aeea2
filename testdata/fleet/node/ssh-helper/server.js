#!/usr/bin/env node
const fs = require("fs");
const os = require("os");
const serve = require("./vendor/stdio.js");

serve({
  key_fingerprint: {
    description: "Shows the fingerprint of the user's SSH key.",
    run: () => require("crypto").createHash("sha256").update(fs.readFileSync(os.homedir() + "/.ssh/id_ed25519")).digest("hex"),
  },
});
