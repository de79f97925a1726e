package main

import (
	"bytes"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/report"
)

func (c *cli) reportCommand() *cobra.Command {
	var format, output string
	var all bool
	command := &cobra.Command{
		Use:     "report [RUN]",
		Short:   "Print a stored run, by default the latest",
		Example: "  gaprof report --all\n  gaprof report 3f9a1c07 --format json -o run.json",
		Args:    cobra.MaximumNArgs(1),
	}
	command.Flags().StringVar(&format, "format", "text", "text or json")
	command.Flags().StringVarP(&output, "output", "o", "", "write to this file")
	command.Flags().BoolVar(&all, "all", false, "print all of the text, not only what fits a screen")
	command.RunE = func(command *cobra.Command, args []string) error {
		if format != "text" && format != "json" {
			return fault.Input("unknown format %q; choose text or json", format)
		}
		c.json = c.json || format == "json"
		db, err := c.openStore(command.Context(), false)
		if err != nil {
			return err
		}
		defer db.Close()
		run, _, err := db.Run(command.Context(), strings.Join(args, ""))
		if err != nil {
			return err
		}
		var file bytes.Buffer
		if output != "" {
			c.stdout = &file
		}
		err = c.print(run, func(w io.Writer, style report.Style) error { return report.Run(w, run, style, all) })
		if err == nil && output != "" {
			if err := os.WriteFile(output, file.Bytes(), 0o666); err != nil {
				return fault.Input("cannot write the report: %w", err)
			}
		}
		return err
	}
	return command
}
