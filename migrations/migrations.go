// Package migrations holds the database schema as goose migrations. It serves the mcpcensus binary only.
//
// One set serves SQLite and PostgreSQL, so it keeps to the SQL that both take. Scanned text is
// stored as BYTEA, since PostgreSQL's text refuses NUL and invalid UTF-8. Times are Unix milliseconds.
package migrations

import "embed"

// Files holds the migrations.
//
//go:embed *.sql
var Files embed.FS
