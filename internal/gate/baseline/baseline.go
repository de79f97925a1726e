// Package baseline is what a gate compares an app with: requests, written so
// that they outlive edits of the campaign, and what each of them cost.
package baseline

import (
	"cmp"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/gate/judging"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/stats"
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
	// YardstickMS is the one calibration that the first release made for all costs. It is 0 where each cost has its own.
	YardstickMS float64 `json:"yardstick_ms"`
	// Endpoints are all that were sent.
	Endpoints []string `json:"endpoints"`
	// Added has the endpoints and values that the searches added to the campaign. A gate adds them again, if the campaign still takes them.
	Added []workload.Addition `json:"added,omitempty"`
	Cases []Case              `json:"cases"`
	// Tried has requests of the searches, most of them measured once. They say what any other request should cost.
	Tried Tried `json:"tried"`
}

// Case is a finding, a note, the ordinary requests of an endpoint, or something else that was accepted.
type Case struct {
	ID       string `json:"id"`
	Kind     string `json:"kind"`
	Endpoint string `json:"endpoint"`
	// Accepted is the reason that the case was accepted for, if it was.
	Accepted string `json:"accepted,omitempty"`
	// AcceptedAt is set if the costs are those that were accepted. Previous is then the case as it was pinned, if it was.
	AcceptedAt time.Time `json:"accepted_at,omitzero"`
	Previous   *Case     `json:"previous,omitempty"`
	// FixedIn is the run of the baseline in which the finding was seen to be fixed. The costs are then those after the fix.
	FixedIn string `json:"fixed_in,omitempty"`
	// DriftMS is set if the endpoint grew slower during the pin, as writes piled up. It is what its
	// ordinary requests took at the end. The costs of the endpoint's own case are those of the start.
	DriftMS float64 `json:"drift_ms,omitempty"`
	// Cause is nil unless it is a finding or a note.
	Cause *Cause `json:"cause,omitempty"`
	// Added is what the run of a case that is being accepted had learnt. Accept moves it to the baseline.
	Added []workload.Addition `json:"added,omitempty"`
	// Probes are, for a finding, its slow sequence, its twin, and its worst sequence if that is far slower. A note has only the first.
	Probes []Probe `json:"probes"`
}

// The places of a finding's probes.
const (
	Slow = iota
	Twin
	Worst
)

// IsAllowance reports whether a case only records what was accepted of an endpoint's other requests. It is not sent again.
func (c Case) IsAllowance() bool {
	return c.Kind == result.SomeInputs || c.Kind == result.Stalls || c.Kind == result.Errors
}

// Cause is the part of a finding that does not change from one measurement to the next.
type Cause struct {
	Method     *traces.Method     `json:"method,omitempty"`
	Path       []*traces.Method   `json:"path,omitempty"`
	Parameters []string           `json:"parameters,omitempty"`
	Difference string             `json:"difference"`
	SQL        []result.Statement `json:"sql,omitempty"`
	Growth     *result.Growth     `json:"growth,omitempty"`
	Text       *result.Text       `json:"text,omitempty"`
	Hotspot    *traces.Method     `json:"hotspot,omitempty"`
	Site       *result.Site       `json:"site,omitempty"`
	Advice     string             `json:"advice,omitempty"`
	Key        string             `json:"key,omitempty"`
	Choice     string             `json:"choice,omitempty"`
	InSQL      bool               `json:"in_sql,omitempty"`
	Reset      bool               `json:"reset,omitempty"`
	// ByMedian says that the costs are those of a cold cache or of contention. The first release pinned those of plain repeats.
	ByMedian bool `json:"by_median,omitempty"`
	// Beside is what other users send in a finding of contention.
	Beside []Recipe `json:"beside,omitempty"`
}

// Probe is a sequence, and how its last request usually ended.
type Probe struct {
	Requests Recipe         `json:"requests"`
	Outcome  traces.Outcome `json:"outcome"`
	Status   int            `json:"status"`
	Content  traces.Content `json:"content,omitempty"`
	// Errors counts the samples on which the app broke down.
	Errors int          `json:"errors,omitempty"`
	Cost   judging.Cost `json:"cost"`
}

// Endpoint names that of the probe's last request.
func (p Probe) Endpoint() string { return p.Requests[len(p.Requests)-1].Endpoint }

// Response is what the probe usually got.
func (p Probe) Response() judging.Response {
	return judging.Response{Outcome: p.Outcome, Status: p.Status, Content: p.Content, Bytes: p.Cost.Bytes}
}

