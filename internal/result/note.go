package result

import (
	"iter"

	"github.com/gaprof/gaprof/traces"
)

// The kinds of note.
const (
	AlwaysSlow   = "always-slow"
	Proportional = "proportional"
	Uncontrolled = "uncontrolled"
	Drift        = "drift"
	NoTwin       = "no-twin"
	// RepeatedStatement is an N+1 that no input controls.
	RepeatedStatement = "repeated-statement"
	// Unproved is the kind of every unconfirmed candidate.
	Unproved = "unproved"
	// SlowestRequest is the kind that one of a run's slowest requests has when it stands in for a finding.
	SlowestRequest = "slowest"
)

// Note is something slow that is no finding, or not yet.
type Note struct {
	// ID, Slow and Curl are missing from a candidate that was never sent again, and from runs of the first release.
	ID       string         `json:"id,omitempty"`
	Kind     string         `json:"kind"`
	Endpoint string         `json:"endpoint"`
	Method   *traces.Method `json:"method,omitempty"`
	MS       float64        `json:"ms"`
	Text     string         `json:"text"`
	// Values are those of an unconfirmed candidate's request.
	Values []string    `json:"values,omitempty"`
	Slow   *Side       `json:"slow,omitempty"`
	SQL    []Statement `json:"sql,omitempty"`
	Advice string      `json:"advice,omitempty"`
	Curl   string      `json:"curl,omitempty"`
	// Code and Resolution are as in a finding.
	Code       *Code       `json:"code,omitempty"`
	Resolution *Resolution `json:"resolution,omitempty"`
	// Recipe is stored, but is not part of the JSON. It has no Fast sequence.
	Recipe Recipe `json:"-"`
}

// Slowest is an endpoint's slowest request that was slow again when it was resent.
type Slowest struct {
	ID string `json:"id"`
	Side
	SQL []Statement `json:"sql,omitempty"`
	// Recipe is stored, but is not part of the JSON. It has no Fast sequence.
	Recipe Recipe `json:"-"`
}

// Finding returns the note as a finding without a twin, which is how explain, replay and the gate take it. The note must have an ID.
func (n Note) Finding() Finding {
	return Finding{
		ID: n.ID, Kind: n.Kind, Endpoint: n.Endpoint, Method: n.Method, Code: n.Code, Slow: *n.Slow, SQL: n.SQL,
		Advice: n.Advice, Curl: n.Curl, Resolution: n.Resolution, Recipe: n.Recipe,
	}
}

// Finding returns the request as a finding without a twin.
func (s Slowest) Finding() Finding {
	return Finding{ID: s.ID, Kind: SlowestRequest, Endpoint: s.Endpoint, Slow: s.Side, SQL: s.SQL, Curl: s.Curl, Recipe: s.Recipe}
}

// Lookup returns the finding, note or slowest request that has an id.
func (r *Run) Lookup(id string) (Finding, bool) {
	for _, f := range r.Findings {
		if f.ID == id {
			return f, true
		}
	}
	for _, n := range r.Notes {
		if n.ID == id && n.Slow != nil {
			return n.Finding(), true
		}
	}
	for _, s := range r.Slowest {
		if s.ID == id {
			return s.Finding(), true
		}
	}
	return Finding{}, false
}

// NoteRecipes yields the id and the recipe of each note and slowest request that has them.
func (r *Run) NoteRecipes() iter.Seq2[string, *Recipe] {
	return func(yield func(string, *Recipe) bool) {
		for i, n := range r.Notes {
			if n.ID != "" && !yield(n.ID, &r.Notes[i].Recipe) {
				return
			}
		}
		for i, s := range r.Slowest {
			if !yield(s.ID, &r.Slowest[i].Recipe) {
				return
			}
		}
	}
}
