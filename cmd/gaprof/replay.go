package main

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/replay"
	"github.com/gaprof/gaprof/internal/report"
	"github.com/gaprof/gaprof/internal/result"
)

func (c *cli) replayCommand() *cobra.Command {
	var runID string
	var curl, twin bool
	var load replay.Traffic
	command := &cobra.Command{
		Use:     "replay FINDING",
		Short:   "Measure a finding or a note again: exit 0 if it is fixed, 1 if it is still slow or only improved",
		Example: "  gaprof replay a90b12\n  gaprof replay a90b12 --curl\n  gaprof replay a90b12 --rate 200 --time 20s",
		Args:    cobra.ExactArgs(1),
	}
	command.Flags().StringVar(&runID, "run", "", "take the finding from this run (default: the latest that has it)")
	command.Flags().BoolVar(&curl, "curl", false, "send nothing, and print the shell lines that log in and send it")
	command.Flags().BoolVar(&twin, "twin", false, "with --curl: print the twin's line in the place of the slow request's")
	command.Flags().Float64Var(&load.Rate, "rate", 0, "send this many ordinary requests a second, and say what the finding does to them")
	command.Flags().DurationVar(&load.Time, "time", 20*time.Second, "with --rate: how long to load the app")
	command.Flags().Float64Var(&load.Share, "share", 0.05, "with --rate: send the finding this often for each ordinary request")
	command.MarkFlagsMutuallyExclusive("curl", "rate")
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := checkLoad(command, load); err != nil {
			return err
		}
		if twin && !curl {
			return fault.Input("--twin belongs to --curl; a replay always measures both sides")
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
		if curl {
			return c.printCurl(run, finding, twin)
		}
		if load.Rate > 0 {
			impact, err := replay.Impact(command.Context(), finding, setup, load, c.warn)
			if err != nil {
				return err
			}
			return c.print(impact, func(w io.Writer, style report.Style) error { return report.Impact(w, impact, style) })
		}
		again, err := replay.Run(command.Context(), finding, run, setup, c.warn)
		if err == nil {
			err = c.print(again, func(w io.Writer, style report.Style) error { return report.Replay(w, again, style) })
		}
		if err == nil {
			err = db.SaveReplay(command.Context(), again)
		}
		if err == nil && again.Verdict != result.Fixed {
			return errVerdict
		}
		return err
	}
	return command
}

// printCurl prints the shell lines that log in, and send a finding's slow sequence or its twin.
func (c *cli) printCurl(run *result.Run, f result.Finding, twin bool) error {
	line := f.Curl
	if twin {
		line = f.Fast.Curl
	}
	if twin && line == "" {
		return fault.Input("%s has no curl line for a twin: a note has no twin, and the first release kept none", f.ID)
	}
	return c.print(map[string]string{"login": run.Login, "curl": line}, func(w io.Writer, _ report.Style) error {
		_, err := fmt.Fprintln(w, strings.TrimSpace(run.Login+"\n"+line))
		return err
	})
}

// One process keeps up maxRate, and maxLoad requests take some 200 MB.
const (
	maxRate     = 10_000
	maxLoad     = 1_000_000
	maxLoadTime = 6 * time.Hour
)

func checkLoad(command *cobra.Command, load replay.Traffic) error {
	changed := command.Flags().Changed
	switch {
	case !changed("rate") && (changed("time") || changed("share")):
		return fault.Input("--time and --share belong to a load; add --rate, such as --rate 100")
	case !changed("rate"):
	case !(load.Rate > 0 && load.Rate <= maxRate):
		return fault.Input("--rate must be above 0 and at most %d requests a second", maxRate)
	case !(load.Share > 0 && load.Share <= 1):
		return fault.Input("--share must be above 0 and at most 1, such as 0.05 for one request in twenty")
	case load.Time < time.Second || load.Time > maxLoadTime || load.Rate*load.Time.Seconds() > maxLoad:
		return fault.Input("--time must be from 1s to %v, and with --rate make at most %d requests", maxLoadTime, maxLoad)
	}
	return nil
}
