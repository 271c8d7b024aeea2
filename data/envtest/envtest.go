// Package envtest gives tests what lies outside the repository: the machine's programs, and third parties' data.
package envtest

import (
	"compress/gzip"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
)

// Require stops a test if err says that the machine lacks something. It fails when CI is set, and is otherwise skipped.
func Require(tb testing.TB, what string, err error) {
	tb.Helper()
	if err != nil && os.Getenv("CI") != "" {
		tb.Fatalf("no %s, which CI must have: %v", what, err)
	} else if err != nil {
		tb.Skipf("no %s: %v", what, err)
	}
}

// Data returns where a file or folder of the data lies, and skips the test if it is not there.
// The data is in the folder that MCPCENSUS_TEST_DATA names, or else in shared/data beside the checkout.
func Data(tb testing.TB, name string) string {
	tb.Helper()
	folder := os.Getenv("MCPCENSUS_TEST_DATA")
	if folder == "" {
		folder = filepath.Join(checkout(), "..", "shared", "data")
	}
	path := filepath.Join(folder, name)
	if _, err := os.Stat(path); err != nil {
		tb.Skipf("the real data is absent: set MCPCENSUS_TEST_DATA to the folder that holds %s", name)
	}
	return path
}

func checkout() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}

// Rows decodes a file of the data that is JSON Lines in gzip.
func Rows[Row any](tb testing.TB, name string) (rows []Row) {
	tb.Helper()
	file, err := os.Open(Data(tb, name))
	if err != nil {
		tb.Fatal(err)
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		tb.Fatal(err)
	}
	for lines := json.NewDecoder(text); lines.More(); {
		var row Row
		if err := lines.Decode(&row); err != nil {
			tb.Fatal(err)
		}
		rows = append(rows, row)
	}
	return rows
}
