// Package publication takes an edition from a finished run to a release: the guard against names,
// the review of detectors, the disclosure ledger, publishing with revisions, and verification.
//
// It serves the mcpcensus binary only.
package publication
