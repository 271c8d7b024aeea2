#!/usr/bin/env node

const flood = () => process.stdout.write("x".repeat(1 << 16), flood);
flood();
