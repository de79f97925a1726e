package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/report"
	"github.com/gaprof/gaprof/internal/result"
)

func (c *cli) replayCommand() *cobra.Command {
	var runID string
	var curl bool
	command := &cobra.Command{
		Use:     "replay FINDING",
		Short:   "Measure a finding again: exit 1 if it is still slow, 0 if it is fixed",
		Example: "  gaprof replay a90b12\n  gaprof replay a90b12 --curl",
		Args:    cobra.ExactArgs(1),
	}
	command.Flags().StringVar(&runID, "run", "", "take the finding from this run (default: the latest that has it)")
	command.Flags().BoolVar(&curl, "curl", false, "send nothing, and print the shell lines that log in and send it")
	command.RunE = func(command *cobra.Command, args []string) error {
		db, err := c.openStore(command.Context(), false)
		if err != nil {
			return err
		}
		defer db.Close()
		finding, run, setup, err := engine.Finding(command.Context(), db, runID, args[0])
		if err != nil {
			return err
		}
		if curl {
			return c.print(map[string]string{"login": run.Login, "curl": finding.Curl}, func(w io.Writer, _ report.Style) error {
				_, err := fmt.Fprintln(w, strings.TrimSpace(run.Login+"\n"+finding.Curl))
				return err
			})
		}
		replay, err := engine.Replay(command.Context(), finding, setup, c.warn)
		if err == nil {
			err = c.print(replay, func(w io.Writer, style report.Style) error { return report.Replay(w, replay, style) })
		}
		if err == nil && replay.Verdict == result.StillSlow {
			return errVerdict
		}
		return err
	}
	return command
}
