package result

import (
	"slices"
	"time"
)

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

// sameCost is the factor within which two runs measure the same cost, on a machine whose load changes.
const sameCost = 2

// Describes reports whether an explanation holds for a finding, which a later run may have measured: the code
// is where it was, and the same parameters have about the same cost.
func (e *Explanation) Describes(f Finding) bool {
	then := e.Finding
	// The explanation of a note has added a method and a twin to it.
	if f.HasTwin() && (!sameMethod(then, f) || !slices.Equal(then.Parameters, f.Parameters)) {
		return false
	}
	hasMoved := then.Code != nil && f.Code != nil && then.Code.Role == f.Code.Role && then.Code.Line != f.Code.Line
	isAsSlow := then.Slow.MedianMS <= sameCost*f.Slow.MedianMS && f.Slow.MedianMS <= sameCost*then.Slow.MedianMS
	return then.Kind == f.Kind && isAsSlow && !hasMoved
}

func sameMethod(a, b Finding) bool {
	if a.Method == nil || b.Method == nil {
		return a.Method == b.Method
	}
	return a.Method.Name == b.Method.Name && a.Method.File == b.Method.File && a.Method.Line == b.Method.Line
}
