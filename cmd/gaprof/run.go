package main

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/importer"
	"github.com/gaprof/gaprof/internal/report"
	"github.com/gaprof/gaprof/internal/result"
)

func (c *cli) runCommand() *cobra.Command {
	var flags searchFlags
	var crawling crawlFlags
	var strategy, resume string
	var against engine.Against
	command := &cobra.Command{
		Use:     "run CAMPAIGN|URL",
		Short:   "Search an app for slow inputs, and prove what is found",
		Example: "  gaprof run https://staging.example.com --login /login\n  gaprof run campaign.yaml --time 2m\n  gaprof run --resume 3f9a1c07\n  gaprof run campaign.yaml --against http://127.0.0.1:8081 --against-traces http://127.0.0.1:7172",
		Args:    cobra.MaximumNArgs(1),
	}
	flags.register(command)
	crawling.register(command)
	command.Flags().StringVar(&strategy, "strategy", "ga", "ga, classic, forepost or random")
	command.Flags().StringVar(&resume, "resume", "", "go on with this stored run, under its own campaign, strategy and seed")
	command.Flags().StringVar(&against.Target, "against", "", "search for the inputs on which the app is slower than the build at this URL")
	command.Flags().StringVar(&against.Agent, "against-traces", "", "the agent of that build, so that methods are named")
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		o := engine.Options{Seed: flags.seed, Only: flags.only, Against: against}
		if against.Agent != "" && against.Target == "" {
			return fault.Input("--against-traces needs --against, the address of the earlier build")
		}
		var loaded *campaign.Campaign
		var err error
		if o.Strategy, err = engine.ParseStrategy(strategy); err != nil {
			return err
		}
		for _, name := range []string{"seed", "strategy", "only", "against"} {
			if resume != "" && command.Flags().Changed(name) {
				return fault.Input("a resumed run keeps its own --%s; only --requests and --time can change", name)
			}
		}
		isURL := resume == "" && len(args) > 0 && importer.IsURL(args[0])
		if name := firstChanged(command, slices.Concat(crawlOnly, settingFlags)); name != "" && !isURL {
			return fault.Input("--%s is for `gaprof run URL`; a campaign says that itself", name)
		}
		if isURL {
			if args[0], err = c.crawlToFile(ctx, args[0], crawling); err != nil {
				return err
			}
		}
		switch {
		case resume == "" && len(args) == 0:
			return fault.Input("name a campaign file, the app's URL, or a run with --resume")
		case resume == "":
			if loaded, err = flags.load(ctx, args[0]); err != nil {
				return err
			}
		case len(args) > 0:
			c.warn("a resumed run keeps the campaign that it stored, so changes to " + args[0] + " do not apply")
		}
		if o.Store, err = c.openStore(ctx, resume == ""); err != nil {
			return err
		}
		defer o.Store.Close()
		return c.search(o, func(o engine.Options) (*result.Run, error) {
			if resume != "" {
				return engine.Resume(ctx, resume, flags.requests, flags.time, o)
			}
			return engine.Run(ctx, loaded, o)
		})
	}
	return command
}

// search shows a run's progress and prints its result, which it has even if it ends early.
func (c *cli) search(o engine.Options, start func(engine.Options) (*result.Run, error)) error {
	display := c.startProgress()
	run, err := start(display.options(o))
	display.close()
	if run == nil {
		return err
	}
	if o.Store != nil && err == nil {
		err = o.Store.AddResolutions(context.Background(), run)
	}
	return cmp.Or(c.print(run, func(w io.Writer, style report.Style) error { return report.Run(w, run, style, false) }), err)
}
