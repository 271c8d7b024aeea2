// Package docs holds the parts of the manual that the console serves. It serves the mcpcensus binary only.
package docs

import _ "embed"

// OpenAPI describes the console's API, in YAML.
//
//go:embed openapi.yaml
var OpenAPI []byte

// ResultSchema is the JSON Schema of a scan result.
//
//go:embed result.schema.json
var ResultSchema []byte
