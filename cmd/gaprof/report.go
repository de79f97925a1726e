package main

import (
	"bytes"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/report"
	"github.com/gaprof/gaprof/internal/report/html"
	"github.com/gaprof/gaprof/internal/result"
)

// renderer writes a run. The gate is nil if the run had none.
type renderer func(io.Writer, *result.Run, *result.Gate) error

func (c *cli) renderers(all bool) map[string]renderer {
	return map[string]renderer{
		"html": html.Report, "markdown": report.Markdown, "junit": report.JUnit,
		"text":   func(w io.Writer, run *result.Run, _ *result.Gate) error { return report.Run(w, run, styleOf(w), all) },
		"json":   func(w io.Writer, run *result.Run, _ *result.Gate) error { return report.JSON(w, run) },
		"csv":    func(w io.Writer, run *result.Run, _ *result.Gate) error { return report.CSV(w, run) },
		"pprof":  func(w io.Writer, run *result.Run, _ *result.Gate) error { return report.Pprof(w, run) },
		"har":    func(w io.Writer, run *result.Run, _ *result.Gate) error { return report.HAR(w, run) },
		"vegeta": func(w io.Writer, run *result.Run, _ *result.Gate) error { return report.Vegeta(w, run, c.warn) },
	}
}

func (c *cli) reportCommand() *cobra.Command {
	var format, output string
	var all bool
	formats := strings.Join(slices.Sorted(maps.Keys(c.renderers(all))), ", ")
	command := &cobra.Command{
		Use:     "report [RUN]",
		Short:   "Print a stored run, by default the latest",
		Example: "  gaprof report --all\n  gaprof report 3f9a1c07 --format html -o run.html\n  gaprof report --format vegeta | vegeta attack -format=json -duration=10s",
		Args:    cobra.MaximumNArgs(1),
	}
	command.Flags().StringVar(&format, "format", "text", "one of "+formats)
	command.Flags().StringVarP(&output, "output", "o", "", "write to this file")
	command.Flags().BoolVar(&all, "all", false, "print all of the text, not only what fits a screen")
	command.RunE = func(command *cobra.Command, args []string) error {
		format = strings.ToLower(format)
		if c.json && !command.Flags().Changed("format") {
			format = "json"
		}
		render := c.renderers(all)[format]
		switch {
		case render == nil:
			return fault.Input("unknown format %q; choose one of %s", format, formats)
		case c.json && format != "json":
			return fault.Input("--json and --format %s ask for different things; leave one out", format)
		case format == "pprof" && output == "" && styleOf(c.stdout).Width > 0:
			return fault.Input("a profile is not for the terminal; write it with -o run.pb.gz, and open that with `go tool pprof`")
		}
		db, err := c.openStore(command.Context(), false)
		if err != nil {
			return err
		}
		defer db.Close()
		run, gate, err := c.storedReport(command.Context(), db, strings.Join(args, ""))
		if err == nil && format == "html" {
			err = db.AddExplanations(command.Context(), run)
		}
		if err != nil {
			return err
		}
		if output == "" {
			return render(c.stdout, run, gate)
		}
		var file bytes.Buffer
		if err := render(&file, run, gate); err != nil {
			return err
		}
		if err := os.WriteFile(output, file.Bytes(), 0o666); err != nil {
			return fault.Input("cannot write the report: %w", err)
		}
		return nil
	}
	return command
}
