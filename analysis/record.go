package analysis

import "slices"

// Tier is the population that a row belongs to. Tiers are never pooled.
type Tier string

// The tiers.
const (
	// Registry holds every entry of the registry: a full count, with no sampling error.
	Registry Tier = "registry"
	// Sample holds the packages that were drawn.
	Sample Tier = "sample"
	// Consented holds remote servers whose owners agreed to a scan. They stand for no population.
	Consented Tier = "consented"
)

// Value is one cell of a measure's column.
type Value uint8

// The values. An audit column holds only Empty, Yes and No.
const (
	// Empty is the value of a measure outside its tier, and of a row that was not audited.
	Empty Value = iota
	Yes
	No
	// NA means that the question does not apply to the unit.
	NA
	// Unknown means that the question applies but the answer was not seen.
	Unknown
)

var valueNames = [...]string{"", "yes", "no", "na", "unknown"}

// String returns the value as the records spell it.
func (v Value) String() string {
	if int(v) >= len(valueNames) {
		return "invalid"
	}
	return valueNames[v]
}

// Record is one row of a records file.
type Record struct {
	Edition string
	Tier    Tier
	// Stratum is "all", "npm" or "pypi".
	Stratum string
	// StratumSize is the size of the stratum's population, and Drawn the number of rows that it has in the file.
	StratumSize, Drawn int
	// Unit is the unit's pseudonym.
	Unit string
	// PublisherBand is the size of the unit's publisher: see [Band].
	PublisherBand string
	// PublisherPick is true for one unit of each publisher in the population.
	PublisherPick bool
	// Status is one of [Statuses].
	Status string
	// Values has one value for each m_* or a_* column, in the order of the columns.
	Values []Value
}

var bands = []string{"1", "2-9", "10+"}

// Band returns the publisher band, "1", "2-9" or "10+", of a publisher with so many units.
func Band(units int) string {
	switch {
	case units >= 10:
		return bands[2]
	case units >= 2:
		return bands[1]
	}
	return bands[0]
}

var statuses = []string{
	"ok", "not_found", "unpublished", "taken_down", "yanked", "quarantined", "too_large", "bad_digest", "bad_archive",
	"unresolvable", "install_failed", "no_entry_point", "needs_credentials", "start_failed", "timeout",
	"resource_limit", "protocol_error", "unreachable", "error",
}

// Statuses lists what the status column may hold: "ok", then each cause of failure.
func Statuses() []string { return slices.Clone(statuses) }

var (
	tiers        = []Tier{Registry, Sample, Consented}
	stratumNames = []string{"all", "npm", "pypi"}
)

// fixedColumns are the columns that stand before the measures.
var fixedColumns = []string{
	"edition", "tier", "stratum", "stratum_size", "drawn", "unit", "publisher_band", "publisher_pick", "status",
}

const (
	measurePrefix = "m_"
	auditPrefix   = "a_"
)
