package analysis

// Figures holds everything that is computed from an edition's records. Its JSON form is figures.json.
// Each list is sorted by tier, stratum and measure, as far as it has them.
type Figures struct {
	Format  int    `json:"format"`
	Edition string `json:"edition"`
	// Previous lists the earlier editions that were given, oldest first. Changes refer to the last of them.
	Previous []string `json:"previous"`
	// Figures has the headline figure of each measure in each stratum.
	Figures []Figure `json:"figures"`
	// Populations has the size of each stratum and how work on its units ended.
	Populations []Population `json:"populations"`
	// Intervals has further intervals for each figure outside the registry tier.
	Intervals []Intervals `json:"intervals"`
	// Weighted has the figures for the strata of the sample tier together.
	Weighted []Weighted `json:"weighted"`
	// Breakdowns has the figures by publisher and by publisher size.
	Breakdowns []Breakdown `json:"breakdowns"`
	// Audits has the detector's error for each figure that has labels.
	Audits []Audit `json:"audits"`
	// Turnover is empty if the two editions share no unit, as when their pseudonyms were made with different keys.
	Turnover []Turnover `json:"turnover"`
	Changes  []Change   `json:"changes"`
	// NotCompared lists the measures that the previous edition lacks, or has in another version.
	NotCompared []NotCompared `json:"not_compared"`
	Trends      []Trend       `json:"trends"`
}

// Key says which figure a value belongs to.
type Key struct {
	Tier    Tier   `json:"tier"`
	Stratum string `json:"stratum"`
	// Measure is the column's name.
	Measure string `json:"measure"`
}

// Counts counts the values of a measure.
type Counts struct {
	Yes     int `json:"yes"`
	No      int `json:"no"`
	NA      int `json:"na"`
	Unknown int `json:"unknown"`
}

// Share is an estimate with its 95% interval. A full count has no interval.
type Share struct {
	Estimate *float64 `json:"estimate"`
	Low      *float64 `json:"low"`
	High     *float64 `json:"high"`
}

// Bounds holds the share if every unknown were "no", and if every unknown were "yes".
type Bounds struct {
	BoundLow  *float64 `json:"bound_low"`
	BoundHigh *float64 `json:"bound_high"`
}

// OuterBounds holds [Bounds] widened by sampling error.
type OuterBounds struct {
	OuterLow  *float64 `json:"outer_low"`
	OuterHigh *float64 `json:"outer_high"`
}

// Figure is the share of "yes" among "yes" and "no", with its Wilson interval.
type Figure struct {
	Key
	Counts
	Share
	Bounds
}

// Population describes one stratum of one tier.
type Population struct {
	Tier    Tier   `json:"tier"`
	Stratum string `json:"stratum"`
	Size    int    `json:"size"`
	Drawn   int    `json:"drawn"`
	// Publishers counts the rows that stand for their publisher.
	Publishers int `json:"publishers"`
	// Bands and Statuses count the rows by publisher band and by status.
	Bands    map[string]int `json:"bands"`
	Statuses map[string]int `json:"statuses"`
}

// Intervals holds the intervals of a [Figure] other than plain Wilson.
type Intervals struct {
	Key
	// FiniteLow and FiniteHigh are Wilson's limits with the finite-population correction.
	FiniteLow  *float64 `json:"finite_low"`
	FiniteHigh *float64 `json:"finite_high"`
	// ExactLow and ExactHigh are the Clopper-Pearson limits, given for one to three "yes", where Wilson's lower limit is too high.
	ExactLow  *float64 `json:"exact_low"`
	ExactHigh *float64 `json:"exact_high"`
	OuterBounds
}

// Group selects the units of a breakdown.
type Group struct {
	// By is "unit" for all units, "publisher" for one unit of each publisher, or "publisher_band".
	By string `json:"by"`
	// Band is the publisher band, when that is what selects.
	Band string `json:"band,omitempty"`
}

// The values of [Group.By].
const (
	ByUnit      = "unit"
	ByPublisher = "publisher"
	ByBand      = "publisher_band"
)

// MinCell is the least number of answers for which a breakdown gives an estimate.
const MinCell = 10

// Breakdown is a figure for some of a stratum's units. With fewer than [MinCell] answers it has only counts.
type Breakdown struct {
	Figure
	Group
}

// Weighted is a share of all packages: each stratum counts by the size of its population, and
// the interval is Korn and Graubard's.
type Weighted struct {
	Measure string `json:"measure"`
	Group
	Share
	// EffectiveSize is the size of a simple random sample that would be as precise.
	EffectiveSize *float64 `json:"effective_size"`
	Bounds
	OuterBounds
}

// Audit compares a measure with the labels in its a_* column.
type Audit struct {
	Key
	// The labelled rows, counted by the measure's value and whether the label agrees.
	TruePositive  int `json:"true_positive"`
	FalsePositive int `json:"false_positive"`
	FalseNegative int `json:"false_negative"`
	TrueNegative  int `json:"true_negative"`
	// Confirmed and Missed are the shares labelled "yes" among flagged and among unflagged units.
	Confirmed Share `json:"confirmed"`
	Missed    Share `json:"missed"`
	// Sensitivity and Specificity are weighted back to the stratum, since a review is drawn by flag status.
	Sensitivity *float64 `json:"sensitivity"`
	Specificity *float64 `json:"specificity"`
	// Corrected is the Rogan-Gladen prevalence, with an interval for a review that was drawn by flag status.
	Corrected Share `json:"corrected"`
	// LangReiczigel is the same prevalence with the interval for a review that was not. It counts
	// every label at the lower of the two review rates, so it is the wider one when flags are rare.
	LangReiczigel Share `json:"lang_reiczigel"`
}

// Turnover counts the units of a stratum that are in both editions, only in this one, and only in the previous one.
type Turnover struct {
	Tier    Tier   `json:"tier"`
	Stratum string `json:"stratum"`
	Stayed  int    `json:"stayed"`
	Entries int    `json:"entries"`
	Exits   int    `json:"exits"`
}

// Change is how a figure differs from the previous edition's. A rise is positive.
type Change struct {
	Key
	// The units with an answer in both editions, counted by the earlier answer and the later one.
	StayedYes int `json:"stayed_yes"`
	BecameYes int `json:"became_yes"`
	BecameNo  int `json:"became_no"`
	StayedNo  int `json:"stayed_no"`
	// Paired is the change among those units, with Newcombe's interval for paired data.
	Paired Share `json:"paired"`
	// Overall is the change of the estimate, entries and exits included. Its interval takes
	// the samples for independent, which is cautious where they overlap.
	Overall Share `json:"overall"`
}

// NotCompared names a measure that has no [Change].
type NotCompared struct {
	Measure string `json:"measure"`
	// Previous is the other version that the previous edition has, or empty if it has none.
	Previous string `json:"previous"`
}

// Trend follows a figure through the editions.
type Trend struct {
	Key
	// Points has one share for each of [Figures.Previous] and then this edition's.
	// Its estimate is nil where an edition lacks this version of the measure.
	Points []Share `json:"points"`
}
