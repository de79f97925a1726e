package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/importer"
	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/internal/report"
	"github.com/gaprof/gaprof/internal/wholefile"
)

type initFlags struct {
	target, output string
	force, crawl   bool
	crawlFlags
}

func (c *cli) initCommand() *cobra.Command {
	var f initFlags
	command := &cobra.Command{
		Use:   "init [--crawl] [SOURCE...] --target URL",
		Short: "Write a campaign from a crawl of the app, or from the files that you have",
		Long: "Write a campaign from OpenAPI, HAR, Postman, Bruno, .http files, JMeter, vegeta targets, curl commands,\n" +
			"URL lists or logs. A source is a file, a Bruno folder, or a URL on the target. Nothing else is sent,\n" +
			"unless --crawl has gaprof follow the app's links and GET forms too.",
		Example: "  gaprof init --crawl --login /login --target https://staging.example.com -o campaign.yaml\n" +
			"  gaprof init openapi.yaml session.har --target https://staging.example.com -o campaign.yaml",
		RunE: func(command *cobra.Command, sources []string) error {
			if name := firstChanged(command, crawlOnly); name != "" && !f.crawl {
				return fault.Input("--%s needs --crawl", name)
			}
			if len(sources) == 0 && !f.crawl {
				return fault.Input("name a file that lists requests, or add --crawl")
			}
			return c.initialize(command.Context(), sources, f)
		},
	}
	command.Flags().StringVar(&f.target, "target", "", "the app's `URL`, which may have a base path (required)")
	command.Flags().StringVarP(&f.output, "output", "o", "campaign.yaml", "the `file` to write, or - for standard output")
	command.Flags().BoolVar(&f.force, "force", false, "replace the file if it exists")
	command.Flags().BoolVar(&f.crawl, "crawl", false, "crawl the app, starting also from what the sources name")
	f.register(command)
	return command
}

func (c *cli) initialize(ctx context.Context, sources []string, f initFlags) error {
	target, err := campaign.ParseAddress(f.target)
	switch {
	case f.target == "":
		return fault.Input("name the app with --target, such as --target http://127.0.0.1:8080")
	case err != nil:
		return fault.Input("--target: %w", err)
	case f.output == "-" && c.json:
		return fault.Input("--json needs standard output; give -o a file")
	}
	if info, err := os.Stat(f.output); err == nil && info.Mode().IsRegular() && !f.force {
		return fault.Input("%s exists; choose another file with -o, or replace it with --force", f.output)
	}
	if err := f.settle(c.warn); err != nil {
		return err
	}
	var imported *importer.Result
	if f.crawl {
		imported, err = c.crawl(ctx, target, sources, f.crawlFlags)
	} else {
		imported, err = importSources(ctx, sources, target, f.settings)
	}
	if imported == nil {
		return err
	}
	c.warnOfSources(imported)
	text := imported.Summary()
	switch {
	case f.output == "-":
		fmt.Fprint(c.stderr, text)
		if err == nil {
			_, err = c.stdout.Write(imported.Campaign(target.Hostname()))
		}
		return err
	case err == nil:
		if err := wholefile.Write(f.output, imported.Campaign(campaignName(f.output))); err != nil {
			return fault.Input("%w; choose another file with -o", err)
		}
		text += imported.Advice(f.output)
	}
	return errors.Join(err, c.print(imported, func(w io.Writer, _ report.Style) error {
		_, err := io.WriteString(w, text)
		return err
	}))
}

func (c *cli) warnOfSources(imported *importer.Result) {
	for _, source := range imported.Sources {
		for _, warning := range source.Warnings {
			c.warn(source.File + ": " + warning)
		}
	}
}

// campaignName is that of the file, or of its folder if the file's says nothing: campaigns of one name share their baseline.
func campaignName(file string) string {
	name := strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
	if path, err := filepath.Abs(file); err == nil && name == "campaign" {
		return cmp.Or(strings.Trim(filepath.Base(filepath.Dir(path)), `/\`), name)
	}
	return name
}

// importSources blames the user for every failure but that of the target to serve a source.
func importSources(ctx context.Context, sources []string, target *url.URL, settings importer.Settings) (*importer.Result, error) {
	var fetchErr error
	fetch := func(ctx context.Context, address string) (data []byte, err error) {
		bare, err := campaign.Parse("--target", fmt.Appendf(nil, "{target: %q, tls: {insecure: %t}, requests: [{get: /}]}", target, settings.Insecure), campaign.Options{})
		if err == nil {
			data, fetchErr = measure.Fetch(ctx, bare, address)
		}
		return data, errors.Join(err, fetchErr)
	}
	imported, err := importer.Import(ctx, sources, importer.Options{Target: target, Fetch: fetch, Settings: settings})
	if err != nil && fetchErr == nil {
		err = fault.Input("%w", err)
	}
	return imported, err
}
