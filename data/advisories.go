// Package data holds the lists that are built into the binary. Published editions
// lie beside them, in editions/. It serves the mcpcensus binary only.
package data

import _ "embed" // for the list

// Advisories is the JSON list of known-bad releases and of indicators, each with its source.
//
//go:embed advisories.json
var Advisories []byte
