// Package crawl makes a campaign from an app's URL.
//
// It logs in through the app's own form, follows links and GET forms, and folds what it sees into routes. Apart from
// the login it sends only GETs in which the harm package sees no sign of harm, one at a time, and only to the target's
// origin. The site type holds what has been seen and sends nothing; the crawler fetches what the site asks for next.
// The importer writes the result, together with the user's other sources.
package crawl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/importer"
	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/measure"
)

const (
	// DefaultTime is the longest that a crawl takes unless its options say otherwise.
	DefaultTime = 3 * time.Minute
	// runMinutes is the budget of the campaign. With the longest crawl, it makes a quarter of an hour.
	runMinutes = 12
	// pageTimeout is well above what the slow pages of real apps take. The app goes on with a request that is given up,
	// which slows all later ones, and the slowest pages have the most links. A page that needs more is still written.
	pageTimeout = 20 * time.Second
	// closingShare is the part of the crawl's time that is kept for finding the canary and writing the campaign.
	closingShare = 20
)

// Options say which app to crawl, and what else goes into its campaign.
type Options struct {
	// Target is the app. It may have a base path, below which the crawl stays.
	Target *url.URL
	// Login is the path of the login page, or empty. The variables TARGET_USER and TARGET_PASSWORD fill its form.
	Login string
	// Sources are files, or URLs on the target. Their requests are added, and the crawl also starts from their reads.
	Sources []string
	// Settings go into the campaign. The crawl keeps to their Exclude and Insecure.
	Settings importer.Settings
	// Time bounds the crawl. Zero means DefaultTime.
	Time time.Duration
	// Confine, if set, holds the crawl to what an operator allows. Its Env must offer the login's variables.
	Confine *campaign.Confinement
	// Progress, if set, is told the number of pages that have been fetched, after each.
	Progress func(pages int)
}

// Campaign crawls an app. The result's Campaign method gives the text of the campaign. If nothing was found, there is
// an error, and perhaps still a result that says what was skipped.
func Campaign(ctx context.Context, o Options) (*importer.Result, error) {
	o.Time, o.Settings.Minutes = cmp.Or(o.Time, DefaultTime), cmp.Or(o.Settings.Minutes, runMinutes)
	c := &crawler{Options: o, deadline: time.Now().Add(o.Time - o.Time/closingShare), documents: map[string][]byte{}}
	defer c.close()
	for _, stage := range []func(context.Context) error{c.connect, c.readSources, c.logIn, c.findDescription, c.walk, c.browse, c.findCanary} {
		if err := stage(ctx); err != nil {
			return nil, err
		}
	}
	c.site.describe(&c.found)
	result, err := c.imported(ctx, c.found)
	if err != nil && result != nil {
		err = c.nothingFound()
	}
	return result, err
}

// crawler is the state of one crawl.
type crawler struct {
	Options
	deadline time.Time
	// campaign is the latest one that was made of what is known. It has the settings and the login.
	campaign *campaign.Campaign
	client   *client
	site     *site
	found    importer.Crawl
	// tour is nil until Chromium has been started. shell is the first page if a script draws all of it, and else nil.
	tour  *tour
	shell *url.URL
	// documents has the sources that were fetched, by their URL.
	documents map[string][]byte
	// home is the page that the login led to, or nil. loginPage is where the app has sent the crawl to log in, or "".
	home      *url.URL
	loginPage string
	// pages counts the requests for pages, and renewals the logins after the first.
	pages, renewals int
	// isDescribed is set once a description of the API is among the sources.
	isDescribed bool
}

func (c *crawler) close() {
	if c.client != nil {
		c.client.generator.Close()
	}
	if c.tour != nil {
		c.tour.close()
	}
}

func (c *crawler) warn(format string, args ...any) {
	c.found.Warnings = append(c.found.Warnings, fmt.Sprintf(format, args...))
}

// connect checks the options by reading them as a campaign, which also holds them to the confinement.
func (c *crawler) connect(ctx context.Context) error {
	if c.Confine != nil && slices.ContainsFunc(c.Sources, func(source string) bool { return !importer.IsURL(source) }) {
		return fault.Input("a crawl on the server reads no file; name only URLs on the target")
	}
	sources := c.Sources
	c.Sources = nil
	err := c.open(ctx)
	c.Sources = sources
	if err != nil {
		return err
	}
	c.site = newSite(c.Target, func(path string) bool { return c.campaign.Excludes(http.MethodGet, path) })
	return nil
}

// open makes a campaign of the settings, the sources and the login so far, and sends all later requests as it says.
// So the crawl itself proves that the campaign's login works.
func (c *crawler) open(ctx context.Context) error {
	known := c.found
	known.Endpoints = []*draft.Endpoint{{Method: http.MethodGet, Path: []draft.Part{{Text: "/"}}}}
	result, err := c.imported(ctx, known)
	if err != nil {
		return err
	}
	if c.campaign, err = campaign.Parse("the crawl's campaign", result.Campaign("crawl"), campaign.Options{Confine: c.Confine}); err != nil {
		return err
	}
	if c.client != nil {
		c.client.generator.Close()
	}
	if c.client, err = newClient(c.campaign, pageTimeout, maxPageBytes); err != nil {
		return err
	}
	c.client.session, err = measure.OpenSession(ctx, *c.campaign)
	return err
}

// imported returns what the importer makes of the sources and a crawl.
func (c *crawler) imported(ctx context.Context, found importer.Crawl) (*importer.Result, error) {
	var fetchErr error
	fetch := func(ctx context.Context, address string) ([]byte, error) {
		if c.documents[address] == nil {
			c.documents[address], fetchErr = measure.Fetch(ctx, c.campaign, address)
		}
		return c.documents[address], fetchErr
	}
	result, err := importer.Import(ctx, c.Sources, importer.Options{Target: c.Target, Fetch: fetch, Crawl: &found, Settings: c.Settings})
	if err != nil && fetchErr == nil && ctx.Err() == nil {
		err = fault.Input("%w", err)
	}
	return result, err
}

// readSources takes the sources' credentials, and has the crawl start from their reads too.
func (c *crawler) readSources(ctx context.Context) error {
	if len(c.Sources) == 0 {
		return nil
	}
	if err := c.open(ctx); err != nil {
		return err
	}
	for _, address := range firstRequests(c.campaign) {
		c.site.add(address, nil)
	}
	return nil
}

func (c *crawler) nothingFound() error {
	switch {
	case c.loginPage != "" && c.Login == "":
		return fault.Input("the app asks for a login; set TARGET_USER and TARGET_PASSWORD, and add --login %s", c.loginPage)
	case len(c.found.Skipped) > 0:
		return fmt.Errorf("the crawl found no page: %s was skipped, since %s; give the URL of a page that has links, or a file that lists requests",
			c.found.Skipped[0].Where, c.found.Skipped[0].Reason)
	}
	return errors.New("the crawl found no page; give the URL of a page that has links, or a file that lists requests")
}
