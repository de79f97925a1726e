package crawl

import (
	"context"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/PuerkitoBio/goquery"

	"github.com/gaprof/gaprof/internal/crawl/browser"
	"github.com/gaprof/gaprof/internal/harm"
	"github.com/gaprof/gaprof/internal/importer/draft"
)

const (
	// A shell has no more text and links than a notice for browsers without scripts, or a footer.
	maxShellText, maxShellLinks = 300, 3
	// maxClicks is how many controls are tried on one view. Each takes half a second.
	maxClicks = 8

	clickables  = `button, [role=tab], [role=button], [role=menuitem], [role=link], th[aria-sort], th[class*=sort], a:not([href])`
	textBoxes   = `input:not([type]), input[type="text" i], input[type="email" i], input[type="search" i], input[type="tel" i]`
	hashRouting = "#"
)

// isShell reports whether a page is only the frame into which a script draws a single-page app.
func isShell(r response) bool {
	doc, err := parseHTML(r.mediaType(), r.Response.Body)
	if err != nil || !r.isOK() || !strings.Contains(r.mediaType(), "html") || doc.Find("script").Length() == 0 {
		return false
	}
	doc.Find("script, style, noscript, template").Remove()
	text := strings.Join(strings.Fields(doc.Find("body").Text()), " ")
	return len(text) <= maxShellText && doc.Find("a[href]").Length() <= maxShellLinks && doc.Find("form[action]").Length() == 0
}

// tour is the crawl of a single-page app. Its views are chosen as pages are, and what it keeps is their calls.
type tour struct {
	tab   *browser.Browser
	relay *relay
	views *site
	// shown is the latest view, and doc its page.
	shown browser.View
	doc   *goquery.Document
	// tried has the labels of the controls that have been clicked, and the names of the boxes that have been typed into.
	tried map[string]bool
}

// startTour opens an address in Chromium, logged in as the crawl is.
func (c *crawler) startTour(ctx context.Context, address *url.URL) error {
	client, err := newClient(c.campaign, pageTimeout, maxCodeBytes)
	if err != nil {
		return err
	}
	client.session = c.client.session
	t := &tour{views: newSite(c.Target, c.site.excludes), tried: map[string]bool{}}
	t.relay = &relay{site: c.site, client: client, inFlight: make(chan struct{}, maxInFlight), foreign: map[string]bool{}}
	if t.tab, err = browser.Start(ctx, t.relay.handle); err != nil {
		return err
	}
	c.tour = t
	return t.see(t.tab.Open(address))
}

func (t *tour) close() {
	t.tab.Close()
	t.relay.client.generator.Close()
}

// see takes what an action has led to as the latest view.
func (t *tour) see(view browser.View, err error) error {
	if err != nil {
		return err
	}
	t.shown = view
	t.doc, err = goquery.NewDocumentFromReader(strings.NewReader(view.HTML[:min(len(view.HTML), maxPageBytes)]))
	return err
}

// blocked names the other origins that the page asked for, as a clause that starts with a comma, or returns "".
func (t *tour) blocked() string {
	t.relay.mu.Lock()
	defer t.relay.mu.Unlock()
	if len(t.relay.foreign) == 0 {
		return ""
	}
	return ", where the crawl blocked its requests to " + strings.Join(slices.Sorted(maps.Keys(t.relay.foreign)), " and ")
}

// browse crawls the app in Chromium if its first page is a shell. A browser that fails costs only the calls that it has not seen.
func (c *crawler) browse(ctx context.Context) (err error) {
	if c.tour == nil && c.shell == nil {
		return nil
	}
	if c.tour == nil {
		err = c.startTour(ctx, c.shell)
	}
	if c.tour != nil {
		if err == nil {
			err = c.visitViews()
		}
		c.found.Calls, _ = c.tour.relay.recorded()
		if blocked := c.tour.blocked(); blocked != "" {
			c.warn("the app ran in Chromium%s", blocked)
		}
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, browser.ErrMissing):
		c.warn("this is a single-page app, and %v; install it, so that the crawl sees the app's API calls", err)
	case err != nil:
		c.warn("the crawl in Chromium ended early: %v", err)
	}
	return nil
}

