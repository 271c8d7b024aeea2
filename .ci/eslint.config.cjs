// The linter's own packages are found through NODE_PATH: see lint-scripts.
const js = require("@eslint/js");
const globals = require("globals");

module.exports = [
  js.configs.recommended,
  { files: ["cmd/**/*.js"], languageOptions: { globals: globals.browser } },
  { files: ["**/*.cjs", "**/*.mjs", "**/testdata/**/*.js"], languageOptions: { globals: globals.node } },
];
