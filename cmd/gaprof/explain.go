package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/explain"
	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/report"
)

func (c *cli) explainCommand() *cobra.Command {
	var runID string
	how := engine.Inquiry{Warn: c.warn}
	how.Starting = func(name string) { fmt.Fprintln(c.stderr, "analysing:", name) }
	command := &cobra.Command{
		Use:     "explain FINDING",
		Short:   "Say which inputs make a finding slow, at which line, and why",
		Example: "  gaprof explain a90b12\n  gaprof explain a90b12 --analyses loops,waits --time 2m",
		Args:    cobra.ExactArgs(1),
	}
	names := strings.Join(explain.Names(), ", ")
	command.Flags().StringVar(&runID, "run", "", "take the finding from this run (default: the latest that has it)")
	command.Flags().DurationVar(&how.Time, "time", 45*time.Second, "plan the experiments to end within this time")
	command.Flags().StringSliceVar(&how.Only, "analyses", nil, "make only these of "+names)
	command.Flags().StringVar(&how.Dir, "source", "", "the folder of the app's main package (default: where it was built)")
	command.RunE = func(command *cobra.Command, args []string) error {
		for _, name := range how.Only {
			if !slices.Contains(explain.Names(), name) {
				return fault.Input("unknown analysis %q; choose from %s", name, names)
			}
		}
		if how.Time <= 0 {
			return fault.Input("--time must be positive, such as 90s or 5m")
		}
		db, err := c.openStore(command.Context(), false)
		if err != nil {
			return err
		}
		defer db.Close()
		finding, run, setup, err := engine.Finding(command.Context(), db, runID, args[0])
		if err != nil {
			return err
		}
		e, err := engine.Explain(command.Context(), finding, setup, how)
		if err != nil {
			return err
		}
		e.Run = run.ID
		earlier, err := db.Explanation(command.Context(), finding.ID)
		return cmp.Or(
			c.print(e, func(w io.Writer, style report.Style) error { return report.Explanation(w, e, style) }),
			err, db.SaveExplanation(command.Context(), explain.Merge(earlier, e, how.Only)),
		)
	}
	return command
}
