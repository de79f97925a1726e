// Package browser shows a web app in Chromium, for the crawl of a single-page app.
//
// The browser has no network: no name or address resolves in it. Each of its requests goes to the caller's Handler,
// which sends it or blocks it. So a page can reach nothing that the caller has not seen, whether by a script, a socket
// or a worker. What to allow, and where to click, is the crawl package's business.
package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
)

// ErrMissing says that no browser is installed.
var ErrMissing = errors.New("there is no Chromium on the PATH")

// Kind is what a page wants a request for.
type Kind uint8

// The kinds of request that reach a Handler. Images, fonts, streams and beacons are blocked without asking.
const (
	Document Kind = iota
	// Code is a script or a style sheet.
	Code
	// Call is a script's own request.
	Call
)

// Request is one that a page makes. Its header has the browser's cookies.
type Request struct {
	Kind   Kind
	Method string
	URL    *url.URL
	Header http.Header
	Body   []byte
}

// Response is what the page is given. Its body is not compressed.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// Handler responds to a request, or blocks it by returning nil. It is called from several goroutines at once.
type Handler func(context.Context, Request) *Response

// Browser is one tab. Its methods are not safe for concurrent use, and end when the context of Start does.
type Browser struct {
	ctx  context.Context
	quit func()
	// started and finished count the page's requests.
	started, finished atomic.Int64
	handlers          sync.WaitGroup
}

// restraints runs before each page's own scripts. It refuses what a dialog asks, and takes away the two ways to the
// network that make no request of the page's own.
const restraints = `window.alert = () => {}; window.confirm = () => false; window.prompt = () => null; window.open = () => null;
	delete Navigator.prototype.serviceWorker; delete window.RTCPeerConnection; delete window.webkitRTCPeerConnection;`

func executable() (string, error) {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", ErrMissing
}

// Start starts Chromium with an empty profile. Close it to end the process.
func Start(ctx context.Context, handle Handler) (*Browser, error) {
	path, err := executable()
	if err != nil {
		return nil, err
	}
	ctx, quit := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.WindowSize(1400, 1000), chromedp.DisableGPU, chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-popup-blocking", false),
		// Chromium refuses to start as root with its sandbox.
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	)...)
	ctx, closeTab := chromedp.NewContext(ctx)
	b := &Browser{ctx: ctx, quit: func() { closeTab(); quit() }}
	paused := chromedp.Events(ctx, fetch.RequestPaused)
	b.handlers.Go(func() {
		for event, err := range paused {
			if err != nil {
				return
			}
			b.started.Add(1)
			b.handlers.Go(func() { b.respond(event, handle) })
		}
	})
	_, err = chromedp.Call(ctx, fetch.Enable, fetch.EnableParams{})
	if err == nil {
		_, err = chromedp.Call(ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: restraints})
	}
	if err == nil {
		_, err = chromedp.CallBrowser(ctx, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{Behavior: cdpbrowser.SetDownloadBehaviorBehaviorDeny})
	}
	if err != nil {
		b.Close()
		return nil, fmt.Errorf("cannot start %s: %w", path, err)
	}
	return b, nil
}

// Close ends the browser, and waits for the handlers.
func (b *Browser) Close() {
	b.quit()
	b.handlers.Wait()
}

var kinds = map[network.ResourceType]Kind{
	network.ResourceTypeDocument: Document, network.ResourceTypeScript: Code, network.ResourceTypeStylesheet: Code,
	network.ResourceTypeXHR: Call, network.ResourceTypeFetch: Call,
}

func (b *Browser) respond(event fetch.EventRequestPaused, handle Handler) {
	defer b.finished.Add(1)
	var response *Response
	if request, ok := requestOf(event); ok {
		response = handle(b.ctx, request)
	}
	// Both calls fail only if the page has given up on the request, or the browser has ended.
	if response == nil {
		// After any other reason, a blocked link would leave the tab on an error page.
		_, _ = chromedp.Call(b.ctx, fetch.FailRequest, fetch.FailRequestParams{RequestID: event.RequestID, ErrorReason: network.ErrorReasonAborted})
		return
	}
	params := fetch.FulfillRequestParams{
		RequestID: event.RequestID, ResponseCode: int64(response.Status), ResponsePhrase: cmp.Or(http.StatusText(response.Status), "Unknown"), Body: response.Body,
	}
	for name, values := range response.Header {
		for _, value := range values {
			if name != "Content-Encoding" && name != "Content-Length" {
				params.ResponseHeaders = append(params.ResponseHeaders, &fetch.HeaderEntry{Name: name, Value: value})
			}
		}
	}
	_, _ = chromedp.Call(b.ctx, fetch.FulfillRequest, params)
}

func requestOf(event fetch.EventRequestPaused) (Request, bool) {
	kind, isWanted := kinds[event.ResourceType]
	address, err := url.Parse(event.Request.URL)
	r := Request{Kind: kind, Method: event.Request.Method, URL: address, Header: http.Header{}}
	for name, value := range event.Request.Headers {
		r.Header.Set(name, fmt.Sprint(value))
	}
	for _, entry := range event.Request.PostDataEntries {
		r.Body = append(r.Body, entry.Bytes...)
	}
	return r, isWanted && err == nil && !strings.Contains(r.Header.Get("Accept"), "event-stream")
}
