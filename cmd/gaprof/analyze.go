package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/gaprof/gaprof/internal/analyze"
	"github.com/gaprof/gaprof/internal/report"
	"github.com/gaprof/gaprof/internal/source"
)

func (c *cli) analyzeCommand() *cobra.Command {
	var frames source.Frames
	command := &cobra.Command{
		Use:     "analyze FILE...",
		Short:   "Rank methods from recorded traces: OTLP JSON or GA-Prof logs",
		Example: "  gaprof analyze traces.jsonl\n  gaprof analyze --library org.hibernate. --json monday.log.gz",
		Args:    cobra.MinimumNArgs(1),
	}
	command.Flags().StringArrayVar(&frames.App, "app", nil, "rank only the methods whose name or file has this text; may be repeated")
	command.Flags().StringArrayVar(&frames.Library, "library", nil, "charge the methods whose name or file has this text to their callers; may be repeated")
	command.RunE = func(command *cobra.Command, files []string) error {
		analysis, err := analyze.Files(command.Context(), files, frames)
		if err != nil {
			return err
		}
		return c.print(analysis, func(w io.Writer, style report.Style) error { return report.Analysis(w, analysis, style) })
	}
	return command
}
