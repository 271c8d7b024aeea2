// Package analysis reads and writes the records of an MCP census, and computes every published figure from them.
//
// A records file has one row for each unit and one column for each measure; docs/records.md defines it.
// [ReadRecords] checks such a file, and [Analyze] turns it into [Figures], whose JSON form is an edition's
// figures.json. Nothing here uses a database, the network or the clock: the same records give the same figures.
//
// Shares are fractions from 0 to 1, intervals are two-sided at 95%, and a value that cannot be computed is nil.
// Later releases may add fields to the structs, so name the fields in a literal.
package analysis
