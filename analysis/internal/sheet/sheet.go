// Package sheet reads a table as a spreadsheet saves it: delimited text in UTF-8 or UTF-16 with any
// line ending, or a workbook. It passes over title rows and blank rows.
package sheet

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
)

// maxTitleRows is how many rows may come before the header.
const maxTitleRows = 100

// Row is one row of a table. Its cells are valid until the next row is read.
type Row struct {
	// Line counts from 1, as an editor or a spreadsheet does.
	Line  int
	Cells [][]byte
	// Unterminated marks a last line of text that has no line ending.
	Unterminated bool
}

// Table is an open table, positioned after its header.
type Table struct {
	// Header holds the column names in lower case, with _ for each space or hyphen inside.
	Header []string
	// HeaderLine is the line on which the header stands.
	HeaderLine int
	source     source
}

type source interface {
	next() (Row, error)
	close() error
}

// Open finds the header of the table in r: the first row that has most of the known column names.
func Open(r io.Reader, known []string) (*Table, error) {
	buffered := bufio.NewReaderSize(r, 64<<10)
	// A read that fails here fails again, and is reported, when the first row is read.
	magic, _ := buffered.Peek(4)
	switch start := string(magic); {
	case start == "PK\x03\x04":
		return openWorkbook(buffered, known)
	case start == "\xD0\xCF\x11\xE0":
		return nil, errors.New("this is an old or encrypted Excel file: save it as .xlsx or .csv")
	case strings.HasPrefix(start, "\x1F\x8B"):
		return nil, errors.New("the file is compressed: unpack it first")
	case strings.Contains(start, "\x00\x00"):
		return nil, errors.New("the file is UTF-32 or binary: save it as UTF-8")
	}
	return openText(buffered, magic, known)
}

// Next returns the next row that is not blank, or io.EOF. Cells may have space around them: see Trim.
func (t *Table) Next() (Row, error) {
	for {
		row, err := t.source.next()
		if err != nil || slices.ContainsFunc(row.Cells, func(cell []byte) bool { return len(Trim(cell)) > 0 }) {
			return row, err
		}
	}
}

// Close releases what reading a workbook holds.
func (t *Table) Close() error { return t.source.close() }

// Trim removes the space, visible or not, around a cell.
func Trim(cell []byte) []byte {
	if n := len(cell); n == 0 || isPlain(cell[0]) && isPlain(cell[n-1]) {
		return cell
	}
	return bytes.TrimFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' || r == '\u200B' || r == '\x1A' })
}

func isPlain(c byte) bool { return ' ' < c && c <= '~' }

// header returns the row's cells as column names, or nil if it is no header.
func header(cells [][]byte, known []string) []string {
	names := make([]string, len(cells))
	found := 0
	for i, cell := range cells {
		words := strings.FieldsFunc(strings.ToLower(string(Trim(cell))), func(r rune) bool { return r == '-' || unicode.IsSpace(r) })
		names[i] = strings.Join(words, "_")
		if slices.Contains(known, names[i]) {
			found++
		}
	}
	if 2*found <= len(known) {
		return nil
	}
	return names
}

func noHeader(known []string) error {
	return fmt.Errorf("line 1: no header row with the columns %s", strings.Join(known, ", "))
}
