package main

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/gate"
	"github.com/gaprof/gaprof/internal/report"
	"github.com/gaprof/gaprof/internal/result"
)

func (c *cli) gateCommand() *cobra.Command {
	var flags searchFlags
	var o gate.Options
	var idFile string
	command := &cobra.Command{
		Use:   "gate CAMPAIGN",
		Short: "Judge the app against a pinned baseline: exit 0 for pass, 1 for regression, 3 for inconclusive",
		Long: "Gate measures the baseline's findings and endpoints again, and searches for new findings. Afterwards,\n" +
			"`gaprof report --format markdown` or `--format junit` has the verdict for a pull request or a CI job.",
		Example: "  gaprof gate campaign.yaml --pin\n  gaprof gate campaign.yaml\n  gaprof gate campaign.yaml --baseline baseline.json",
		Args:    cobra.ExactArgs(1),
	}
	flags.register(command)
	command.Flags().BoolVar(&o.Pin, "pin", false, "make this build the baseline; it takes twice the budget")
	command.Flags().BoolVar(&o.Replace, "replace", false, "with --pin: replace a baseline that looks like another app's")
	command.Flags().StringVar(&o.File, "baseline", "", "keep the baseline in this file, and not in the database")
	command.Flags().StringVar(&idFile, "id-file", "", "write the id of the run to this file once it starts, for a script to give to report")
	command.RunE = func(command *cobra.Command, args []string) error {
		var verdict *result.Gate
		err := c.study(command.Context(), &flags, args[0], func(loaded *campaign.Campaign, options engine.Options) (err error) {
			c.gateID, c.gateRedact = engine.NewID(), loaded.Redact
			o.Options, o.ID = options, c.gateID
			if idFile != "" {
				if err := os.WriteFile(idFile, []byte(o.ID+"\n"), 0o666); err != nil {
					return fault.Input("--id-file: %w", err)
				}
			}
			verdict, err = gate.Run(command.Context(), loaded, o)
			return err
		})
		if verdict == nil {
			return err
		}
		if err := c.print(verdict, func(w io.Writer, style report.Style) error { return report.Gate(w, verdict, style) }); err != nil {
			return err
		}
		switch {
		case verdict.Verdict == result.Regression:
			if err != nil {
				c.warn(err.Error())
				return fmt.Errorf("it saw a regression, so %w, and then: %w", errVerdict, err)
			}
			return errVerdict
		case verdict.Verdict == result.Inconclusive && err == nil:
			return fmt.Errorf("inconclusive: %s: %s", verdict.Cases[0].Endpoint, verdict.Cases[0].Reason)
		}
		return err
	}
	return command
}
