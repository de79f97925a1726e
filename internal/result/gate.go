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
	// Known cases are no slower than in the baseline, or could not be judged.
	Known = "known"
	// Worse cases are slower than when they were pinned or accepted.
	Worse = "worse"
	// Accepted cases are no slower than when they were accepted.
	Accepted = "accepted"
)

// The kinds of case that are neither a finding nor a note.
const (
	// WholeEndpoint is an endpoint's ordinary requests.
	WholeEndpoint = "endpoint"
	// SomeInputs is requests to an endpoint that are slower than the baseline's, where no finding accounts for that.
	SomeInputs = "inputs"
	// Stalls is requests to an endpoint that are slow only now and then, or only the first time.
	Stalls = "stalls"
	// Errors is requests to an endpoint that fail, or come back empty, where the baseline's did not.
	Errors = "errors"
)

// Gate is one gate run's verdict against a baseline. Its lists are never null.
type Gate struct {
	Format  int    `json:"format"`
	Verdict string `json:"verdict"`
	// Reason says why the gate run as a whole is inconclusive, if it is.
	Reason   string    `json:"reason,omitempty"`
	Run      string    `json:"run"`
	Campaign string    `json:"campaign"`
	Started  time.Time `json:"started"`
	// Baseline is the run that was pinned. Pinned says that this is the one, and that nothing was judged.
	Baseline string `json:"baseline"`
	Pinned   bool   `json:"pinned"`
	// File is the baseline's, if it is not kept in the database.
	File string `json:"baseline_file,omitempty"`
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
	// Kind is that of the finding or the note, or one of those above.
	Kind     string         `json:"kind"`
	Endpoint string         `json:"endpoint"`
	Method   *traces.Method `json:"method,omitempty"`
	// Before and After are a low quantile of the request's milliseconds, and 0 if it was not measured.
	Before float64 `json:"before"`
	After  float64 `json:"after"`
	// Expected is what Before would be in this gate run, going by the evidence about the machine and the size of the response.
	Expected float64 `json:"expected,omitempty"`
	// Limit is the time from which the case does not pass.
	Limit float64 `json:"limit,omitempty"`
	// WorkBefore and WorkAfter are its calls and loop iterations, where they are counted.
	WorkBefore int64 `json:"work_before,omitempty"`
	WorkAfter  int64 `json:"work_after,omitempty"`
	// Resolution says that it has been accepted or fixed since this gate. It is read from the store, for pages.
	Resolution *Resolution `json:"-"`
	// Level is what accepting the case would pin. It is stored, but is not part of the JSON.
	Level []byte `json:"-"`
}

// Acceptance marks a finding as known.
type Acceptance struct {
	Finding  string    `json:"finding"`
	Campaign string    `json:"campaign"`
	Why      string    `json:"why"`
	Accepted time.Time `json:"accepted"`
	// Run is the one whose cost was accepted, and MS that cost. Like the fields below, they are given only in reply to accepting.
	Run string  `json:"run,omitempty"`
	MS  float64 `json:"ms,omitempty"`
	// Withdrawn says that the acceptance has been taken back.
	Withdrawn bool `json:"withdrawn,omitempty"`
	// Note says what else must be done for the gate to see the change.
	Note string `json:"note,omitempty"`
	// Level is the case as it was accepted. It is stored, but is not part of the JSON.
	Level []byte `json:"-"`
}
