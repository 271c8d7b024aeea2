#!/usr/bin/env node

throw new Error("The disk is on fire");
