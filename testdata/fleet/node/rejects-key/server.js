#!/usr/bin/env node

console.error("Authentication failed: run `vault login` first");
process.exit(1);
