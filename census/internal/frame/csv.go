package frame

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
)

func header() []string {
	return []string{"stratum", "key", "seed", "seed_age", "version", "entry", "claims"}
}

// formulaMarks begin a cell that a spreadsheet would evaluate, and the quote that keeps one text.
const formulaMarks = "=+-@\t\r'"

func asText(cell string) string {
	if cell != "" && strings.ContainsRune(formulaMarks, rune(cell[0])) {
		return "'" + cell
	}
	return cell
}

// WriteUnits writes the form of frame.csv and sample.csv.
func WriteUnits(w io.Writer, units []Unit) error {
	rows := csv.NewWriter(w)
	err := rows.Write(header())
	for i := 0; i < len(units) && err == nil; i++ {
		u := &units[i]
		err = rows.Write([]string{
			Stratum(u.Key), u.Key, asText(u.Text), strconv.Itoa(u.Age), asText(u.Version), asText(u.Entry), strconv.Itoa(u.Claims),
		})
	}
	rows.Flush()
	return rows.Error()
}

// ReadUnits reads what [WriteUnits] wrote.
func ReadUnits(r io.Reader, visit func(Unit)) error {
	rows := csv.NewReader(r)
	if first, err := rows.Read(); err != nil || !slices.Equal(first, header()) {
		return fmt.Errorf("the first line is not %s: another release of mcpcensus may have written it", strings.Join(header(), ","))
	}
	for {
		row, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		age, ageErr := strconv.Atoi(row[3])
		claims, claimsErr := strconv.Atoi(row[6])
		if err := errors.Join(ageErr, claimsErr); err != nil {
			line, _ := rows.FieldPos(0)
			return fmt.Errorf("line %d: %w", line, err)
		}
		text := func(i int) string { return strings.TrimPrefix(row[i], "'") }
		visit(Unit{Key: row[1], Seed: Seed{text(2), age}, Version: text(4), Entry: text(5), Claims: claims})
	}
}

// Units returns the seeds as units that no entry claims, sorted by key.
func (s Seeds) Units() []Unit {
	units := make([]Unit, 0, len(s))
	for _, key := range slices.Sorted(maps.Keys(s)) {
		units = append(units, Unit{Key: key, Seed: s[key]})
	}
	return units
}
