package sheet

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
)

const (
	maxRowBytes = 4 << 20
	separators  = ",;\t|"
)

// text reads delimited text. Rows without a quotation mark, which is all that mcpcensus writes,
// are split in place: that is several times faster than encoding/csv and leaves no garbage.
type text struct {
	lines        *bufio.Scanner
	line         int
	unterminated bool
	separator    byte
	cells        [][]byte
	quoted       *bufio.Reader
}

func openText(r io.Reader, magic []byte, known []string) (*Table, error) {
	// Without a mark, UTF-16 shows by the zero half of its first letter.
	switch zero := bytes.IndexByte(magic, 0); {
	case bytes.HasPrefix(magic, []byte("\xFF\xFE")), bytes.HasPrefix(magic, []byte("\xFE\xFF")), zero == 1:
		r = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder().Reader(r)
	case zero == 0:
		r = unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder().Reader(r)
	}
	t := &text{lines: bufio.NewScanner(r), quoted: bufio.NewReader(nil)}
	t.lines.Buffer(make([]byte, 64<<10), maxRowBytes)
	t.lines.Split(t.splitLine)
	for t.line <= maxTitleRows {
		line, err := t.nextLine()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		for _, t.separator = range []byte(separators) {
			// A title need not be well-formed.
			cells, _ := t.split(bytes.TrimPrefix(line, []byte("\uFEFF")))
			if names := header(cells, known); names != nil {
				return &Table{Header: names, HeaderLine: t.line, source: t}, nil
			}
		}
	}
	return nil, noHeader(known)
}

// splitLine is a bufio.SplitFunc for lines that end in LF, CRLF or CR.
func (t *text) splitLine(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexByte(data, '\n')
	if end < 0 {
		end = len(data)
	}
	if cr := bytes.IndexByte(data[:end], '\r'); cr >= 0 {
		end = cr
	}
	switch rest := data[end:]; {
	case bytes.HasPrefix(rest, []byte("\r\n")):
		return end + 2, data[:end], nil
	case len(rest) > 1, len(rest) == 1 && (rest[0] == '\n' || atEOF):
		return end + 1, data[:end], nil
	case atEOF && end > 0:
		t.unterminated = true
		return end, data, nil
	}
	return 0, nil, nil
}

func (t *text) nextLine() ([]byte, error) {
	if t.lines.Scan() {
		t.line++
		return t.lines.Bytes(), nil
	}
	if errors.Is(t.lines.Err(), bufio.ErrTooLong) {
		return nil, fmt.Errorf("line %d: too long for a row of a table", t.line+1)
	}
	return nil, cmp.Or(t.lines.Err(), io.EOF)
}

func (t *text) next() (Row, error) {
	line, err := t.nextLine()
	if err != nil {
		return Row{}, err
	}
	first := t.line
	cells, err := t.split(line)
	if err != nil {
		cells, err = t.splitAcrossLines(bytes.Clone(line))
	}
	if err != nil {
		return Row{}, fmt.Errorf("line %d: a quoted cell does not end: the file is cut off or damaged", first)
	}
	return Row{Line: first, Cells: cells, Unterminated: t.unterminated}, nil
}

// splitAcrossLines completes a row in which a quoted cell holds line breaks.
func (t *text) splitAcrossLines(row []byte) ([][]byte, error) {
	for quotes := bytes.Count(row, []byte{'"'}); quotes%2 == 1 && len(row) < maxRowBytes; {
		line, err := t.nextLine()
		if err != nil {
			return nil, err
		}
		quotes += bytes.Count(line, []byte{'"'})
		row = append(append(row, '\n'), line...)
	}
	return t.split(row)
}

func (t *text) split(line []byte) ([][]byte, error) {
	if bytes.IndexByte(line, '"') >= 0 {
		return t.splitQuoted(line)
	}
	cells, start, separator := t.cells[:0], 0, t.separator
	for i, c := range line {
		if c == separator {
			cells = append(cells, line[start:i])
			start = i + 1
		}
	}
	cells = append(cells, line[start:])
	t.cells = cells
	return cells, nil
}

func (t *text) splitQuoted(line []byte) ([][]byte, error) {
	t.quoted.Reset(bytes.NewReader(line))
	reader := csv.NewReader(t.quoted)
	reader.Comma, reader.TrimLeadingSpace = rune(t.separator), t.separator != '\t'
	cells, err := reader.Read()
	if err != nil {
		return nil, err
	}
	return asBytes(cells), nil
}

func (t *text) close() error { return nil }

func asBytes(texts []string) [][]byte {
	cells := make([][]byte, len(texts))
	for i, cell := range texts {
		cells[i] = []byte(cell)
	}
	return cells
}
