#!/usr/bin/env node

for (const held = []; ; ) held.push(Buffer.alloc(1 << 26, 1));
