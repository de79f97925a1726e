// Package baseline is what a gate compares a night with: requests, written so
// that they outlive edits of the campaign, and what each of them cost.
package baseline

import (
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/gate/judging"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// Baseline is one campaign as it was pinned, with what has been accepted since.
type Baseline struct {
	Format   int       `json:"format"`
	Campaign string    `json:"campaign"`
	Run      string    `json:"run"`
	Pinned   time.Time `json:"pinned"`
	// Traces is the kind of trace source, and empty for a black box.
	Traces string `json:"traces"`
	// YardstickMS is how long gaprof's own machine took for a fixed sum.
	YardstickMS float64 `json:"yardstick_ms"`
	// Endpoints are all that the campaign had.
	Endpoints []string `json:"endpoints"`
	Cases     []Case   `json:"cases"`
	// Tried has requests of the searches, each measured once. They tell a new cause from one that the searches missed.
	Tried Tried `json:"tried"`
}

// Case is a finding, or the ordinary requests of an endpoint.
type Case struct {
	ID       string `json:"id"`
	Kind     string `json:"kind"`
	Endpoint string `json:"endpoint"`
	// Accepted is the reason that the case was accepted for, if it was.
	Accepted string `json:"accepted,omitempty"`
	// Cause is nil for an endpoint.
	Cause *Cause `json:"cause,omitempty"`
	// Probes are, for a finding, its slow sequence and its twin.
	Probes []Probe `json:"probes"`
}

// Cause is the part of a finding that does not change from one measurement to the next.
type Cause struct {
	Method     *traces.Method     `json:"method,omitempty"`
	Path       []*traces.Method   `json:"path,omitempty"`
	Parameters []string           `json:"parameters,omitempty"`
	Difference string             `json:"difference"`
	SQL        []result.Statement `json:"sql,omitempty"`
	Growth     *result.Growth     `json:"growth,omitempty"`
	Key        string             `json:"key,omitempty"`
	Choice     string             `json:"choice,omitempty"`
	InSQL      bool               `json:"in_sql,omitempty"`
	Reset      bool               `json:"reset,omitempty"`
}

// Probe is a sequence, and how its last request ended.
type Probe struct {
	Requests Recipe         `json:"requests"`
	Outcome  traces.Outcome `json:"outcome"`
	Status   int            `json:"status"`
	Cost     judging.Cost   `json:"cost"`
}

// Endpoint names that of the probe's last request.
func (p Probe) Endpoint() string { return p.Requests[len(p.Requests)-1].Endpoint }

// CaseOf returns the case of a finding in a workload, with the latencies that proved it as its cost.
func CaseOf(f result.Finding, w workload.Workload) Case {
	probe := func(seq workload.Sequence, side result.Side, outcome traces.Outcome) Probe {
		cost := judging.Cost{N: side.N, LowMS: slices.Min(append([]float64{side.MedianMS}, side.SamplesMS...)), MedianMS: side.MedianMS}
		if side.Status >= 400 {
			outcome = traces.Failed
		}
		return Probe{Requests: Write(w, seq), Outcome: outcome, Status: side.Status, Cost: cost}
	}
	outcome := traces.Empty
	if f.Recipe.Useful {
		outcome = traces.Useful
	}
	slow, twin := probe(f.Recipe.Slow, f.Slow, outcome), probe(f.Recipe.Fast, f.Fast, outcome)
	if f.Kind == result.Timeout {
		slow.Outcome = traces.TimedOut
	}
	return Case{ID: f.ID, Kind: f.Kind, Endpoint: f.Endpoint, Probes: []Probe{slow, twin}, Cause: &Cause{
		Method: f.Method, Path: f.Path, Parameters: f.Parameters, Difference: f.Difference, SQL: f.SQL, Growth: f.Growth,
		Key: f.Recipe.Key, Choice: f.Recipe.Choice, InSQL: f.Recipe.InSQL, Reset: f.Recipe.Reset,
	}}
}

// Finding returns the finding of a case that has a Cause, with its sequences in tonight's workload and no measurements.
func (c Case) Finding(slow, twin workload.Sequence) result.Finding {
	cause := c.Cause
	return result.Finding{
		ID: c.ID, Kind: c.Kind, Endpoint: c.Endpoint, Method: cause.Method, Difference: cause.Difference, Growth: cause.Growth,
		Path: append([]*traces.Method{}, cause.Path...), Parameters: append([]string{}, cause.Parameters...), SQL: append([]result.Statement{}, cause.SQL...),
		Recipe: result.Recipe{
			Slow: slow, Fast: twin, Reset: cause.Reset, Useful: c.Probes[0].Outcome == traces.Useful,
			Key: cause.Key, Choice: cause.Choice, InSQL: cause.InSQL,
		},
	}
}

// Index returns where the case with an id is, or -1.
func (b *Baseline) Index(id string) int {
	return slices.IndexFunc(b.Cases, func(c Case) bool { return c.ID == id })
}

// Put adds a case, in the place of one with its id.
func (b *Baseline) Put(c Case) {
	if i := b.Index(c.ID); i >= 0 {
		b.Cases[i] = c
	} else {
		b.Cases = append(b.Cases, c)
	}
}
