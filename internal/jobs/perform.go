package jobs

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/gaprof/gaprof/ga"
	"github.com/gaprof/gaprof/internal/campaign"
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
		run, _, err := t.db.Run(ctx, t.ID)
		switch {
		case errors.Is(err, store.ErrNotFound):
		case err != nil || run.Status == result.Done:
			return err
		default:
			_, err = engine.Resume(ctx, t.ID, 0, 0, o)
			return err
		}
	}
	c, err := t.load(ctx)
	if err != nil {
		return err
	}
	switch t.Kind {
	case result.GateJob:
		_, err = gate.Run(ctx, c, gate.Options{Options: o, Pin: t.Pin})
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