// CaseOf returns the case of a run's finding or note, with the latencies that the run reported as its costs.
// They are taken at face value, since whoever accepts a finding accepts those figures. A pin measures them again.
func CaseOf(f result.Finding, run *result.Run, w workload.Workload) Case {
	c := Case{ID: f.ID, Kind: f.Kind, Endpoint: f.Endpoint, Cause: &Cause{
		Method: f.Method, Path: f.Path, Parameters: f.Parameters, Difference: f.Difference, SQL: f.SQL, Growth: f.Growth, Text: f.Text,
		Hotspot: f.Hotspot, Site: f.Site, Advice: f.Advice,
		Key: f.Recipe.Key, Choice: f.Recipe.Choice, InSQL: f.Recipe.InSQL, Reset: f.Recipe.Reset, ByMedian: judging.GoesByMedian(f.Kind),
	}}
	add := func(seq workload.Sequence, side result.Side, cost judging.Cost) {
		r := judging.ResponseOf(side, f.Recipe.Useful)
		c.Probes = append(c.Probes, Probe{Requests: Write(w, seq), Outcome: r.Outcome, Status: r.Status, Content: r.Content, Cost: cost.AtSharing(judging.Calmest(run.Machine))})
	}
	costs := judging.CostsOf(f.Kind, f.Slow, f.Fast, f.Worst, cmp.Or(f.Machine, run.Machine))
	f.Slow.TimedOut = f.Slow.TimedOut || f.Kind == result.Timeout
	add(f.Recipe.Slow, f.Slow, costs.Slow)
	if f.HasTwin() {
		add(f.Recipe.Fast, f.Fast, costs.Twin)
	}
	// A worst request that costs about what the slow one does would only be measured twice.
	isFarWorse := len(f.Recipe.Worst) > 0 && costs.Worst.LowMS >= 2*costs.Slow.LowMS
	if f.HasTwin() && isFarWorse && !f.Worst.TimedOut {
		add(f.Recipe.Worst, *f.Worst, costs.Worst)
	}
	for _, seq := range f.Recipe.Beside {
		c.Cause.Beside = append(c.Cause.Beside, Write(w, seq))
	}
	return c
}

// Finding returns the finding of a case that has a Cause, with its sequences in the present workload and no measurements.
func (c Case) Finding(slow, twin workload.Sequence) result.Finding {
	cause := c.Cause
	return result.Finding{
		ID: c.ID, Kind: c.Kind, Endpoint: c.Endpoint, Method: cause.Method, Difference: cause.Difference, Growth: cause.Growth, Text: cause.Text,
		Hotspot: cause.Hotspot, Site: cause.Site, Advice: cause.Advice,
		Path: append([]*traces.Method{}, cause.Path...), Parameters: append([]string{}, cause.Parameters...), SQL: append([]result.Statement{}, cause.SQL...),
		Recipe: result.Recipe{
			Slow: slow, Fast: twin, Reset: cause.Reset, Useful: c.Probes[Slow].Outcome == traces.Useful,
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

// Accept puts a case in at the cost that was accepted, and keeps what Withdraw needs.
func (b *Baseline) Accept(c Case, why string, at time.Time) {
	for _, a := range c.Added {
		if !slices.Contains(b.Added, a) {
			b.Added = append(b.Added, a)
		}
	}
	c.Accepted, c.AcceptedAt, c.Previous, c.Added = why, at, nil, nil
	if i := b.Index(c.ID); i >= 0 {
		old := b.Cases[i]
		c.Previous = old.Previous
		if old.AcceptedAt.IsZero() {
			c.Previous = &old
		}
	}
	b.Put(c)
}

// Withdraw takes an acceptance back, and reports whether there was one. The case gets its
// pinned cost again. If it has been pinned since it was accepted, only the reason goes.
func (b *Baseline) Withdraw(id string) bool {
	i := b.Index(id)
	if i < 0 || b.Cases[i].Accepted == "" {
		return false
	}
	switch c := b.Cases[i]; {
	case c.Previous != nil:
		b.Cases[i] = *c.Previous
	case !c.AcceptedAt.IsZero() || c.IsAllowance():
		b.Cases = slices.Delete(b.Cases, i, i+1)
		return true
	}
	b.Cases[i].Accepted = ""
	return true
}

// Calm is the sharing of the cores beside the typical case when it was pinned, or 0 if that is not known.
func (b *Baseline) Calm() float64 {
	var all []float64
	for _, c := range b.Cases {
		if sharing := c.Probes[0].Cost.Sharing; sharing.IsKnown() {
			all = append(all, sharing.Least)
		}
	}
	if all == nil {
		return 0
	}
	return stats.Median(all)
}

// SpreadYardstick gives each cost of the first release the baseline's one calibration.
func (b *Baseline) SpreadYardstick() {
	if b.YardstickMS <= 0 {
		return
	}
	machine := &result.Machine{LowMS: b.YardstickMS, MedianMS: b.YardstickMS}
	spread := func(probes []Probe) {
		for i := range probes {
			probes[i].Cost.Machine = cmp.Or(probes[i].Cost.Machine, machine)
		}
	}
	spread(b.Tried)
	for _, c := range b.Cases {
		spread(c.Probes)
	}
}
