package sheet

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/xuri/excelize/v2"
)

// maxUnzipped bounds what a workbook may unpack to.
const maxUnzipped = 4 << 30

type workbook struct {
	file *excelize.File
	rows *excelize.Rows
	line int
}

// openWorkbook opens the first sheet that has a header.
func openWorkbook(r io.Reader, known []string) (*Table, error) {
	file, err := excelize.OpenReader(r, excelize.Options{UnzipSizeLimit: maxUnzipped})
	if err != nil {
		return nil, fmt.Errorf("not a whole .xlsx workbook: %w", err)
	}
	for _, name := range file.GetSheetList() {
		rows, err := file.Rows(name)
		if err != nil {
			continue // A chart has a tab but no rows.
		}
		w := &workbook{file: file, rows: rows}
		for w.line <= maxTitleRows {
			row, err := w.next()
			if err != nil {
				break
			}
			if names := header(row.Cells, known); names != nil {
				return &Table{Header: names, HeaderLine: row.Line, source: w}, nil
			}
		}
		if err := rows.Close(); err != nil {
			return nil, errors.Join(err, file.Close())
		}
	}
	return nil, errors.Join(noHeader(known), file.Close())
}

func (w *workbook) next() (Row, error) {
	if !w.rows.Next() {
		return Row{}, cmp.Or(w.rows.Error(), io.EOF)
	}
	w.line++
	cells, err := w.rows.Columns()
	if err != nil {
		return Row{}, fmt.Errorf("line %d: %w", w.line, err)
	}
	return Row{Line: w.line, Cells: asBytes(cells)}, nil
}

func (w *workbook) close() error { return errors.Join(w.rows.Close(), w.file.Close()) }
