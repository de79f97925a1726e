package importer

import (
	"slices"

	"github.com/gaprof/gaprof/internal/importer/draft"
)

// Crawl is what a crawl of the app has found. It is imported as one more source.
type Crawl struct {
	// Endpoints are the routes of the app's pages. Their paths are relative to the target, and they hold no credential.
	Endpoints []*draft.Endpoint
	// Exports are those of the Endpoints that give a page's data as a file. They are written, and excluded.
	Exports []*draft.Endpoint
	// Calls are the requests that the app's scripts made in a browser.
	Calls []*draft.Request
	// Skipped are the routes that are left out, each with the reason.
	Skipped  []Skip
	Warnings []string

	// WantsLogin switches on a login that the Calls or the sources show, even if the app has public pages too.
	WantsLogin bool
	// Login is the steps of a login through a form, and Canary a page that needs it. Each may be nil.
	Login  []*draft.Endpoint
	Canary *draft.Endpoint
}

// readCrawl accounts for the crawl as a source, and takes its calls as a recording.
func (im *importing) readCrawl() {
	c := im.Crawl
	if c == nil {
		return
	}
	source := &Source{File: withoutCredentials(im.Target.String()), Format: "crawl"}
	im.sources = append(im.sources, source)
	for range c.Endpoints {
		source.imported()
	}
	for _, skip := range c.Skipped {
		source.skip(draft.Place{Name: skip.Where}, skip.Reason)
	}
	for _, warning := range c.Warnings {
		source.warn(warning)
	}
	rec := &recording{importing: im, source: source}
	for _, call := range c.Calls {
		rec.add(call)
	}
	rec.end()
}

func (im *importing) crawledEndpoints() []*draft.Endpoint {
	if im.Crawl == nil {
		return nil
	}
	for _, e := range im.Crawl.Endpoints {
		im.secrets.scrub(e)
	}
	return im.Crawl.Endpoints
}

// finishCrawl gives the result the crawl's login and exports.
func (im *importing) finishCrawl(r *Result) {
	c := im.Crawl
	if c == nil {
		return
	}
	r.canary = c.Canary
	// An export that a source names as well has been merged into that one, and stays on.
	r.exports = slices.DeleteFunc(slices.Clone(c.Exports), func(e *draft.Endpoint) bool { return !slices.Contains(r.endpoints, e) })
	if c.Login != nil {
		r.login = &login{steps: c.Login}
	}
	if c.WantsLogin && r.login != nil && !r.login.isIncomplete {
		r.login.optional = false
	}
}
