package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/gaprof/gaprof/internal/gate"
	"github.com/gaprof/gaprof/internal/report"
)

func (c *cli) acceptCommand() *cobra.Command {
	var o gate.AcceptOptions
	var withdraw bool
	command := &cobra.Command{
		Use:     "accept FINDING --why TEXT",
		Short:   "Mark a finding as known, so that the gate passes it until it gets worse",
		Example: "  gaprof accept a90b12 --why \"only admins reach it\"\n  gaprof accept a90b12 --why \"fix is planned\" --baseline baseline.json\n  gaprof accept a90b12 --withdraw",
		Args:    cobra.ExactArgs(1),
	}
	command.Flags().StringVar(&o.Why, "why", "", "the reason, which later verdicts show")
	command.Flags().StringVar(&o.File, "baseline", "", "keep the acceptance in this baseline file")
	command.Flags().StringVar(&o.Run, "run", "", "accept the cost that this run shows (default: the latest that has the finding)")
	command.Flags().BoolVar(&withdraw, "withdraw", false, "take the acceptance back")
	command.MarkFlagsMutuallyExclusive("withdraw", "why")
	command.MarkFlagsMutuallyExclusive("withdraw", "run")
	command.RunE = func(command *cobra.Command, args []string) error {
		db, err := c.openStore(command.Context(), false)
		if err != nil {
			return err
		}
		defer db.Close()
		o.Finding = args[0]
		change := gate.Accept
		if withdraw {
			change = gate.Withdraw
		}
		acceptance, err := change(command.Context(), db, o)
		if err != nil {
			return err
		}
		return c.print(acceptance, func(w io.Writer, style report.Style) error { return report.Acceptance(w, acceptance, o.File, style) })
	}
	return command
}
