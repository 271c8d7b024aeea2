package analysis

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"mcpcensus/analysis/internal/sheet"
)

// ReadRecords reads a records file, as mcpcensus writes it or as a spreadsheet saves it again: with a
// byte-order mark, semicolons or tabs, any line ending, columns and rows in any order, any letter case,
// blank rows and title rows, or as an .xlsx workbook.
//
// An unknown value, a duplicate unit, a missing row or more rows than the population is an error that names the line.
func ReadRecords(r io.Reader) (*Records, error) {
	table, err := sheet.Open(r, fixedColumns)
	if err != nil {
		return nil, err
	}
	defer table.Close()
	p, err := newParser(table.Header)
	if err != nil {
		return nil, fmt.Errorf("line %d: %w", table.HeaderLine, err)
	}
	for {
		row, err := table.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		if err := p.add(row); err != nil {
			return nil, fmt.Errorf("line %d: %w", row.Line, err)
		}
	}
	if len(p.records.strata) == 0 {
		return nil, fmt.Errorf("line %d: the file ends after its header: it is cut off", table.HeaderLine)
	}
	slices.SortFunc(p.records.strata, func(a, b *stratum) int {
		return cmp.Or(cmp.Compare(a.tier, b.tier), cmp.Compare(a.name, b.name))
	})
	if err := p.records.check(); err != nil {
		return nil, err
	}
	return p.records, nil
}

// The indexes of fixedColumns.
const (
	editionColumn = iota
	tierColumn
	stratumColumn
	sizeColumn
	drawnColumn
	unitColumn
	bandColumn
	pickColumn
	statusColumn
)

// parser turns the rows of a table into Records.
type parser struct {
	records *Records
	width   int
	// fixedAt and valueAt give the position in the table of each of fixedColumns and of records.columns.
	fixedAt, valueAt []int
	audits           []int
	cells            [][]byte
	values           []Value
}

func newParser(header []string) (*parser, error) {
	p := &parser{records: &Records{}, width: len(header)}
	for at, name := range header {
		switch {
		case name == "":
		case slices.Contains(header[:at], name):
			return nil, fmt.Errorf("column %q appears twice", name)
		case strings.HasPrefix(name, auditPrefix):
			p.audits = append(p.audits, len(p.valueAt))
			fallthrough
		case strings.HasPrefix(name, measurePrefix):
			p.records.columns, p.valueAt = append(p.records.columns, name), append(p.valueAt, at)
		case !slices.Contains(fixedColumns, name):
			p.records.warnings = append(p.records.warnings, fmt.Sprintf("column %q is no measure (m_*) and was passed over", name))
		}
	}
	for _, name := range fixedColumns {
		at := slices.Index(header, name)
		if at < 0 {
			return nil, fmt.Errorf("the header has no column %s", name)
		}
		p.fixedAt = append(p.fixedAt, at)
	}
	p.values = make([]Value, len(p.valueAt))
	return p, checkColumns(p.records.columns)
}

func (p *parser) add(r sheet.Row) error {
	if err := p.fit(r); err != nil {
		return err
	}
	if err := p.checkEdition(); err != nil {
		return err
	}
	s, err := p.stratum()
	if err != nil {
		return err
	}
	row, err := p.row()
	if err != nil {
		return err
	}
	row.line = int32(r.Line)
	if err := p.readValues(); err != nil {
		return err
	}
	s.add(row, p.values)
	return nil
}

// fit makes the row as wide as the header. Spreadsheets leave out, or add, empty cells at the end of a row.
func (p *parser) fit(r sheet.Row) error {
	p.cells = r.Cells
	if len(p.cells) < p.width && r.Unterminated {
		return fmt.Errorf("the file ends after %d of this row's %d cells: it is cut off", len(p.cells), p.width)
	}
	for len(p.cells) < p.width {
		p.cells = append(p.cells, nil)
	}
	if slices.ContainsFunc(p.cells[p.width:], func(cell []byte) bool { return len(sheet.Trim(cell)) > 0 }) {
		return fmt.Errorf("%d cells, but the header has %d", len(p.cells), p.width)
	}
	return nil
}

func (p *parser) cell(column int) []byte { return sheet.Trim(p.cells[p.fixedAt[column]]) }

func (p *parser) checkEdition() error {
	switch cell, edition := p.cell(editionColumn), p.records.edition; {
	case edition == "":
		p.records.edition = string(cell)
		// A spreadsheet may have rewritten an id such as 2026-03 as a date.
		if !isIdentifier(strings.NewReplacer("/", "-", " ", "-", ":", "-").Replace(string(cell))) {
			return CheckEdition(string(cell))
		}
	case string(cell) != edition && !strings.EqualFold(string(cell), edition):
		return fmt.Errorf("edition is %.40q here but %q above: a file holds one edition", cell, edition)
	}
	return nil
}

// stratum returns the stratum of the current row, which must agree with its first row.
func (p *parser) stratum() (*stratum, error) {
	tier, tierErr := choose(p.cell(tierColumn), "tier", tiers)
	name, nameErr := choose(p.cell(stratumColumn), "stratum", stratumNames)
	size, sizeErr := parseCount(p.cell(sizeColumn), "stratum_size")
	drawn, drawnErr := parseCount(p.cell(drawnColumn), "drawn")
	if err := cmp.Or(tierErr, nameErr, sizeErr, drawnErr); err != nil {
		return nil, err
	}
	s := p.records.stratum(tiers[tier], stratumNames[name])
	if s == nil {
		s = &stratum{tier: tiers[tier], name: stratumNames[name], size: size, drawn: drawn, used: make([]bool, len(p.values))}
		p.records.strata = append(p.records.strata, s)
	}
	if size != s.size || drawn != s.drawn {
		return nil, fmt.Errorf("stratum_size and drawn of %s are %d and %d here, but %d and %d on line %d",
			s, size, drawn, s.size, s.drawn, s.row(0).line)
	}
	return s, nil
}

func (p *parser) row() (row, error) {
	unit := p.cell(unitColumn)
	if len(unit) == 0 {
		return row{}, errors.New("unit is empty")
	}
	band, bandErr := parseBand(p.cell(bandColumn))
	status, statusErr := choose(p.cell(statusColumn), "status", statuses)
	pick, ok := parseValue(p.cell(pickColumn))
	if !ok || pick > No {
		return row{}, fmt.Errorf("publisher_pick is %.40q: use yes or no", p.cell(pickColumn))
	}
	return row{unit: strings.ToLower(string(unit)), band: band, status: status, pick: pick == Yes}, cmp.Or(bandErr, statusErr)
}

func (p *parser) readValues() error {
	for column, at := range p.valueAt {
		value, ok := Empty, true
		if cell := p.cells[at]; len(cell) > 0 {
			value, ok = parseValue(cell)
		}
		if !ok {
			return fmt.Errorf("%s is %.40q: use yes, no, na or unknown", p.records.columns[column], p.cells[at])
		}
		p.values[column] = value
	}
	for _, column := range p.audits {
		if p.values[column] > No {
			return fmt.Errorf("%s is %q: a label is yes, no or empty", p.records.columns[column], p.values[column])
		}
	}
	return nil
}
