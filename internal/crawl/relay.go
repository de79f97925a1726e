package crawl

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gaprof/gaprof/internal/crawl/browser"
	"github.com/gaprof/gaprof/internal/harm"
	"github.com/gaprof/gaprof/internal/importer"
	"github.com/gaprof/gaprof/internal/importer/draft"
	"github.com/gaprof/gaprof/internal/secret"
	"github.com/gaprof/gaprof/workload"
)

const (
	// maxCodeBytes is the largest script that a page is given. The bundles of large apps reach a third of it.
	maxCodeBytes = 32 << 20
	// maxCalls and maxCallBytes bound the requests of a page that polls, and the memory of their responses.
	maxCalls     = 3000
	maxCallBytes = 128 << 20
	// maxInFlight is how many requests the app is sent at once. A browser of its own would send as many.
	maxInFlight = 6
	// maxForeign is how many other origins a warning names.
	maxForeign = 5
)

// relay stands between the browser and the app. It sends what the crawl may send, and records the page's calls,
// also those that it blocks: the importer lists them as writes. It is safe for concurrent use.
type relay struct {
	site   *site
	client *client
	// isLoggingIn is set while the login's form is being sent.
	isLoggingIn atomic.Bool
	inFlight    chan struct{}

	mu    sync.Mutex
	calls []*draft.Request
	bytes int
	// foreign has the other origins from which the page wanted code or data.
	foreign map[string]bool
	// login is the response to the last write of the login.
	login response
}

var (
	renewals = draft.NewVocabulary("refresh renew")
	sessions = draft.NewVocabulary("auth token session jwt")
)

// permits reports whether a request on the target's origin may be sent.
func (y *relay) permits(r browser.Request) bool {
	path, isInside := y.site.relative(r.URL)
	switch {
	case r.Method == http.MethodPost && y.isLoggingIn.Load():
		return importer.IsLoginStep(r.URL.Path) || strings.Contains(strings.ToLower(string(r.Body)), "password")
	case isInside && y.site.excludes(path):
		return false
	case r.Method == http.MethodPost: // an app that has been loaded anew takes up its login again
		return importer.IsLoginStep(r.URL.Path) && renewals.In(r.URL.Path) && sessions.In(r.URL.Path)
	case r.Method != http.MethodGet:
		return false
	case r.Kind == browser.Code && importer.IsAsset(r.URL, ""): // its name may be that of the page it draws, such as DeleteUser.js
		return true
	}
	for name := range r.Header {
		if harm.JudgeHeader(name, r.Header.Get(name)).Harmful() {
			return false
		}
	}
	signs := harm.Request{Path: strings.Split(strings.TrimPrefix(r.URL.Path, "/"), "/"), Parameters: parseQuery(r.URL.RawQuery)}
	return !harm.Judge(signs).Harmful() && !strings.HasPrefix(r.URL.Query().Get("query"), "mutation")
}

func (y *relay) handle(ctx context.Context, r browser.Request) *browser.Response {
	if !y.admits(r) {
		return nil
	}
	if !y.permits(r) {
		y.record(r, response{})
		return nil
	}
	d := workload.Definition{Method: r.Method}
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		// A response from the browser's cache would not be recorded.
		if !strings.HasPrefix(name, "If-") && name != "Accept-Encoding" {
			d.Header = append(d.Header, workload.Field{Key: name, Value: workload.Const{Value: r.Header.Get(name)}})
		}
	}
	if len(r.Body) > 0 {
		d.Body, d.Encoding = workload.Const{Value: string(r.Body)}, workload.Raw
	}
	y.inFlight <- struct{}{}
	got, err := y.client.send(ctx, r.URL, d)
	<-y.inFlight
	if err != nil {
		return nil
	}
	y.record(r, got)
	if got.Err != nil {
		return nil
	}
	return &browser.Response{Status: got.Status, Header: got.Response.Header, Body: got.Response.Body}
}

// admits reports whether a request is for the target's origin, and within the limit on their number.
func (y *relay) admits(r browser.Request) bool {
	y.mu.Lock()
	defer y.mu.Unlock()
	origin := workload.Origin(r.URL)
	if origin != workload.Origin(y.site.target) {
		if r.Kind != browser.Document && len(y.foreign) < maxForeign {
			y.foreign[origin] = true
		}
		return false
	}
	return len(y.calls) < maxCalls
}

// record notes a request with its response, which is empty if it was blocked.
func (y *relay) record(r browser.Request, got response) {
	y.mu.Lock()
	defer y.mu.Unlock()
	if r.Method == http.MethodPost && got.Status != 0 && y.isLoggingIn.Load() {
		y.login = got
	}
	path, isInside := y.site.relative(r.URL)
	isExcluded := isInside && got.Status == 0 && y.site.excludes(path)
	// Every view of the app has the same document, and only the login may need a token from it.
	isShell := r.Kind == browser.Document && r.Method == http.MethodGet && len(y.calls) > 0
	if r.Kind == browser.Code || isExcluded || isShell {
		return
	}
	call := &draft.Request{Place: draft.Titled(0, r.Method+" "+secret.Mask(r.URL.Path)), Method: r.Method, URL: r.URL.String(), Headers: pairsOf(r.Header), Body: string(r.Body)}
	header := http.Header(got.Response.Header)
	call.Response = draft.Response{Status: got.Status, Type: got.mediaType(), Location: header.Get("Location"), Headers: pairsOf(header)}
	y.bytes += len(r.Body) + len(got.Response.Body)
	if y.bytes < maxCallBytes {
		call.Response.Body = string(got.Response.Body)
	}
	y.calls = append(y.calls, call)
}

func pairsOf(header http.Header) (pairs []draft.Pair) {
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for _, value := range header[name] {
			pairs = append(pairs, draft.Pair{Name: name, Value: value})
		}
	}
	return pairs
}

// recorded returns the calls so far, and the response to the login.
func (y *relay) recorded() ([]*draft.Request, response) {
	y.mu.Lock()
	defer y.mu.Unlock()
	return slices.Clone(y.calls), y.login
}
