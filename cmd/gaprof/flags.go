package main

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"

	"github.com/spf13/cobra"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/fault"
)

// searchFlags are those of every command that searches. They win over the campaign file.
type searchFlags struct {
	seed     int64
	requests int
	time     time.Duration
	only     []string
}

func (f *searchFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.Int64Var(&f.seed, "seed", 0, "seed of the search (default: a random one)")
	flags.IntVar(&f.requests, "requests", 0, "send at most this many requests, confirmation included")
	flags.DurationVar(&f.time, "time", 0, "stop after this long, such as 90s or 5m")
	flags.StringArrayVar(&f.only, "only", nil, "search only the endpoints that match this name or glob; may be repeated")
	command.PreRunE = func(*cobra.Command, []string) error {
		if flags.Changed("requests") && (f.requests < 1 || f.requests > campaign.MaxRequests) {
			return fault.Input("--requests must be from 1 to %d", campaign.MaxRequests)
		}
		if flags.Changed("time") && f.time <= 0 {
			return fault.Input("--time must be positive, such as 90s or 5m")
		}
		if !flags.Changed("seed") {
			f.seed = 1 + rand.Int64N(999_999)
		}
		return nil
	}
}

func (f *searchFlags) apply(c *campaign.Campaign) {
	c.Requests, c.Time = cmp.Or(f.requests, c.Requests), cmp.Or(f.time, c.Time)
}

func (f *searchFlags) load(ctx context.Context, path string) (*campaign.Campaign, error) {
	c, err := engine.Load(ctx, path, f.only)
	if err == nil {
		f.apply(c)
	}
	return c, err
}

// study loads a campaign and opens the store for several runs, and shows their progress.
func (c *cli) study(ctx context.Context, f *searchFlags, path string, runs func(*campaign.Campaign, engine.Options) error) error {
	loaded, err := f.load(ctx, path)
	if err != nil {
		return err
	}
	db, err := c.openStore(ctx, true)
	if err != nil {
		return err
	}
	defer db.Close()
	display := c.startProgress()
	defer display.close()
	return runs(loaded, display.options(engine.Options{Store: db, Seed: f.seed, Only: f.only}))
}
