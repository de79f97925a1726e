package crawl

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/clock"
	"github.com/gaprof/gaprof/internal/harm"
	"github.com/gaprof/gaprof/internal/importer"
	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/internal/secret"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	// maxPages is the most requests of a crawl. Apps with hundreds of routes need about half of it.
	maxPages = 1000
	// extraShare is the part of the crawl's time that may go on refining known routes, and again on looking for large
	// records. What the crawl does not use, the search has.
	extraShare = 6
	// maxSilences is how many requests in a row may go unanswered before the crawl stops adding to the app's trouble.
	maxSilences = 5
	// maxWaits and longestWait bound the patience with an app that asks for fewer requests.
	maxWaits    = 3
	longestWait = 15 * time.Second
)

// firstRequests returns the plainest address of each read of a campaign that needs no other request first.
func firstRequests(c *campaign.Campaign) (addresses []*url.URL) {
	for _, e := range c.Workload {
		m, ok := workload.Workload{e}.Visit(workload.Sequence{{Values: e.Least()}}, nil).Message(0)
		if u, err := url.Parse(c.Target.String() + m.URL); ok && err == nil && m.Method == http.MethodGet && !e.Write {
			addresses = append(addresses, u)
		}
	}
	return addresses
}

// root returns the address of the target's own page.
func (c *crawler) root() *url.URL {
	return c.Target.ResolveReference(&url.URL{Path: c.Target.Path + "/"})
}

// walk fetches links until none is likely to show anything new, or a limit is reached.
func (c *crawler) walk(ctx context.Context) error {
	c.site.add(c.root(), nil)
	c.site.add(c.Target, nil) // some apps serve their base path only without a slash
	if c.home != nil {
		c.site.add(c.home, nil)
	}
	spent := map[reason]time.Duration{}
	var previous *link
	for silences := 0; ; {
		next, ok := c.site.next(spent[listedRecord]+spent[newOptions] < c.Time/extraShare)
		if !ok || next.reason == survey && spent[survey] > c.Time/extraShare {
			break
		}
		if limit := c.limitReached(silences); limit != "" && previous != nil {
			if next.reason < heavierView {
				c.warn("the crawl ended early, since %s; the routes that it saw and did not fetch are written too", limit)
			}
			break
		}
		started := time.Now()
		r, err := c.fetchInTime(ctx, next.link, previous)
		if errors.Is(err, errTimeOver) {
			continue // the next round says so
		} else if err != nil {
			return err
		}
		previous, silences = next.link, silences+1
		if r.Err == nil {
			silences = 0
		}
		spent[next.reason] += time.Since(started)
	}
	if c.site.isFull {
		c.warn("only the first %d links were kept", maxLinks)
	}
	if c.loginPage != "" && len(c.campaign.Login) == 0 {
		c.warn("some pages ask for a login; to reach them, add --login %s", c.loginPage)
	}
	return nil
}

func (c *crawler) limitReached(silences int) string {
	switch {
	case time.Now().After(c.deadline):
		return fmt.Sprintf("its %v were over", c.Time)
	case c.pages >= maxPages:
		return fmt.Sprintf("it had fetched the limit of %d pages", maxPages)
	case silences >= maxSilences:
		return fmt.Sprintf("the app left %d requests in a row without a response", maxSilences)
	}
	return ""
}

var errTimeOver = errors.New("the crawl's time is over")

// fetchInTime gives up on a link at the crawl's deadline, unless it is the first.
func (c *crawler) fetchInTime(ctx context.Context, l, previous *link) (response, error) {
	if previous == nil {
		return c.fetch(ctx, l, nil)
	}
	ctx, cancel := context.WithDeadlineCause(ctx, c.deadline, errTimeOver)
	defer cancel()
	return c.fetch(ctx, l, previous)
}

// fetch asks for a link, and gives the site what came of it. previous is the link that was fetched before, or nil.
func (c *crawler) fetch(ctx context.Context, l, previous *link) (response, error) {
	r, err := c.getPatiently(ctx, l.url)
	if err == nil && r.asksForLogin {
		var wasLost bool
		if wasLost, err = c.renewLogin(ctx, previous); wasLost && err == nil {
			r, err = c.getPatiently(ctx, l.url)
		}
	}
	if err != nil {
		return r, err
	}
	if hint := certificateHint(r.Err); hint != "" && previous == nil {
		return r, fmt.Errorf("cannot reach the target: %w%s", r.Err, hint)
	}
	c.countPage()
	l.visit = &visit{took: r.Time, size: int(r.Bytes), timedOut: r.Outcome == traces.TimedOut}
	switch {
	case l.visit.timedOut:
	case r.asksForLogin:
		l.visit.failure = "it asks for a login"
		c.noteLoginPage(l, r)
	case r.Redirect != nil:
		c.redirected(l, r)
	case !r.isOK():
		l.visit.failure = "the app answered " + measure.Describe(r.Reply)
	case importer.IsAsset(l.url, r.mediaType()):
		l.visit.failure = "a static file"
	case strings.HasPrefix(http.Header(r.Response.Header).Get("Content-Disposition"), "attachment"):
		// The links in a file are meant for where it is saved.
	default:
		if c.shell == nil && l.isEntrance() && isShell(r) {
			c.shell = l.url
		}
		c.read(l, r)
	}
	return r, nil
}

func (c *crawler) countPage() {
	c.pages++
	if c.Progress != nil {
		c.Progress(c.pages)
	}
}

// getPatiently waits and asks again while the app asks for fewer requests.
func (c *crawler) getPatiently(ctx context.Context, u *url.URL) (response, error) {
	for waits := 0; ; waits++ {
		r, err := c.client.get(ctx, u)
		if err != nil || r.Status != http.StatusTooManyRequests || waits == maxWaits || time.Now().After(c.deadline) {
			return r, err
		}
		wait := time.Second << waits
		if seconds, err := strconv.ParseUint(http.Header(r.Response.Header).Get("Retry-After"), 10, 16); err == nil {
			wait = time.Duration(seconds) * time.Second
		}
		if err := clock.Sleep(ctx, min(wait, longestWait, time.Until(c.deadline))); err != nil {
			return r, err
		}
	}
}

func (c *crawler) noteLoginPage(l *link, r response) {
	page := l.url
	if r.Redirect != nil {
		page = r.Redirect
	}
	if path, isInside := c.site.relative(page); isInside && c.loginPage == "" && r.Status != http.StatusUnauthorized {
		c.loginPage = secret.Mask(path)
	}
}

// redirected takes the end of a redirect for one more link. The link itself shows nothing, and may have changed something.
func (c *crawler) redirected(l *link, r response) {
	l.visit.failure = "it only redirects"
	signs := l.signs()
	signs.Status, signs.Location = r.Status, r.Redirect.RequestURI()
	l.doubt = harm.Judge(signs)
	if _, isInside := c.site.relative(r.Redirect); !isInside {
		l.visit.failure = "it redirects to outside the target, to " + secret.Mask(workload.Origin(r.Redirect))
	}
	c.site.add(r.Redirect, l)
}

func (c *crawler) read(l *link, r response) {
	if r.Response.Cut && len(r.Response.Body) < maxPageBytes {
		l.visit.failure = "it is a stream"
		return
	}
	p, err := readPage(l.url, r.mediaType(), r.Response.Body)
	switch {
	case err != nil && !r.Response.Cut:
		l.visit.failure = secret.Mask(err.Error())
	case p != nil:
		l.visit.outline, l.visit.text = p.outline, c.site.words.hash(p.texts...)
		c.site.take(l, p)
	}
}
