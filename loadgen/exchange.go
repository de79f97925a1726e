package loadgen

import (
	"compress/gzip"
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

// Limits on an answer: see Config.MaxBody.
const (
	defaultMaxBody = 8 << 20
	leastRead      = 64 << 20
)

// errDropped says that a connection which had been kept alive ended without an answer.
var errDropped = errors.New("the app closed the connection without an answer")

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
// and notes what vegeta's Result omits: the error as such, the status of an
// answer that broke off, and the true size. The visitor reads it between requests.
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
	// zipped is set until a body that the transport left compressed is first read.
	zipped bool
	cancel context.CancelFunc
}

func (g *Generator) newExchange(ctx context.Context) *exchange {
	x := &exchange{transport: g.transport, timeout: g.config.Timeout, maxRead: max(leastRead, g.config.MaxBody+1)}
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { x.connected.Store(true) }}
	x.ctx = httptrace.WithClientTrace(context.WithValue(ctx, exchangeKey{}, x), trace)
	return x
}

func (x *exchange) begin() {
	x.connected.Store(false)
	x.status, x.header, x.bytes, x.cut, x.err = 0, nil, 0, false, nil
}

func (x *exchange) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(x.ctx, x.timeout)
	response, err := x.transport.RoundTrip(request.WithContext(ctx))
	if err != nil {
		cancel()
		x.err = err
		return nil, err
	}
	x.status, x.header, x.body, x.content, x.cancel = response.StatusCode, response.Header, response.Body, response.Body, cancel
	// The transport unpacks only what it asked for, and it does not ask if the request has its own Accept-Encoding.
	x.zipped = strings.EqualFold(response.Header.Get("Content-Encoding"), "gzip")
	// An event stream or an upgraded connection never ends, so its time is the time to open it.
	x.cut = response.StatusCode == http.StatusSwitchingProtocols ||
		strings.HasPrefix(strings.ToLower(response.Header.Get("Content-Type")), "text/event-stream")
	response.Body = x
	return response, nil
}

func (x *exchange) Read(p []byte) (int, error) {
	if x.cut = x.cut || x.bytes >= x.maxRead; x.cut {
		return 0, io.EOF
	}
	n, err := x.readContent(p)
	x.bytes += int64(n)
	if err != nil && !errors.Is(err, io.EOF) {
		x.err = err
	}
	return n, err
}

func (x *exchange) readContent(p []byte) (int, error) {
	if x.zipped {
		unzipped, err := gzip.NewReader(x.content)
		if err != nil {
			return 0, err
		}
		x.content, x.zipped = unzipped, false
	}
	return x.content.Read(p)
}

func (x *exchange) Close() error {
	x.cancel()
	return x.body.Close()
}
