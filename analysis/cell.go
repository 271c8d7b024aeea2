package analysis

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"mcpcensus/analysis/internal/sheet"
)

// choose returns the index of the choice that a cell holds, in any letter case.
func choose[T ~string](cell []byte, column string, choices []T) (uint8, error) {
	for i, choice := range choices {
		if len(cell) == len(choice) && strings.EqualFold(string(cell), string(choice)) {
			return uint8(i), nil
		}
	}
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	return 0, fmt.Errorf("%s is %.40q: use one of %s", column, cell, strings.Join(names, ", "))
}

func parseValue(cell []byte) (Value, bool) {
	switch string(cell) {
	case "no":
		return No, true
	case "yes":
		return Yes, true
	case "na":
		return NA, true
	case "unknown":
		return Unknown, true
	}
	value, err := choose(sheet.Trim(cell), "", valueNames[:])
	return Value(value), err == nil
}

// bandAsDate matches what a spreadsheet makes of "2-9": the ninth of February or the second of September.
var bandAsDate = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(\d{4}\W)?(0?2\W+(0?9|sep\w*)|0?9\W+(0?2|feb\w*)|feb\w*\W+0?9|sep\w*\W+0?2)(\W+\d{2,4})?( 0?0:00(:00)?)?$`)
})

func parseBand(cell []byte) (uint8, error) {
	band, err := choose(cell, "publisher_band", bands)
	switch {
	case err == nil:
		return band, nil
	case bandAsDate().Match(cell):
		return 1, nil
	}
	if count, countErr := parseCount(cell, ""); countErr == nil && count == 1 {
		return 0, nil
	}
	return 0, err
}

// formattedCount matches a whole number with thousands separators, or with one or two zero decimals.
// A separator before three digits is always taken for thousands: no spreadsheet gives a count three decimals unasked.
var formattedCount = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\d+|\d{1,3}(?:[,.' ’\x{A0}\x{202F}]\d{3})+)(?:[.,]00?)?$`)
})

func parseCount(cell []byte, column string) (int, error) {
	count, err := strconv.ParseInt(string(cell), 10, 32)
	if err != nil {
		if match := formattedCount().FindSubmatch(cell); match != nil {
			digits := strings.FieldsFunc(string(match[1]), func(r rune) bool { return r < '0' || r > '9' })
			count, err = strconv.ParseInt(strings.Join(digits, ""), 10, 32)
		}
	}
	if err != nil || count < 1 {
		return 0, fmt.Errorf("%s is %.40q: it must be a whole number above 0", column, cell)
	}
	return int(count), nil
}
