package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/internal/secret"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// sameWithin is the ratio up to which two single measurements of a method count as equal.
const sameWithin = 1.3

// Against names an earlier build of a campaign's app.
type Against struct {
	Target string
	// Agent is its side port. Without it, both builds are black boxes.
	Agent string
}

// campaigns returns a campaign for each build. They share the budget of c.
func (a Against) campaigns(c *campaign.Campaign) (later, earlier *campaign.Campaign, err error) {
	target, err := campaign.ParseAddress(a.Target)
	switch {
	case err != nil:
		return nil, nil, fault.Input("--against: %w", err)
	case target.String() == c.Target.String():
		return nil, nil, fault.Input("--against names the campaign's own target; give the address of the earlier build")
	case a.Agent != "" && c.Traces.Kind != campaign.Agent:
		return nil, nil, fault.Input("--against-traces needs both builds to have the agent; add `traces: {agent: URL}` to %s, or leave the flag out", c.Path)
	}
	later, earlier = new(*c), new(*c)
	later.Requests, earlier.Requests = c.Requests-c.Requests/2, c.Requests/2
	earlier.Address = secret.Mask(c.Redact(target.String()))
	earlier.Target, earlier.Start, earlier.Traces.Addresses = target, campaign.Start{}, []string{a.Agent}
	later.Traces.Sampler, earlier.Traces.Sampler = nil, nil
	if a.Agent == "" {
		later.Traces, earlier.Traces = campaign.Traces{}, campaign.Traces{}
	}
	return later, earlier, nil
}

// Connect reaches the earlier build of an app that has been reached for c.
func (a Against) Connect(ctx context.Context, c *campaign.Campaign, later *App) (*App, error) {
	_, earlier, err := a.campaigns(c)
	if err != nil {
		return nil, err
	}
	return connectEarlier(ctx, earlier, later)
}

// connectEarlier reaches the earlier build, and gives it the values that were read from the later one.
func connectEarlier(ctx context.Context, c *campaign.Campaign, later *App) (*App, error) {
	app, err := Connect(ctx, c, Connection{Picked: later.Picked, Warn: later.Warn})
	if err != nil {
		return nil, fmt.Errorf("the earlier build: %w", err)
	}
	return app, nil
}

// pairLab sends each sequence to two builds, and measures what the later one costs more.
type pairLab struct {
	later, earlier Lab
	// latest is what the later build itself cost in the last call of Measure. The search
	// steers by it, so that it leaves alone what is slow in both.
	latest []measure.Record
}

func (l *pairLab) Measure(ctx context.Context, seqs []workload.Sequence) (records []measure.Record, err error) {
	l.latest, err = l.later.Measure(ctx, seqs)
	records = make([]measure.Record, len(seqs))
	if err != nil {
		return records, err
	}
	earlier, err := l.earlier.Measure(ctx, seqs)
	for i := range records {
		records[i] = excess(l.latest[i], earlier[i])
	}
	return records, err
}

func (l *pairLab) Repeat(ctx context.Context, seq workload.Sequence) (measure.Record, error) {
	later, err := l.later.Repeat(ctx, seq)
	if err != nil {
		return measure.Record{}, err
	}
	earlier, err := l.earlier.Repeat(ctx, seq)
	return excess(later, earlier), err
}

// Reset runs the command for each build, since each must then be waited for and logged in to.
func (l *pairLab) Reset(ctx context.Context) error {
	return cmp.Or(l.earlier.Reset(ctx), l.later.Reset(ctx))
}

func (l *pairLab) Left() (int, time.Duration) {
	later, left := l.later.Left()
	earlier, _ := l.earlier.Left()
	return 2 * min(later, earlier), left
}

func (l *pairLab) Spent() measure.Spent {
	later, earlier := l.later.Spent(), l.earlier.Spent()
	return measure.Spent{Requests: later.Requests + earlier.Requests, Useful: later.Useful + earlier.Useful, Time: later.Time}
}

// excess returns the later record with only the time that it took more. Requests that the builds answered differently are Skipped.
func excess(later, earlier measure.Record) measure.Record {
	if later.Steps == nil || earlier.Steps == nil {
		return measure.Record{}
	}
	later.Steps = slices.Clone(later.Steps)
	for i, old := range earlier.Steps {
		m := &later.Steps[i]
		isAlike := m.Outcome == old.Outcome || (m.Outcome == traces.TimedOut && old.Outcome == traces.Useful)
		if !isAlike || (m.Trace == nil) != (old.Trace == nil) {
			*m = traces.Measurement{}
			continue
		}
		m.Time = more(m.Time, old.Time)
		if m.Trace != nil {
			m.Evidence = traces.Evidence{Trace: excessTrace(m.Trace, old.Trace)}
		}
	}
	return later
}

func more(later, earlier time.Duration) time.Duration {
	if float64(later) < sameWithin*float64(earlier) {
		return 0
	}
	return later - earlier
}

func excessTrace(later, earlier *traces.Trace) *traces.Trace {
	self, _ := later.Times()
	earlierSelf, _ := earlier.Times()
	t := &traces.Trace{Nodes: slices.Clone(later.Nodes)}
	for i, j := range later.Match(earlier) {
		t.Nodes[i].Time = self[i]
		if j >= 0 {
			t.Nodes[i].Time = more(self[i], earlierSelf[j])
		}
		t.Nodes[i].Wait = min(t.Nodes[i].Wait, t.Nodes[i].Time)
	}
	for i := len(t.Nodes) - 1; i > 0; i-- {
		t.Nodes[t.Nodes[i].Parent].Time += t.Nodes[i].Time
	}
	return t
}
