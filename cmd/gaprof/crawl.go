package main

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/crawl"
	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/importer"
	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/secret"
	"github.com/gaprof/gaprof/internal/wholefile"
)

// databaseVariable stands in a campaign for a database whose address has a password.
const databaseVariable = "DATABASE_URL"

// crawlFlags are those that `init` and `run URL` share.
type crawlFlags struct {
	login    string
	time     time.Duration
	settings importer.Settings
}

// crawlOnly are the flags that mean nothing without a crawl, and settingFlags those that go into the campaign.
var (
	crawlOnly    = []string{"login", "crawl-time"}
	settingFlags = []string{"agent", "database", "exclude", "insecure"}
)

func (f *crawlFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.login, "login", "", "log in through the form at this `path`, as $TARGET_USER with $TARGET_PASSWORD")
	flags.DurationVar(&f.time, "crawl-time", crawl.DefaultTime, "stop crawling after this long")
	flags.StringVar(&f.settings.Agent, "agent", "", "the `URL` of the app's agent, so that findings name their methods")
	flags.StringVar(&f.settings.Database, "database", "", "the app's postgres:// `URL` or SQLite file, for plans and indexes; it is only read")
	flags.StringArrayVar(&f.settings.Exclude, "exclude", nil, "never ask for the paths that match this `pattern`, such as '/admin/**'; may be repeated")
	flags.BoolVar(&f.settings.Insecure, "insecure", false, "accept any TLS certificate")
}

// firstChanged returns the first of these flags that the user gave, or "".
func firstChanged(command *cobra.Command, names []string) string {
	for _, name := range names {
		if command.Flags().Changed(name) {
			return name
		}
	}
	return ""
}

// settle checks the flags, and makes the database's address fit for a file that is shared and read from elsewhere.
func (f *crawlFlags) settle(warn func(string)) (err error) {
	if f.time <= 0 {
		return fault.Input("--crawl-time must be positive, such as 90s or 5m")
	}
	if f.settings.Agent != "" {
		if _, err := campaign.ParseAddress(f.settings.Agent); err != nil {
			return fault.Input("--agent: %w", err)
		}
	}
	switch database := f.settings.Database; {
	case secret.Find(database) != nil:
		f.settings.Database = "${" + databaseVariable + "}"
		if os.Getenv(databaseVariable) != database {
			warn("the database's address has a password, so the campaign names a variable; set " + databaseVariable + " to it for later commands")
		}
		err = os.Setenv(databaseVariable, database)
	case database != "" && !strings.ContainsAny(database, ":=$"):
		f.settings.Database, err = filepath.Abs(database)
	}
	return err
}

// crawl crawls an app, and on a terminal counts its pages.
func (c *cli) crawl(ctx context.Context, target *url.URL, sources []string, f crawlFlags) (*importer.Result, error) {
	started, pages := time.Now(), 0
	isTerminal := styleOf(c.stderr).Width > 0
	fmt.Fprintf(c.stderr, "Crawling %s for at most %v\n", secret.Mask(target.String()), f.time)
	imported, err := crawl.Campaign(ctx, crawl.Options{
		Target: target, Login: f.login, Sources: sources, Settings: f.settings, Time: f.time,
		Progress: func(fetched int) {
			pages = fetched
			if isTerminal {
				fmt.Fprintf(c.stderr, "\r%s", phrase.Count(pages, "page"))
			}
		},
	})
	if isTerminal {
		fmt.Fprint(c.stderr, "\r\x1b[K")
	}
	if imported != nil {
		fmt.Fprintf(c.stderr, "Fetched %s in %v\n", phrase.Count(pages, "page"), time.Since(started).Round(time.Second))
	}
	return imported, err
}

var notInName = regexp.MustCompile(`[^\w.-]+`)

// crawlToFile crawls the app for `run URL`, and returns the file in which it has kept the campaign.
func (c *cli) crawlToFile(ctx context.Context, address string, f crawlFlags) (string, error) {
	target, err := campaign.ParseAddress(address)
	if err != nil {
		return "", fault.Input("the app's URL: %w", err)
	}
	if err := f.settle(c.warn); err != nil {
		return "", err
	}
	imported, err := c.crawl(ctx, target, nil, f)
	if imported != nil {
		c.warnOfSources(imported)
		fmt.Fprint(c.stderr, imported.Summary())
	}
	if err != nil {
		return "", err
	}
	// An earlier campaign of this app may have been edited, so it is never replaced.
	name := notInName.ReplaceAllString(target.Host, "-")
	file := name + ".yaml"
	for n := 2; ; n++ {
		if _, err := os.Lstat(file); err != nil {
			break
		}
		file = fmt.Sprintf("%s-%d.yaml", name, n)
	}
	if err := wholefile.Write(file, imported.Campaign(name)); err != nil {
		return "", fault.Input("%w; run gaprof in a folder where it can keep the campaign", err)
	}
	fmt.Fprintf(c.stderr, "Kept the campaign in %s. To search again without a crawl: gaprof run %s\n", file, file)
	return file, nil
}
