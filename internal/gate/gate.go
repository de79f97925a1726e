// Package gate gives the nightly verdict: it pins what an app's findings and endpoints cost, measures them again on a
// later build, and searches for new findings. Package baseline keeps what was pinned, and package judging weighs it.
package gate

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/gate/baseline"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
)

// Options are the choices for one gate. The Store must be set. If it has the run with the ID, the gate goes on with that.
type Options struct {
	engine.Options
	// Pin makes tonight the baseline, and judges nothing.
	Pin bool
	// File, if set, holds the baseline and what is accepted, in the place of the store.
	File string
}

// Run measures the cases of a campaign's baseline again, searches for new findings, and stores its verdict.
// If the night ends early, it returns the verdict so far with the error, unless it was interrupted or the fault is the user's.
func Run(ctx context.Context, c *campaign.Campaign, o Options) (*result.Gate, error) {
	o.ID = cmp.Or(o.ID, engine.NewID())
	if err := o.Store.BeginGate(ctx, o.ID, c.Name, ""); err != nil {
		return nil, err
	}
	base, err := loadBaseline(ctx, c.Name, o)
	if err != nil {
		return nil, err
	}
	g := &result.Gate{
		Format: result.Format, Run: o.ID, Campaign: c.Name, Started: time.Now().UTC().Truncate(time.Millisecond),
		Baseline: base.Run, Pinned: o.Pin, Cases: []result.Case{}, Warnings: []string{},
	}
	switch {
	case o.Pin:
		if err := pin(ctx, c, o, base, g); err != nil {
			return nil, err
		}
	case base.Run == "" && o.File != "":
		return nil, fault.Input("%s holds no baseline; pin one on a good build with `gaprof gate %s --pin --baseline %[1]s`", o.File, c.Path)
	case base.Run == "":
		return nil, fault.Input("the campaign %s has no baseline; pin one on a good build with `gaprof gate %s --pin`", c.Name, c.Path)
	default:
		err = (&night{campaign: c, options: o.Options, base: base, gate: g}).run(ctx)
	}
	if ctx.Err() != nil || fault.IsInput(err) {
		return nil, cmp.Or(err, ctx.Err())
	}
	if err != nil {
		g.Reason = c.Redact(err.Error())
	}
	conclude(g)
	return g, cmp.Or(save(ctx, c, o.Options, g), err)
}

// loadBaseline returns the baseline with what has been accepted since. Its Run is empty if none was pinned.
func loadBaseline(ctx context.Context, name string, o Options) (*baseline.Baseline, error) {
	if o.File != "" {
		base, err := baseline.ReadFile(o.File)
		if base != nil && base.Campaign != name {
			return nil, fault.Input("%s is the baseline of the campaign %s, not of %s; name another file, or set `name` in the campaign", o.File, base.Campaign, name)
		}
		return cmp.Or(base, &baseline.Baseline{}), err
	}
	document, err := o.Store.Baseline(ctx, name)
	if err != nil {
		return nil, err
	}
	base, err := baseline.Decode("the database", document)
	if err != nil && !o.Pin {
		return nil, err
	}
	base = cmp.Or(base, &baseline.Baseline{})
	acceptances, err := o.Store.Acceptances(ctx, name)
	for _, a := range acceptances {
		var accepted baseline.Case
		if a.Accepted.After(base.Pinned) && json.Unmarshal(a.Level, &accepted) == nil {
			accepted.Accepted = a.Why
			base.Put(accepted)
		}
	}
	return base, err
}

// conclude orders the cases, and gives the night the worst of their verdicts.
func conclude(g *result.Gate) {
	order := []string{result.Regression, result.Inconclusive, result.Pass}
	slices.SortStableFunc(g.Cases, func(a, b result.Case) int { return slices.Index(order, a.Verdict) - slices.Index(order, b.Verdict) })
	if g.Verdict = result.Pass; len(g.Cases) > 0 {
		g.Verdict = g.Cases[0].Verdict
	}
	if g.Verdict == result.Pass && g.Reason != "" {
		g.Verdict = result.Inconclusive
	}
	g.Warnings = append([]string{}, slices.Compact(slices.Sorted(slices.Values(g.Warnings)))...)
}

// save gives a night that ended before its search a run too, so that every verdict has one.
func save(ctx context.Context, c *campaign.Campaign, o engine.Options, g *result.Gate) error {
	run, _, err := storedRun(ctx, o)
	if run == nil && err == nil {
		run = engine.NewRun(c, o.Strategy, o.Seed)
		run.ID, run.Status, run.Reason, run.Coverage = o.ID, result.Inconclusive, g.Reason, []result.Coverage{}
		err = o.Store.Save(ctx, run, store.Setup{Path: c.Path, Source: string(c.Source), Only: o.Only, Requests: c.Requests, Time: c.Time}, nil)
	}
	if err != nil {
		return err
	}
	return o.Store.SaveGate(ctx, g)
}

// storedRun returns the run with the options' id, or nil.
func storedRun(ctx context.Context, o engine.Options) (*result.Run, store.Setup, error) {
	run, setup, err := o.Store.Run(ctx, o.ID)
	if fault.IsInput(err) {
		return nil, setup, nil
	}
	return run, setup, err
}

// searchOnce makes the run with the options' id, or what is left of it, and returns it with the values that it read from the app.
// started is called only for a new run, after the options' own.
func searchOnce(ctx context.Context, c *campaign.Campaign, o engine.Options, started func(*result.Run, *engine.App) error) (*result.Run, map[string][]any, error) {
	run, setup, err := storedRun(ctx, o)
	if err != nil {
		return nil, nil, err
	}
	if run != nil {
		if resumed, err := engine.Resume(ctx, o.ID, 0, 0, o); !fault.IsInput(err) { // or else nothing is left of it
			return resumed, setup.Picked, err
		}
		return run, setup.Picked, nil
	}
	announce := o.Started
	o.Started = func(run *result.Run, app *engine.App) error {
		if setup.Picked = app.Picked; announce != nil {
			if err := announce(run, app); err != nil {
				return err
			}
		}
		return started(run, app)
	}
	run, err = engine.Run(ctx, c, o)
	return run, setup.Picked, err
}

// withBudget returns a copy of a campaign that has another budget.
func withBudget(c *campaign.Campaign, requests int, d time.Duration) *campaign.Campaign {
	own := *c
	own.Requests, own.Time = requests, d
	return &own
}
