package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/explain"
	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
	"github.com/gaprof/gaprof/internal/testbed"
)

func (c *cli) demoCommand() *cobra.Command {
	var flags searchFlags
	var explaining time.Duration
	command := &cobra.Command{
		Use:   "demo",
		Short: "Build and start the bundled shop, profile it, and keep the run for the dashboard",
		Long: "Demo builds the bundled shop with the agent, starts it on loopback, searches it, and explains each finding.\n" +
			"It needs Go. The run is stored like any other, so `gaprof serve` shows it.",
		Example: "  gaprof demo --seed 1",
		Args:    cobra.NoArgs,
	}
	flags.register(command)
	command.Flags().DurationVar(&explaining, "explain", 6*time.Second, "explain each finding for this long; 0 leaves that out")
	command.RunE = func(command *cobra.Command, _ []string) error {
		if explaining < 0 {
			return fault.Input("--explain must be a time such as 10s, or 0")
		}
		ctx := command.Context()
		db, err := c.openStore(ctx, true)
		if err != nil {
			return err
		}
		defer db.Close()
		fmt.Fprintln(c.stderr, "building the shop with the agent; the first time, this compiles the standard library too")
		shop, loaded, err := testbed.Shop(ctx, flags.only)
		if err != nil {
			return err
		}
		defer shop.Close()
		flags.apply(loaded)
		var run *result.Run
		err = c.search(engine.Options{Seed: flags.seed, Only: flags.only, Store: db}, func(o engine.Options) (*result.Run, error) {
			searched, err := engine.Run(ctx, loaded, o)
			run = searched
			return run, err
		})
		if err == nil && explaining > 0 {
			err = c.explainAll(ctx, db, loaded, run, explaining)
		}
		if run != nil {
			c.leadOn(run)
		}
		return err
	}
	return command
}

// explainAll stores an explanation of each finding, while the shop still runs.
func (c *cli) explainAll(ctx context.Context, db *store.Store, loaded *campaign.Campaign, run *result.Run, each time.Duration) error {
	fmt.Fprintln(c.stderr)
	for i, f := range run.Findings {
		fmt.Fprintf(c.stderr, "explaining finding %d of %d for the dashboard\n", i+1, len(run.Findings))
		e, err := engine.ExplainIn(ctx, loaded, f, nil, engine.Inquiry{Options: explain.Options{Time: each}})
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			c.warn(fmt.Sprintf("%s has no explanation: %v", f.ID, err))
			continue
		}
		e.Run = run.ID
		if err := db.SaveExplanation(ctx, e); err != nil {
			return err
		}
	}
	return nil
}

// leadOn says where the demo's run can be seen, and what to try next.
func (c *cli) leadOn(run *result.Run) {
	// A database that was named may have a password in its address, so it is not repeated.
	where := "in this folder"
	if c.database != "" {
		where = "with the same --db"
	}
	fmt.Fprintf(c.stderr, `
The shop has stopped, and its run is stored. To read each finding with its source and explanation, run %s:
    gaprof serve        # and open http://%s/runs/%s
    gaprof report --format html -o shop.html        # or the same as one file
To search an app of your own:
    gaprof run http://127.0.0.1:3000 --login /login
`, where, defaultAddr, run.ID)
}
