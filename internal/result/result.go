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
	"github.com/gaprof/gaprof/workload"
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

// Requests counts all that went to the target, and the useful answers to the workload's.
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
	// Threshold is the least gap between a finding and its twin.
	Threshold Threshold `json:"threshold"`
	// SlowestMS is the longest time of any one request, luck included.
	SlowestMS float64 `json:"slowest_ms"`
	// Methods counts those of the app that the requests reached.
	Methods  int      `json:"methods_reached"`
	Clusters Clusters `json:"clusters"`
	Ranking  []Ranked `json:"ranking"`
	// Components are dearest first, and History oldest first.
	Components  []Component  `json:"components,omitempty"`
	History     []Generation `json:"history,omitempty"`
	Profile     *Profile     `json:"profile,omitempty"`
	Lag         *Lag         `json:"lag,omitempty"`
	Findings    []Finding    `json:"findings"`
	Unconfirmed []Note       `json:"unconfirmed"`
	Notes       []Note       `json:"notes"`
	Coverage    []Coverage   `json:"coverage"`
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

// The kinds of finding.
const (
	Cliff          = "cliff"
	Superlinear    = "superlinear"
	RepeatedCalls  = "repeated-calls"
	HiddenWork     = "hidden-work"
	Amplified      = "amplified"
	StateDependent = "state-dependent"
	ColdCache      = "cold-cache"
	Wait           = "wait"
	Contention     = "contention"
	Timeout        = "timeout"
	Regression     = "regression"
)

// Finding is one confirmed cause.
type Finding struct {
	ID       string `json:"id"`
	Rank     int    `json:"rank"`
	Kind     string `json:"kind"`
	Endpoint string `json:"endpoint"`
	// Method is nil for a black box.
	Method     *traces.Method   `json:"method,omitempty"`
	Path       []*traces.Method `json:"path"`
	Parameters []string         `json:"parameters"`
	Slow       Side             `json:"slow"`
	Fast       Side             `json:"fast"`
	// Difference says how the twin differs, such as "with limit=9".
	Difference string `json:"difference"`
	// P is the one-sided Mann-Whitney p of the samples.
	P      float64     `json:"p"`
	SQL    []Statement `json:"sql"`
	Growth *Growth     `json:"growth,omitempty"`
	// Tree is the call tree of a typical slow request beside its twin's. A black box has none.
	Tree []Frame `json:"tree,omitempty"`
	// Curl is a shell line that sends the slow sequence.
	Curl string `json:"curl"`
	// FoundAt is how many requests the run had sent when the finding was proved.
	FoundAt int `json:"found_at"`
	// Recipe is stored, but is not part of the JSON.
	Recipe Recipe `json:"-"`
}

// Recipe is what it takes to measure a finding again, given its run's campaign.
type Recipe struct {
	Slow workload.Sequence `json:"slow"`
	Fast workload.Sequence `json:"fast"`
	// Reset says that the app is reset before each measurement.
	Reset bool `json:"reset,omitempty"`
	// Useful says that the slow request got a useful answer.
	Useful bool `json:"useful,omitempty"`
	// Key is the parameter that the twin changes, and Choice its slow value if it is a plain choice.
	Key    string `json:"key,omitempty"`
	Choice string `json:"choice,omitempty"`
	// InSQL says that the time went to the finding's statements.
	InSQL bool `json:"in_sql,omitempty"`
	// Against is the address of the earlier build, in a regression.
	Against string `json:"against,omitempty"`
	// Beside has the sequences that other users send at the same time as Slow, in a finding of contention.
	Beside []workload.Sequence `json:"beside,omitempty"`
}

// Side is the slow sequence of a finding, or its twin. Times are those of the last request.
type Side struct {
	Requests []Request `json:"requests"`
	MedianMS float64   `json:"median_ms"`
	N        int       `json:"n"`
	// SamplesMS are the latencies, in the order measured.
	SamplesMS []float64 `json:"samples_ms"`
	// MethodMS is the median time in the finding's method and its callees.
	MethodMS float64 `json:"method_ms,omitempty"`
	// Work is the calls and loop iterations of the method and its callees, where they are counted.
	Work   int64 `json:"work,omitempty"`
	Status int   `json:"status"`
	Bytes  int64 `json:"bytes"`
}

// Request is a request as it was sent, with each secret as ${NAME}.
type Request struct {
	Method string `json:"method"`
	// URL is the path and query, relative to the target.
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers,omitempty"`
	Body    string            `json:"body,omitempty"`
}

// Statement is SQL without its values, as one slow request ran it.
type Statement struct {
	Statement string  `json:"statement"`
	Calls     int64   `json:"calls"`
	MS        float64 `json:"ms"`
}

// Growth is how a finding's time follows a size.
type Growth struct {
	// Parameter is the size, or "repeats of" a write.
	Parameter string `json:"parameter"`
	// Law is "cliff", or one of stats.Growth.
	Law string `json:"law"`
	// Exponent and its 95% Interval are those of a power law.
	Exponent float64   `json:"exponent,omitempty"`
	Interval []float64 `json:"interval,omitempty"`
	// Threshold is a cliff's first slow value.
	Threshold string  `json:"threshold,omitempty"`
	Points    []Point `json:"points"`
}

// Point is the method's time at one size.
type Point struct {
	Size float64 `json:"size"`
	MS   float64 `json:"ms"`
}

// The kinds of note.
const (
	AlwaysSlow   = "always-slow"
	Proportional = "proportional"
	Uncontrolled = "uncontrolled"
	Drift        = "drift"
	NoTwin       = "no-twin"
	// Unproved is the kind of every unconfirmed candidate.
	Unproved = "unproved"
)

// Note is something slow that is no finding, or not yet.
type Note struct {
	Kind     string         `json:"kind"`
	Endpoint string         `json:"endpoint"`
	Method   *traces.Method `json:"method,omitempty"`
	MS       float64        `json:"ms"`
	Text     string         `json:"text"`
	// Values are those of an unconfirmed candidate's request.
	Values []string `json:"values,omitempty"`
}

// Coverage is what one endpoint was sent.
type Coverage struct {
	Endpoint  string  `json:"endpoint"`
	Sent      int     `json:"sent"`
	Useful    int     `json:"useful"`
	SlowestMS float64 `json:"slowest_ms"`
	// Statuses counts the answers by status, with 0 for none.
	Statuses map[int]int `json:"statuses"`
	// Untried lists the choices and the ends of ranges that were never sent.
	Untried []string `json:"untried,omitempty"`
}

// Off is an endpoint that was not to be sent.
type Off struct {
	Endpoint string `json:"endpoint"`
	Reason   string `json:"reason"`
}

// The verdicts of a replay.
const (
	StillSlow = "slow"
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
