package publication

import (
	"fmt"
	"time"
)

// IsMonth reports whether an edition's id is a month, such as 2026-03. Only such ids have an order.
func IsMonth(id string) bool {
	_, err := time.Parse("2006-01", id)
	return err == nil
}

// CheckOrder returns an error if the id of an edition that is given as earlier says that it is later.
func CheckOrder(earlier, edition string) error {
	if IsMonth(earlier) && IsMonth(edition) && earlier > edition {
		return fmt.Errorf("edition %s is later than %s, which can only build on an earlier one", earlier, edition)
	}
	return nil
}