func (c *crawler) visitViews() error {
	t := c.tour
	l := t.views.add(asPath(t.shown.URL), nil)
	for l != nil {
		c.countPage()
		if err := c.explore(l); err != nil {
			return err
		}
		next, ok := t.views.next(true)
		if !ok || next.reason == survey {
			return nil
		}
		if limit := c.limitReached(0); limit != "" {
			return errors.New(limit)
		}
		l = next.link
		if err := t.open(fromPath(l.url)); err != nil {
			return err
		}
	}
	return nil
}

// open shows a view through the app's router, or by loading it if that changes nothing.
func (t *tour) open(address *url.URL) error {
	before := t.shown.HTML
	if err := t.see(t.tab.Go(address)); err != nil || t.shown.HTML != before {
		return err
	}
	return t.see(t.tab.Open(address))
}

// explore takes the links of the view that is shown, and tries its controls, each of which may show more.
func (c *crawler) explore(l *link) error {
	t := c.tour
	l.visit = &visit{size: len(t.shown.HTML)}
	t.take(l)
	at := t.shown.URL
	for clicks := 0; clicks < maxClicks && c.limitReached(0) == ""; clicks++ {
		acted, err := t.tryControl()
		if err != nil || !acted {
			return err
		}
		if err := t.see(t.tab.Settle()); err != nil {
			return err
		}
		t.take(l)
		if asPath(t.shown.URL).Path != asPath(at).Path {
			t.views.add(asPath(t.shown.URL), l)
			if err := t.open(at); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *tour) take(l *link) {
	p := readHTML(t.shown.URL, t.doc)
	for i, a := range p.anchors {
		p.anchors[i].url = asPath(a.url)
	}
	p.forms = nil // a script handles them
	if l.visit.outline == nil {
		l.visit.outline, l.visit.text = p.outline, t.views.words.hash(p.texts...)
	}
	t.views.take(l, p)
}

// tryControl clicks a button whose label shows no harm, or else searches for a word. It reports false if none is left.
// The search comes last, since it may empty the list that the buttons work on.
func (t *tour) tryControl() (bool, error) {
	for i, element := range t.doc.Find(clickables).EachIter() {
		control := harm.ControlOf(element)
		control.Form = true // a button is judged as strictly as that of a form
		name := asPath(t.shown.URL).Path + " " + strings.Join(control.Labels, " ")
		if placeOf(element.Nodes[0]).inMenu {
			name = strings.Join(control.Labels, " ")
		}
		name = withoutDigits(name)
		if len(control.Labels) == 0 || t.tried[name] || blankForms.In(control.Labels[0]) || harm.Judge(harm.Request{Control: control}).Harmful() {
			continue
		}
		t.tried[name] = true
		if clicked, err := t.tab.Click(browser.Element{Selector: clickables, Index: i}, element.Text()); clicked || err != nil {
			return clicked, err
		}
	}
	return t.trySearch()
}

func (t *tour) trySearch() (bool, error) {
	for i, box := range t.doc.Find(textBoxes).EachIter() {
		name := box.AttrOr("type", "") + " " + box.AttrOr("name", "") + " " + box.AttrOr("placeholder", "") + " " + box.AttrOr("aria-label", "")
		if !searchNames.In(strings.TrimPrefix(name, "text ")) || t.tried[name] || len(t.views.words.counts) == 0 {
			continue
		}
		t.tried[name] = true
		typed, err := t.tab.Type(browser.Element{Selector: textBoxes, Index: i}, t.views.words.searches()[0])
		if typed {
			return true, t.tab.PressEnter()
		} else if err != nil {
			return false, err
		}
	}
	return false, nil
}

// asPath makes a path of a route that stands in a fragment, such as /#/orders?page=2, so that it folds like any other.
func asPath(u *url.URL) *url.URL {
	route, err := url.Parse(strings.TrimPrefix(u.EscapedFragment(), "!"))
	if err != nil || !strings.HasPrefix(route.Path, "/") || route.Host != "" {
		return u
	}
	mark := hashRouting
	if strings.HasPrefix(u.Fragment, "!") {
		mark += "!"
	}
	return &url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path + mark + route.Path, RawQuery: route.RawQuery}
}

// fromPath undoes asPath.
func fromPath(u *url.URL) *url.URL {
	before, route, isHash := strings.Cut(u.Path, hashRouting)
	if !isHash {
		return u
	}
	if u.RawQuery != "" {
		route += "?" + draft.Unescape(u.RawQuery)
	}
	return &url.URL{Scheme: u.Scheme, Host: u.Host, Path: before, Fragment: route}
}
