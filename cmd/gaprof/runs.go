package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/gaprof/gaprof/internal/report"
)

func (c *cli) runsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "runs",
		Short:   "List the stored runs, newest first",
		Example: "  gaprof runs --db postgres://perf@db/gaprof",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			db, err := c.openStore(command.Context(), false)
			if err != nil {
				return err
			}
			defer db.Close()
			runs, err := db.Runs(command.Context())
			if err != nil {
				return err
			}
			return c.print(map[string]any{"runs": runs}, func(w io.Writer, style report.Style) error { return report.Runs(w, runs, style) })
		},
	}
}
