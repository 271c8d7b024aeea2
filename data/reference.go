package data

import _ "embed" // for the list

// Reference is a snapshot, in the registry's format, of the seven reference servers at pinned versions.
//
//go:embed reference.jsonl
var Reference []byte
