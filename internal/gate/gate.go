// Package gate gives the nightly verdict. It pins what an app's findings and endpoints cost. On a later build it measures
// them again, searches for new findings, and accounts for every slow or failed request that it saw on the way: only then
// does the build pass. Package baseline keeps what was pinned, and package judging does the arithmetic.
package gate

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
)

// Options are the choices for one gate. The Store must be set. If it has the run with the ID, the gate goes on with that.
type Options struct {
	engine.Options
	// Pin makes this build the baseline, and judges nothing.
	Pin bool
	// Replace lets a pin take the place of a baseline that looks like another app's.
	Replace bool
	// File, if set, holds the baseline and what is accepted, in the place of the store.
	File string
}

// Run measures the cases of a campaign's baseline again, searches for new findings, and stores its verdict.
// If it ends early, it returns the verdict so far with the error, unless it was interrupted or the fault is the user's.
func Run(ctx context.Context, c *campaign.Campaign, o Options) (*result.Gate, error) {
	return runOn(ctx, realSite{}, c, o)
}

func runOn(ctx context.Context, app site, c *campaign.Campaign, o Options) (*result.Gate, error) {
	o.ID = cmp.Or(o.ID, engine.NewID())
	if err := o.Store.BeginGate(ctx, o.ID, c.Name, ""); err != nil {
		return nil, err
	}
	base, err := loadBaseline(ctx, c, o)
	if err != nil {
		return nil, err
	}
	g := &result.Gate{
		Format: result.Format, Run: o.ID, Campaign: c.Name, Started: time.Now().UTC().Truncate(time.Millisecond),
		Baseline: base.Run, Pinned: o.Pin, File: o.File, Cases: []result.Case{}, Warnings: []string{},
	}
	if c, err = withAdded(c, base.Added); err != nil {
		return nil, err
	}
	if err := checkOwner(ctx, c, o, base, g); err != nil {
		return nil, err
	}
	switch {
	case o.Pin:
		if err := pin(ctx, app, c, o, base, g); err != nil {
			return nil, err
		}
	case base.Run == "" && o.File != "":
		return nil, fault.Input("%s holds no baseline; pin one on a good build with `gaprof gate %s --pin --baseline %[1]s`", o.File, c.Path)
	case base.Run == "":
		return nil, fault.Input("the campaign %s has no baseline; pin one on a good build with `gaprof gate %s --pin`", c.Name, c.Path)
	default:
		err = newGateRun(app, c, o, base, g).run(ctx)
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

// conclude orders the cases, and gives the gate the worst of their verdicts.
func conclude(g *result.Gate) {
	order := []string{result.Regression, result.Inconclusive, result.Pass}
	slices.SortStableFunc(g.Cases, func(a, b result.Case) int { return slices.Index(order, a.Verdict) - slices.Index(order, b.Verdict) })
	g.Verdict = result.Pass
	if len(g.Cases) > 0 {
		g.Verdict = g.Cases[0].Verdict
	}
	if g.Verdict == result.Pass && g.Reason != "" {
		g.Verdict = result.Inconclusive
	}
	g.Warnings = append([]string{}, slices.Compact(slices.Sorted(slices.Values(g.Warnings)))...)
}

// save gives a gate that ended before its search a run too, so that every verdict has one.
func save(ctx context.Context, c *campaign.Campaign, o engine.Options, g *result.Gate) error {
	run, _, err := storedRun(ctx, o.Store, o.ID)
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

// storedRun returns the run with an id, or nil.
func storedRun(ctx context.Context, db *store.Store, id string) (*result.Run, store.Setup, error) {
	run, setup, err := db.Run(ctx, id)
	if fault.IsInput(err) {
		return nil, setup, nil
	}
	return run, setup, err
}

// withBudget returns a copy of a campaign that has a share of its budget.
func withBudget(c *campaign.Campaign, share float64) *campaign.Campaign {
	own := *c
	own.Requests, own.Time = max(1, int(share*float64(c.Requests))), time.Duration(share*float64(c.Time))
	return &own
}
