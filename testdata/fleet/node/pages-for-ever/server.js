#!/usr/bin/env node
const serve = require("./vendor/stdio.js");

const page = ({ cursor = "0" } = {}) => ({ tools: [], nextCursor: String(Number(cursor) + 1) });
serve({}, { "tools/list": page });
