package jobs

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/gaprof/gaprof/ga"
	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/check"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/gate"
	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
	"github.com/gaprof/gaprof/internal/study"
)

// perform does what the command of the job's kind does. A run that an earlier attempt has begun goes on.
func (t *turn) perform(ctx context.Context) error {
	o := t.options()
	if t.Kind == result.RunJob {
		switch run, setup, err := t.db.Run(ctx, t.ID); {
		case err == nil:
			return resume(ctx, run, setup, o)
		case !errors.Is(err, store.ErrNotFound):
			return err
		}
	}
	if err := needBaseline(ctx, t.db, t.Launch); err != nil {
		return err
	}
	c, err := t.load(ctx)
	if err != nil {
		return err
	}
	switch t.Kind {
	case result.GateJob:
		_, err = gate.Run(ctx, c, gate.Options{Options: o, Pin: t.Pin, Replace: t.Replace})
	case result.CrawlJob:
		err = t.crawl(ctx, c.Target)
	case result.CheckJob:
		err = t.check(ctx, c)
	case result.CompareJob:
		var strategies []ga.Strategy
		for _, name := range t.Strategies {
			strategies = append(strategies, ga.Strategy(name))
		}
		_, err = study.Compare(ctx, c, strategies, t.Runs, o)
	default:
		_, err = engine.Run(ctx, c, o)
	}
	return err
}

// A run that is taken over has at least this much left, so that it can log in again and finish the proofs that it was at.
const (
	closingRequests = 100
	closingTime     = 30 * time.Second
)

// resume goes on with the run of an earlier attempt, which may have been killed as its budget ended.
func resume(ctx context.Context, run *result.Run, setup store.Setup, o engine.Options) error {
	if run.Status == result.Done {
		return nil
	}
	spent := time.Duration(run.Seconds * float64(time.Second))
	requests := max(setup.Requests, run.Requests.Sent+min(closingRequests, setup.Requests))
	_, err := engine.Resume(ctx, run.ID, requests, max(setup.Time, spent+min(closingTime, setup.Time)), o)
	return err
}

// check does what `gaprof check` does, and keeps the result with the job. A broken endpoint does not fail the job.
func (t *turn) check(ctx context.Context, c *campaign.Campaign) error {
	plan := check.New(c)
	app, err := engine.Connect(ctx, plan.Campaign, engine.Connection{})
	if err != nil {
		return err
	}
	defer app.Close()
	checked, err := plan.Run(ctx, app.Lab)
	if err != nil {
		return err
	}
	checked.Advice = append(checked.Advice, app.Warnings()...)
	return t.db.SaveOutcome(ctx, result.Outcome{Check: checked})
}

func (t *turn) load(ctx context.Context) (*campaign.Campaign, error) {
	c, err := campaign.Parse(t.text.path, t.text.data, campaign.Options{
		Confine: t.text.confine,
		Fetch:   func(c *campaign.Campaign, url string) ([]byte, error) { return measure.Fetch(ctx, c, url) },
	})
	if err != nil {
		return nil, err
	}
	limit, _ := time.ParseDuration(t.Time) // it was checked at the launch, and may be empty
	c.Name, c.Requests, c.Time = t.Campaign, cmp.Or(t.Requests, c.Requests), cmp.Or(limit, c.Time)
	return c, nil
}

// options have the engine write through the fence, and report its progress.
func (t *turn) options() engine.Options {
	begun, runs := 0, max(1, t.Runs*len(t.Strategies))
	return engine.Options{
		ID: t.ID, Confine: t.text.confine, Store: t.db, Strategy: ga.Strategy(t.Strategy), Seed: t.Seed,
		Started: func(*result.Run, *engine.App) error {
			begun++
			return nil
		},
		Hooks: engine.Hooks{Progress: func(p engine.Progress) {
			t.progress.Store(&result.Progress{
				Run: begun, Runs: max(runs, begun), Confirming: p.Confirming, Generation: p.Generation, Requests: p.Requests, Limit: p.Limit,
				Findings: p.Findings, SlowestMS: result.MS(p.Slowest), SecondsLeft: result.Round(max(0, p.Left.Seconds())),
			})
		}},
	}
}
