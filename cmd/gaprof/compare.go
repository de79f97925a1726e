package main

import (
	"cmp"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gaprof/gaprof/ga"
	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/report"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/study"
)

func (c *cli) compareCommand() *cobra.Command {
	var flags searchFlags
	var runs int
	var names []string
	command := &cobra.Command{
		Use:     "compare CAMPAIGN",
		Short:   "Run the strategies at equal budget, and say which finds more",
		Example: "  gaprof compare campaign.yaml --runs 5 --requests 3000 --strategies ga,random",
		Args:    cobra.ExactArgs(1),
	}
	flags.register(command)
	command.Flags().IntVar(&runs, "runs", study.DefaultRuns, "runs of each strategy")
	command.Flags().StringSliceVar(&names, "strategies", engine.Strategies(), "the first is tested against the others")
	command.RunE = func(command *cobra.Command, args []string) error {
		var chosen []ga.Strategy
		for _, name := range names {
			strategy, err := engine.ParseStrategy(name)
			if err != nil {
				return err
			}
			if !slices.Contains(chosen, strategy) {
				chosen = append(chosen, strategy)
			}
		}
		if len(chosen) < 2 || runs < 1 || runs > study.MaxRuns {
			return fault.Input("compare needs two --strategies or more, and --runs from 1 to %d", study.MaxRuns)
		}
		var comparison *result.Comparison
		err := c.study(command.Context(), &flags, args[0], func(loaded *campaign.Campaign, o engine.Options) (err error) {
			comparison, err = study.Compare(command.Context(), loaded, chosen, runs, o)
			return err
		})
		if comparison == nil {
			return err
		}
		return cmp.Or(c.print(comparison, func(w io.Writer, style report.Style) error { return report.Comparison(w, comparison, style) }), err)
	}
	return command
}
