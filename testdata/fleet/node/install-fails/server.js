#!/usr/bin/env node

console.error("Never reached");
