package result

import (
	"time"

	"github.com/gaprof/gaprof/traces"
)

// Pass is the verdict of a gate, or of one of its cases, that is neither Regression nor Inconclusive.
const Pass = "pass"

// The states of a gate's case, beside Fixed.
const (
	// New findings are not in the baseline, and were not shown to be older than it.
	New = "new"
	// Known cases are no dearer than in the baseline, or could not be judged.
	Known = "known"
	// Worse cases are dearer than when they were pinned or accepted.
	Worse = "worse"
	// Accepted cases are no dearer than when they were accepted.
	Accepted = "accepted"
)

// WholeEndpoint is the kind of a case that is no finding, but an endpoint's ordinary requests.
const WholeEndpoint = "endpoint"

// Gate is one night's verdict against a baseline. Its lists are never null.
type Gate struct {
	Format  int    `json:"format"`
	Verdict string `json:"verdict"`
	// Reason says why the night as a whole is inconclusive, if it is.
	Reason   string    `json:"reason,omitempty"`
	Run      string    `json:"run"`
	Campaign string    `json:"campaign"`
	Started  time.Time `json:"started"`
	// Baseline is the run that was pinned. Pinned says that this is the one, and that nothing was judged.
	Baseline string `json:"baseline"`
	Pinned   bool   `json:"pinned"`
	// Requests counts the run's, and those sent to judge what it found.
	Requests int `json:"requests"`
	// Cases have regressions first, then those that are inconclusive.
	Cases    []Case   `json:"cases"`
	Warnings []string `json:"warnings"`
}

// Unfinished returns the verdict of a gate that ended before it had one.
func Unfinished(reason string) *Gate {
	return &Gate{Format: Format, Verdict: Inconclusive, Reason: reason, Cases: []Case{}, Warnings: []string{}}
}

// StandIn returns an empty, inconclusive run for a gate that ended before it had one.
func (g *Gate) StandIn() *Run {
	return &Run{
		Format: Format, Summary: Summary{ID: g.Run, Campaign: g.Campaign, Status: Inconclusive, Started: g.Started}, Reason: g.Reason,
		Ranking: []Ranked{}, Findings: []Finding{}, Unconfirmed: []Note{}, Notes: []Note{},
		Coverage: []Coverage{}, Off: []Off{}, Warnings: []string{},
	}
}

// Case is the verdict on one finding, or on one endpoint.
type Case struct {
	// Finding is the finding's id. An endpoint has one too, by which it can be accepted.
	Finding string `json:"finding"`
	Verdict string `json:"verdict"`
	Reason  string `json:"reason"`
	State   string `json:"state"`
	// Kind is the finding's, or WholeEndpoint.
	Kind     string         `json:"kind"`
	Endpoint string         `json:"endpoint"`
	Method   *traces.Method `json:"method,omitempty"`
	// Before and After are a low quantile of the request's milliseconds, and 0 if it was not measured.
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	// Expected is what Before would be tonight, going by the other requests.
	Expected float64 `json:"expected,omitempty"`
	// WorkBefore and WorkAfter are its calls and loop iterations, where they are counted.
	WorkBefore int64 `json:"work_before,omitempty"`
	WorkAfter  int64 `json:"work_after,omitempty"`
	// Level is what accepting the case would pin. It is stored, but is not part of the JSON.
	Level []byte `json:"-"`
}

// Acceptance marks a finding as known.
type Acceptance struct {
	Finding  string    `json:"finding"`
	Campaign string    `json:"campaign"`
	Why      string    `json:"why"`
	Accepted time.Time `json:"accepted"`
	// Level is the case as it was accepted. It is stored, but is not part of the JSON.
	Level []byte `json:"-"`
}
