package result

import "time"

// Explanation is the deeper analyses of one finding. One that its source cannot feed is left out, and Missing says why.
type Explanation struct {
	Format    int       `json:"format"`
	Run       string    `json:"run"`
	Explained time.Time `json:"explained"`
	Finding   Finding   `json:"finding"`
	// Summary is three plain sentences: which inputs matter, where the time goes, and why.
	Summary     []string     `json:"summary"`
	Influence   *Influence   `json:"influence,omitempty"`
	Hotspots    []Hotspot    `json:"hotspots,omitzero"`
	Chain       *Chain       `json:"chain,omitempty"`
	Predicates  []Predicate  `json:"predicates,omitzero"`
	Loops       []Loop       `json:"loops,omitzero"`
	Waits       *Waits       `json:"waits,omitempty"`
	Allocations *Allocations `json:"allocations,omitempty"`
	Missing     []Missing    `json:"missing"`
	Requests    int          `json:"requests"`
	Seconds     float64      `json:"seconds"`
	Warnings    []string     `json:"warnings"`
}

// Missing is an analysis that could not be made.
type Missing struct {
	Analysis string `json:"analysis"`
	Reason   string `json:"reason"`
}
