package loadgen

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
)

// Limits on a response: see Config.MaxBody.
const (
	defaultMaxBody = 8 << 20
	leastRead      = 64 << 20
)

// errDropped says that a connection which had been kept alive ended without a response.
var errDropped = errors.New("the app closed the connection without a response")

type exchangeKey struct{}

// refuseResend is the transport's Proxy function, and never names one: it would be another origin, and its
// time would count as the app's. It is also the only hook before net/http sends a read again on
// its own after errDropped, which would escape the gate, and add two times into one.
func refuseResend(request *http.Request) (*url.URL, error) {
	if request.Context().Value(exchangeKey{}).(*exchange).connected.Load() {
		return nil, errDropped
	}
	return nil, nil
}

// exchange is a visitor's RoundTripper. It adds what vegeta lacks, a context,
// and notes what vegeta's Result omits: the error as such, the status of a
// response that broke off, and the true size. The visitor reads it between requests.
type exchange struct {
	ctx       context.Context
	transport http.RoundTripper
	timeout   time.Duration
	maxRead   int64
	// connected tells a slow app from one that cannot be reached.
	connected atomic.Bool

	status int
	header http.Header
	bytes  int64
	cut    bool
	err    error

	body    io.Closer
	content io.Reader
	// codings are those of a compressed body, until it is first read.
	codings []string

	// One context and its timer serve request after request, until one of them has to be cut off.
	live   context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
}

func (g *Generator) newExchange(ctx context.Context) *exchange {
	x := &exchange{timeout: g.config.Timeout, maxRead: max(leastRead, g.config.MaxBody+1)}
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { x.connected.Store(true) }}
	x.ctx = httptrace.WithClientTrace(context.WithValue(ctx, exchangeKey{}, x), trace)
	return x
}

func (x *exchange) begin(transport http.RoundTripper) {
	x.transport = transport
	x.connected.Store(false)
	x.status, x.header, x.bytes, x.cut, x.err = 0, nil, 0, false, nil
}

func (x *exchange) RoundTrip(request *http.Request) (*http.Response, error) {
	if x.live != nil {
		x.timer.Reset(x.timeout)
	} else {
		live, cancel := context.WithCancelCause(x.ctx)
		x.live, x.cancel, x.timer = live, cancel, time.AfterFunc(x.timeout, func() { cancel(context.DeadlineExceeded) })
	}
	response, err := x.transport.RoundTrip(request.WithContext(x.live))
	if err != nil {
		x.fail(err)
		x.release()
		return nil, err
	}
	x.status, x.header, x.body, x.content = response.StatusCode, response.Header, response.Body, response.Body
	x.codings = codingsOf(response)
	// An event stream or an upgraded connection never ends, so its time is the time to open it.
	x.cut = response.StatusCode == http.StatusSwitchingProtocols ||
		strings.HasPrefix(strings.ToLower(response.Header.Get("Content-Type")), "text/event-stream")
	response.Body = x
	return response, nil
}

func (x *exchange) Read(p []byte) (int, error) {
	x.cut = x.cut || x.bytes >= x.maxRead
	if x.cut {
		return 0, io.EOF
	}
	n, err := x.readContent(p)
	x.bytes += int64(n)
	if err != nil && !errors.Is(err, io.EOF) {
		x.fail(err)
	}
	return n, err
}

func (x *exchange) readContent(p []byte) (int, error) {
	if x.codings != nil {
		decoded, err := decode(x.content, x.codings)
		if err != nil {
			return 0, err
		}
		x.content, x.codings = decoded, nil
	}
	return x.content.Read(p)
}

func (x *exchange) Close() error {
	if !x.timer.Stop() || x.cut || x.err != nil {
		x.release()
	}
	return x.body.Close()
}

// fail notes an error. HTTP/2 reports a time-out as a plain cancellation, so the context is asked.
func (x *exchange) fail(err error) {
	x.err = cmp.Or(context.Cause(x.live), err)
}

// release ends whatever is in flight.
func (x *exchange) release() {
	if x.live != nil {
		x.timer.Stop()
		x.cancel(nil)
		x.live = nil
	}
}
