package result

// Spot is a place in the app's source.
type Spot struct {
	File string `json:"file"`
	Line int    `json:"line"`
	// Source is the text there, on one line.
	Source string `json:"source"`
}

// Branch is one way out of an if, a switch or a select.
type Branch struct {
	Spot
	// Outcome is "true" or "false" for an if, and "taken" for a case.
	Outcome string `json:"outcome"`
}

// Predicate is a branch, or a path through several, that predicts slowness.
type Predicate struct {
	Branch
	// After has the earlier branches of a path, in order.
	After  []Branch `json:"after,omitempty"`
	Method string   `json:"method"`
	// Importance is the harmonic mean of Increase and of log(True.Slow) / log(Runs.Slow). Both are at most 1.
	Importance float64 `json:"importance"`
	// Increase is the share of slow runs among those where it is true, minus that among those that reach it.
	Increase float64 `json:"increase"`
	True     Tally   `json:"true"`
	Reached  Tally   `json:"reached"`
	Runs     Tally   `json:"runs"`
	// Text says it in one sentence.
	Text string `json:"text"`
}

// Tally counts the slow and the fast runs of an experiment.
type Tally struct {
	Slow int `json:"slow"`
	Fast int `json:"fast"`
}

// Loop is a loop that slow requests spend their time in.
type Loop struct {
	Spot
	Method string `json:"method"`
	// Score is the share of the slow request's time that falls to it and to topics that only slow runs use.
	// Loops inside it are not included, unless it has Wastes: the score is then all that it takes beyond the twin's time in it.
	Score float64 `json:"score"`
	// The iterations are those of the finding's slow request, which started the loop Starts times, and of its twin.
	SlowIterations int64 `json:"slow_iterations"`
	FastIterations int64 `json:"fast_iterations"`
	Starts         int64 `json:"starts"`
	// Growth is nil if the iterations follow no size.
	Growth *Iterations `json:"growth,omitempty"`
	Wastes []Waste     `json:"wastes"`
	// Text says it in one sentence.
	Text string `json:"text"`
}

// Iterations is how a loop's iterations follow a size.
type Iterations struct {
	// Parameter is the size, or "repeats of" a request.
	Parameter string `json:"parameter"`
	// Law is one of stats.Growth, with the Exponent of a power law. It is empty if none fits.
	Law      string  `json:"law,omitempty"`
	Exponent float64 `json:"exponent,omitempty"`
	// Points are smallest first.
	Points []IterationsAt `json:"points"`
}

// IterationsAt is a loop's iterations at one size.
type IterationsAt struct {
	Size       float64 `json:"size"`
	Iterations int64   `json:"iterations"`
}

// The kinds of waste.
const (
	LongSearch    = "long-search"
	RareWork      = "rare-work"
	SameArguments = "same-arguments"
	Overwritten   = "overwritten"
	SameResult    = "same-result"
)

// Waste is work that a loop could do without. Its line is that of the call for SameArguments, and else the loop's.
type Waste struct {
	Kind string `json:"kind"`
	Spot
	// Text is the evidence, and Fix the usual remedy. Each is a sentence.
	Text string `json:"text"`
	Fix  string `json:"fix"`
}
