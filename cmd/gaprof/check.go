package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/gaprof/gaprof/internal/check"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/report"
)

func (c *cli) checkCommand() *cobra.Command {
	var only []string
	command := &cobra.Command{
		Use:   "check CAMPAIGN",
		Short: "Log in, send each endpoint once, and say what to fix",
		Long: "Check logs in and sends each endpoint once, with plain values and after the requests that it needs. One that is\n" +
			"refused or empty gets two more tries. It exits with 1 if an endpoint is broken. It stores nothing, and does not run `reset`.",
		Example: "  gaprof check campaign.yaml\n  gaprof check campaign.yaml --only '/posts/**'",
		Args:    cobra.ExactArgs(1),
	}
	command.Flags().StringArrayVar(&only, "only", nil, "check only the endpoints that match this name or glob; may be repeated")
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		loaded, err := engine.Load(ctx, args[0], only)
		if err != nil {
			return err
		}
		plan := check.New(loaded)
		app, err := engine.Connect(ctx, plan.Campaign, engine.Connection{Warn: c.warn})
		if err != nil {
			return err
		}
		defer app.Close()
		checked, err := plan.Run(ctx, app.Lab)
		if err == nil {
			err = c.print(checked, func(w io.Writer, style report.Style) error { return report.Check(w, checked, style) })
		}
		if err == nil && !checked.OK {
			return errVerdict
		}
		return err
	}
	return command
}
