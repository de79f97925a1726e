package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/testbed"
)

func (c *cli) demoCommand() *cobra.Command {
	var flags searchFlags
	command := &cobra.Command{
		Use:   "demo",
		Short: "Build and start the bundled shop, profile it, and clean up",
		Long: "Demo builds the bundled shop with the agent, starts it on loopback, searches it and prints the findings.\n" +
			"It needs Go. The run is stored only if a database is named.",
		Example: "  gaprof demo --seed 1",
		Args:    cobra.NoArgs,
	}
	flags.register(command)
	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		ctx := command.Context()
		o := engine.Options{Seed: flags.seed, Only: flags.only}
		if cmp.Or(c.database, os.Getenv("GAPROF_DB")) != "" {
			if o.Store, err = c.openStore(ctx, true); err != nil {
				return err
			}
			defer o.Store.Close()
		}
		fmt.Fprintln(c.stderr, "building the shop with the agent; the first time, this compiles the standard library too")
		shop, loaded, err := testbed.Shop(ctx, flags.only)
		if err != nil {
			return err
		}
		defer shop.Close()
		flags.apply(loaded)
		return c.search(o, func(o engine.Options) (*result.Run, error) { return engine.Run(ctx, loaded, o) })
	}
	return command
}
