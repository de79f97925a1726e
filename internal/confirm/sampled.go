package confirm

import (
	"context"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/profile"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	// leastWindow gives a hundred samples or more, at any sampler's rate.
	leastWindow = 600 * time.Millisecond
	// maxRepeats bounds the requests of one window.
	maxRepeats = 60
	// A JIT is warmed in rounds of warmRound requests, for at most maxWarming of them.
	warmRound, maxWarming = 5, 60
)

// Sampling is how findings get a method where the source only takes samples. Those
// are too rough to prove anything, so latency makes the finding, as for a black box.
type Sampling struct {
	// Profile is that of measure.Lab.
	Profile func(ctx context.Context, seq workload.Sequence, from int) (*traces.Trace, error)
	// Window is the least time that it must watch.
	Window time.Duration
	// surveyed says that the table has seen each endpoint.
	surveyed bool
}

// sighting is what samples say of a slow sequence and its twin. Any part may be missing.
type sighting struct {
	mining.Cause
	slow, fast *traces.Trace
}

// repeats returns how often a request of this latency must be sent to fill a window, as far as the budget allows.
func (p *Prover) repeats(latency time.Duration) int {
	requests, _ := p.Lab.Left()
	return max(1, min(int(max(p.Sampling.Window, leastWindow)/max(latency, 1)), maxRepeats, requests/8))
}

// watch profiles the last request of a sequence, sent so many times over.
func (t *trial) watch(seq workload.Sequence, repeats int) *traces.Trace {
	return t.watchFrom(slices.Concat(earlier(seq), slices.Repeat(seq[len(seq)-1:], repeats)), len(seq)-1)
}

func (t *trial) watchFrom(seq workload.Sequence, from int) (trace *traces.Trace) {
	if t.resets && t.err == nil {
		t.err = t.lab.Reset(t.ctx)
	}
	if t.err == nil {
		trace, t.err = t.Sampling.Profile(t.ctx, seq, from)
	}
	if trace != nil {
		t.table.Survey(trace)
	}
	return trace
}

// survey profiles the dearest read of each endpoint, once, if the source did not watch the search.
// Otherwise a helper would be blamed for the first finding that goes through it.
func (t *trial) survey() {
	if t.Sampling.surveyed || t.Sampling.Window == 0 {
		return
	}
	t.Sampling.surveyed = true
	requests, left := t.Lab.Left()
	var seq workload.Sequence
	var total time.Duration
	for endpoint := range t.Workload {
		var dearest workload.Sequence
		var most time.Duration
		for _, row := range t.table.Rows(endpoint) {
			if row.Outcome != traces.Useful || row.Time <= most || row.Time > left/10/time.Duration(len(t.Workload)) {
				continue
			}
			if chain := t.Workload.Chain(row.Prefix); !slices.ContainsFunc(chain, func(r workload.Request) bool { return t.Workload[r.Endpoint].Write }) {
				dearest, most = chain, row.Time
			}
		}
		seq, total = append(seq, dearest...), total+most
	}
	if len(seq) > 0 && len(seq) <= requests/8 {
		// A short request falls between two samples, so they are repeated to fill the window.
		t.watchFrom(slices.Repeat(seq, min(t.repeats(total), requests/8/len(seq))), 0)
	}
}

// sight profiles the slow sequence and a twin. Both windows have as many requests, so that what else the process does cancels out.
func (t *trial) sight(twin sample) sighting {
	t.survey()
	repeats := t.repeats(t.slow.Time)
	return t.compare(t.watch(t.slow.seq, repeats), t.watch(twin.seq, repeats), t.slow.Time-twin.Time)
}

// sightAlone profiles a slow sequence that has no twin, if the source takes samples.
func (t *trial) sightAlone() {
	if t.Sampling != nil {
		t.survey()
		t.seen = t.compare(t.watch(t.slow.seq, t.repeats(t.slow.Time)), new(traces.Stacks).Trace(), t.slow.Time)
	}
}

// compare names a method if it accounts for a fair part of the gap in latency. A
// busy machine stretches latency severalfold, but not a profile of CPU time.
func (t *trial) compare(slow, fast *traces.Trace, gap time.Duration) sighting {
	if slow == nil || fast == nil {
		return sighting{}
	}
	return sighting{t.table.Blame(t.file.Suspect, traces.Evidence{Profile: slow}, traces.Evidence{Profile: fast}).Covering(gap), slow, fast}
}

// rank gives the ranking the profiles of a proved finding.
func (t *trial) rank(seen sighting, f result.Finding) {
	if seen.Method == nil {
		return
	}
	t.table.CreditProfile(f.Recipe.Slow, seen.slow, seen.Method)
	t.table.CreditProfile(f.Recipe.Fast, seen.fast, seen.Method)
}

// warm repeats the slow sequence until a round of it is no quicker than the last, and goes on from what it then costs.
func (t *trial) warm() {
	requests, left := t.Lab.Left()
	for sent, spent := 0, time.Duration(0); sent < min(maxWarming, requests/10/len(t.slow.seq)) && spent < left/10 && !t.isDear(); sent += warmRound {
		before := t.slow.cost
		for range warmRound {
			s := t.measure(t.slow.seq)
			if spent += s.Time; s.Outcome == t.slow.Outcome && s.cost < t.slow.cost {
				t.slow = s
			}
		}
		if 10*t.slow.cost > 9*before {
			return
		}
	}
}

// Dearest profiles the dearest request that was useful and stays slow when sent again. It returns nil if the source saw nothing of it.
func (p *Prover) Dearest(ctx context.Context) (*result.Profile, error) {
	t := &trial{Prover: p, bench: bench{ctx: ctx, lab: p.Lab}}
	var dearest sample
	for _, row := range p.dearestRows() {
		if dearest.Time >= row.Time {
			break
		}
		if s := t.send(p.Workload.Chain(row.Prefix)); s.Time > dearest.Time {
			dearest = s
		}
	}
	if dearest.seq == nil {
		return nil, t.err
	}
	trace := t.watch(dearest.seq, p.repeats(dearest.Time))
	if trace == nil || len(trace.Nodes) == 1 {
		return nil, t.err
	}
	return &result.Profile{
		Endpoint: p.Workload[dearest.seq[len(dearest.seq)-1].Endpoint].Name, Requests: requests(dearest),
		MS: result.MS(dearest.Time), Tree: profile.Tree(trace, nil), Methods: profile.Methods(trace),
	}, nil
}

// dearestRows returns the few useful requests that took longest in the search, and that the time left allows to send again.
func (p *Prover) dearestRows() (rows []*mining.Row) {
	const tried = 5
	_, left := p.Lab.Left()
	for endpoint := range p.Workload {
		for _, row := range p.table.Rows(endpoint) {
			if row.Outcome == traces.Useful && row.Time < left/(4*tried) {
				rows = append(rows, row)
			}
		}
	}
	slices.SortStableFunc(rows, func(a, b *mining.Row) int { return int(b.Time - a.Time) })
	return rows[:min(len(rows), tried)]
}
