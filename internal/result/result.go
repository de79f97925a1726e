// Package result holds runs and findings, and their JSON. It is data only:
// the engine computes it, the store keeps it, and reports render it.
package result

import (
	"crypto/sha256"
	"encoding/hex"
	"math"
	"strings"
	"time"

	"github.com/gaprof/gaprof/traces"
)

// Format is the version of the JSON.
const Format = 1

// The states of a run.
const (
	Running      = "running"
	Done         = "done"
	Interrupted  = "interrupted"
	Inconclusive = "inconclusive"
)

// Summary is what a list shows of a run.
type Summary struct {
	ID       string `json:"run"`
	Campaign string `json:"campaign"`
	Strategy string `json:"strategy"`
	Seed     int64  `json:"seed"`
	Status   string `json:"status"`
	// Started is in UTC.
	Started  time.Time `json:"started"`
	Requests Requests  `json:"requests"`
}

// Listed is a run in a list.
type Listed struct {
	Summary
	Findings int `json:"findings"`
}

// Requests counts all that went to the target, and the useful responses to the workload's.
type Requests struct {
	Sent   int `json:"sent"`
	Useful int `json:"useful"`
}

// Run is one search of a campaign. Its lists are never null.
type Run struct {
	Format int `json:"format"`
	Summary
	// Reason says why a run is inconclusive.
	Reason string `json:"reason,omitempty"`
	Target string `json:"target"`
	// Against is the earlier build that the run's findings are slower than, if it had one.
	Against string `json:"against,omitempty"`
	Traced  bool   `json:"traced"`
	// Source is nil for a black box.
	Source      *Source `json:"source,omitempty"`
	Seconds     float64 `json:"seconds"`
	Generations int     `json:"generations"`
	// Machine is the state of the machine during the run, if the app ran on gaprof's.
	Machine *Machine `json:"machine,omitempty"`
	// Threshold is the least gap between a finding and its twin.
	Threshold Threshold `json:"threshold"`
	// SlowestMS is the longest time of any one request, luck included.
	SlowestMS float64 `json:"slowest_ms"`
	// Methods counts those of the app that the requests reached.
	Methods  int      `json:"methods_reached"`
	Clusters Clusters `json:"clusters"`
	Ranking  []Ranked `json:"ranking"`
	// Components are slowest first, and History oldest first.
	Components  []Component  `json:"components,omitempty"`
	History     []Generation `json:"history,omitempty"`
	Profile     *Profile     `json:"profile,omitempty"`
	Lag         *Lag         `json:"lag,omitempty"`
	Findings    []Finding    `json:"findings"`
	Unconfirmed []Note       `json:"unconfirmed"`
	Notes       []Note       `json:"notes"`
	// Slowest has the slowest request of each of the slowest endpoints that was slow again when resent, slowest first.
	Slowest  []Slowest  `json:"slowest"`
	Coverage []Coverage `json:"coverage"`
	// Off lists the campaign's endpoints that were not to be sent.
	Off      []Off    `json:"off"`
	Warnings []string `json:"warnings"`
	// Login is a shell line that sets the variables and cookies of the findings' curl lines.
	Login string `json:"login,omitempty"`
	// Explanations has the latest of each finding that has one, by its id. It is stored apart, and is not part of the JSON.
	Explanations map[string]*Explanation `json:"-"`
}

// Threshold is the campaign's.
type Threshold struct {
	MS    float64 `json:"ms"`
	Ratio float64 `json:"ratio"`
}

// Ranked is a method in the ranking.
type Ranked struct {
	Rank   int            `json:"rank"`
	Score  float64        `json:"score"`
	Method *traces.Method `json:"method"`
	// Group is shared by the methods of one independent component.
	Group int `json:"group,omitempty"`
}

// Coverage is what one endpoint was sent.
type Coverage struct {
	Endpoint  string  `json:"endpoint"`
	Sent      int     `json:"sent"`
	Useful    int     `json:"useful"`
	SlowestMS float64 `json:"slowest_ms"`
	// Statuses counts the responses by status, with 0 for none.
	Statuses map[int]int `json:"statuses"`
	// Untried lists the choices and the ends of ranges that were never sent.
	Untried []string `json:"untried,omitempty"`
	// NotTested says why the run can claim nothing about the endpoint. It is empty if it was tested.
	NotTested string `json:"not_tested,omitempty"`
	// Why is set if the endpoint only failed, or lacked a saved value. It is one line, with the app's own message, masked.
	Why string `json:"why,omitempty"`
}

// The reasons why an endpoint was not tested.
const (
	NeverSent = "never-sent"
	// SentOnce is an endpoint with parameters, of which no two inputs could be compared.
	SentOnce    = "sent-once"
	Denied      = "access-denied"
	RateLimited = "rate-limited"
	// Writes is a read that was switched off when it was seen to change data.
	Writes = "writes"
)

// Untested returns NotTested, also for a run from before that was recorded.
func (c Coverage) Untested() string {
	if c.NotTested == "" && c.Sent == 0 {
		return NeverSent
	}
	return c.NotTested
}

// Off is an endpoint that was not to be sent.
type Off struct {
	Endpoint string `json:"endpoint"`
	Reason   string `json:"reason"`
}

// The verdicts of a replay.
const (
	StillSlow = "slow"
	Improved  = "improved"
	Fixed     = "fixed"
)

// Replay is a finding measured again.
type Replay struct {
	Format  int     `json:"format"`
	Verdict string  `json:"verdict"`
	Finding Finding `json:"finding"`
	Slow    Side    `json:"slow"`
	Fast    Side    `json:"fast"`
	P       float64 `json:"p"`
	// Worst is there if the finding's worst request is another than its slow one.
	Worst *Side `json:"worst,omitempty"`
	// Machine is its state during the replay. The finding has that of the run.
	Machine *Machine `json:"machine,omitempty"`
}

// Identity makes a finding's id from what it is, so that other runs give it the same one. Lines are no part of it.
func Identity(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:3])
}

// MS is a duration in milliseconds, to a hundredth.
func MS(d time.Duration) float64 { return Round(float64(d) / float64(time.Millisecond)) }

// Round keeps two decimals.
func Round(x float64) float64 { return math.Round(100*x) / 100 }
