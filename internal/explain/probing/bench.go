// Package probing makes the experiments that predicates and loops share: slow and fast
// runs around a finding, with the agent's counters on in some of its methods.
package probing

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path"
	"time"

	"github.com/gaprof/gaprof/internal/agent/sites"
	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/explain/subject"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/source/agent"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	// twinTries is how often the twin is sent before it counts as slow. It may have met a stall.
	twinTries = 3
	// The finding is proved already, and counters slow both sides down. So less than its threshold shows that the two still differ.
	countedGapShare, countedRatio = 0.25, 1.5
)

// Run is one sending of a sequence. Its trace and counters are those of the last request.
type Run struct {
	traces.Evidence
	Counters agent.Counters
	hash     uint64
	// work is the calls and iterations under the finding's method.
	work float64
}

// Count returns the counters of a site, which are zero if the run did not reach its method.
func (r Run) Count(method string, site int) agent.Count {
	if sheet := r.Counters[method]; sheet != nil && site < len(sheet.Counts) {
		return sheet.Counts[site]
	}
	return agent.Count{}
}

// Bench sends sequences under one set of probes at a time.
type Bench struct {
	*subject.Subject
	// Runs are those under the present probes. The first is the finding's slow sequence, and the second its twin.
	Runs []Run
	// plain is the slow sequence's trace without probes.
	plain *traces.Trace
	// costs has the times in the finding's method that each sequence has taken.
	costs map[uint64]experiment.Times
	rng   *rand.Rand
}

// Open checks that a subject can be probed. The caller must close the bench.
func Open(ctx context.Context, s *subject.Subject) (*Bench, error) {
	if s.Agent == nil || s.Finding.Method == nil {
		return nil, errors.New("only the Go agent counts branches and loops; build the app with gaprof build, and name it under traces.agent")
	}
	b := &Bench{Subject: s, costs: map[uint64]experiment.Times{}, rng: rand.New(rand.NewPCG(s.Campaign.Workload.Hash(s.Finding.Recipe.Slow), 0))}
	run, err := b.Must(ctx, s.Finding.Recipe.Slow)
	b.plain = run.Trace
	return b, err
}

// Close switches the probes off. If that fails, they expire.
func (b *Bench) Close(ctx context.Context) { _ = b.Agent.Probe(ctx, agent.Probes{}) }

// Probe switches to the counters of other methods, and forgets the runs so far.
func (b *Bench) Probe(ctx context.Context, methods []string, values bool) error {
	b.Runs, b.costs = nil, map[uint64]experiment.Times{}
	// An analysis that is late still sends a few requests, each of which may time out.
	ttl := max(time.Until(b.Until), 0) + time.Minute
	if err := b.Agent.Probe(ctx, agent.Probes{Methods: methods, Values: values, TTL: ttl}); err != nil {
		return fmt.Errorf("%w; an app that an older gaprof built has no counters", err)
	}
	return nil
}

// Start probes methods, and sends the slow sequence and its twin. It fails if they no longer differ.
func (b *Bench) Start(ctx context.Context, methods []string) error {
	if err := b.Probe(ctx, methods, false); err != nil {
		return err
	}
	counted := mining.Threshold{Gap: time.Duration(countedGapShare * float64(b.Campaign.Threshold.Gap)), Ratio: countedRatio}
	for try := range twinTries {
		for _, seq := range []workload.Sequence{b.Finding.Recipe.Slow, b.Finding.Recipe.Fast}[min(try, 1):] {
			if _, err := b.Must(ctx, seq); err != nil {
				return err
			}
		}
		if slow, fast := b.least(b.Runs[0]), b.least(b.Runs[1]); counted.Separates(slow, fast) {
			return nil
		}
	}
	return errors.New("sent alone and again, the slow request is not clearly slower than its twin, so there are no slow runs to count")
}

// Must is Send for a sequence that has to yield a run.
func (b *Bench) Must(ctx context.Context, seq workload.Sequence) (Run, error) {
	run, err := b.Send(ctx, seq)
	if err == nil && run.Trace == nil {
		err = errors.New("the finding's request failed, or left no trace; " + b.Lab.About().Hint)
	}
	return run, err
}

// Send adds a run, unless the sequence leaves no trace or does not do the slow one's job.
func (b *Bench) Send(ctx context.Context, seq workload.Sequence) (Run, error) {
	runner := b.Runner(ctx, b.Lab)
	s := runner.Send(b.Arm(seq))
	// An error or an empty response is quick for no merit, and would make its branches predict speed.
	if s.Trace == nil || (s.Outcome != traces.TimedOut && !s.Comparable(experiment.Like(b.Finding))) {
		return Run{}, runner.Err()
	}
	run := Run{Evidence: s.Evidence, Counters: b.Agent.Counters(s.Trace), hash: b.Campaign.Workload.Hash(seq), work: s.Work(b.Finding.Method)}
	b.costs[run.hash] = append(b.costs[run.hash], experiment.Within(b.Finding.Method).Of(s))
	b.Runs = append(b.Runs, run)
	return run, nil
}

// Vary adds runs of sequences near the slow one and its twin, until there are so many, or another might not end in time.
func (b *Bench) Vary(ctx context.Context, runs int, until time.Time) error {
	for turn := 0; turn < 2*runs && len(b.Runs) < runs && b.HasTime(until); turn++ {
		seq, known := b.variant(turn), len(b.costs)
		run, err := b.Send(ctx, seq)
		// A new sequence that is slow for less work than the finding's may have met a stall.
		isNew := err == nil && len(b.costs) > known
		if isNew && b.IsSlow(run) && run.work < b.Runs[0].work {
			_, err = b.Send(ctx, seq)
		}
		if err == nil && b.isInDoubt(run) {
			err = b.settle(ctx, run, seq, until)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// HasTime reports whether a slow request would end before a time.
func (b *Bench) HasTime(until time.Time) bool {
	return time.Until(until) > b.Runs[0].Trace.Nodes[0].Time
}

// Like returns the runs of the same sequence as r.
func (b *Bench) Like(r Run) (runs []Run) {
	for _, other := range b.Runs {
		if other.hash == r.hash {
			runs = append(runs, other)
		}
	}
	return runs
}

// Spot returns where a site is.
func (b *Bench) Spot(sheet *agent.Sheet, site sites.Site) result.Spot {
	return result.Spot{File: sheet.File, Line: site.Line, Source: b.Campaign.Redact(site.Text)}
}

// Place names a spot in a sentence.
func Place(s result.Spot) string { return fmt.Sprintf("%s:%d", path.Base(s.File), s.Line) }
