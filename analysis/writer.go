package analysis

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// Writer writes a records file row by row. It accepts only closed vocabularies and plain
// identifiers, so that no cell needs quoting and none can be taken for a formula.
type Writer struct {
	out     *bufio.Writer
	columns []string
	last    Record
	line    []byte
}

// NewWriter starts a records file whose m_* and a_* columns are the given ones.
func NewWriter(w io.Writer, columns []string) (*Writer, error) {
	if err := checkColumns(columns); err != nil {
		return nil, err
	}
	out := bufio.NewWriterSize(w, 64<<10)
	_, err := out.WriteString(strings.Join(slices.Concat(fixedColumns, columns), ",") + "\n")
	return &Writer{out: out, columns: slices.Clone(columns)}, err
}

// Write adds a row. Rows must come sorted by tier, stratum and unit, as text.
func (w *Writer) Write(r Record) error {
	if err := w.check(r); err != nil {
		return fmt.Errorf("record of unit %q: %w", r.Unit, err)
	}
	w.last = r
	pick := No
	if r.PublisherPick {
		pick = Yes
	}
	line := w.line[:0]
	for _, cell := range [...]string{
		r.Edition, string(r.Tier), r.Stratum, strconv.Itoa(r.StratumSize), strconv.Itoa(r.Drawn),
		r.Unit, r.PublisherBand, pick.String(), r.Status,
	} {
		line = append(append(line, cell...), ',')
	}
	for _, value := range r.Values {
		line = append(append(line, value.String()...), ',')
	}
	line[len(line)-1] = '\n'
	w.line = line
	_, err := w.out.Write(line)
	return err
}

// Flush writes what is still buffered. Call it after the last row.
func (w *Writer) Flush() error { return w.out.Flush() }

func (w *Writer) check(r Record) error {
	switch {
	case !isIdentifier(r.Edition) || !isIdentifier(r.Unit):
		return fmt.Errorf("edition %q and the unit must be letters and digits, with . _ or - inside", r.Edition)
	case !slices.Contains(stratumNames, r.Stratum):
		return fmt.Errorf("%q is not a stratum", r.Stratum)
	case !slices.Contains(tiers, r.Tier):
		return fmt.Errorf("%q is not a tier", r.Tier)
	case !slices.Contains(bands, r.PublisherBand):
		return fmt.Errorf("%q is not a publisher band", r.PublisherBand)
	case !slices.Contains(statuses, r.Status):
		return fmt.Errorf("%q is not a status", r.Status)
	case r.Drawn < 1 || r.Drawn > r.StratumSize:
		return fmt.Errorf("%d cannot be drawn from %d", r.Drawn, r.StratumSize)
	case len(r.Values) != len(w.columns):
		return fmt.Errorf("%d values for %d columns", len(r.Values), len(w.columns))
	case slices.ContainsFunc(r.Values, func(v Value) bool { return v > Unknown }):
		return fmt.Errorf("%v holds an invalid value", r.Values)
	case cmp.Or(cmp.Compare(r.Tier, w.last.Tier), cmp.Compare(r.Stratum, w.last.Stratum), cmp.Compare(r.Unit, w.last.Unit)) <= 0:
		return fmt.Errorf("it does not sort after unit %q of %s/%s", w.last.Unit, w.last.Tier, w.last.Stratum)
	}
	return nil
}

func checkColumns(columns []string) error {
	for i, name := range columns {
		measure, audit := strings.CutPrefix(name, auditPrefix)
		switch {
		case !audit && !strings.HasPrefix(name, measurePrefix), !isIdentifier(name), name != strings.ToLower(name), len(name) < 3:
			return fmt.Errorf("column %q: a measure's name is m_ and then lower-case letters, digits and _", name)
		case slices.Contains(columns[:i], name):
			return fmt.Errorf("column %s appears twice", name)
		case audit && !slices.Contains(columns, measurePrefix+measure):
			return fmt.Errorf("column %s holds labels for %s, which is missing", name, measurePrefix+measure)
		}
	}
	return nil
}

// isIdentifier reports whether text is a letter or digit followed by letters, digits, '.', '_' and '-'.
func isIdentifier(text string) bool {
	for i := range len(text) {
		c := text[i]
		alphanumeric := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
		if !alphanumeric && (i == 0 || c != '.' && c != '_' && c != '-') {
			return false
		}
	}
	return text != ""
}
