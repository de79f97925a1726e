package loadgen

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"time"
)

// Limits on an answer. Past maxReadBytes the connection is dropped, and the time so far stands.
const (
	maxKeptBytes = 8 << 20
	maxReadBytes = 64 << 20
)

// exchange is a visitor's RoundTripper. It adds what vegeta lacks, a context,
// and notes what vegeta's Result omits: the error as such, the status of an
// answer that broke off, and the true size. The visitor reads it between requests.
type exchange struct {
	ctx       context.Context
	transport http.RoundTripper
	timeout   time.Duration
	// connected tells a slow app from one that cannot be reached.
	connected atomic.Bool

	status int
	header http.Header
	bytes  int64
	cut    bool
	err    error

	body   io.ReadCloser
	cancel context.CancelFunc
}

func (x *exchange) begin() {
	x.connected.Store(false)
	x.status, x.header, x.bytes, x.cut, x.err = 0, nil, 0, false, nil
}

func (x *exchange) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(x.ctx, x.timeout)
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { x.connected.Store(true) }})
	response, err := x.transport.RoundTrip(request.WithContext(ctx))
	if err != nil {
		cancel()
		x.err = err
		return nil, err
	}
	x.status, x.header, x.body, x.cancel = response.StatusCode, response.Header, response.Body, cancel
	// An event stream never ends, so its time is the time to open it.
	x.cut = strings.HasPrefix(strings.ToLower(response.Header.Get("Content-Type")), "text/event-stream")
	response.Body = x
	return response, nil
}

func (x *exchange) Read(p []byte) (int, error) {
	if x.cut = x.cut || x.bytes >= maxReadBytes; x.cut {
		return 0, io.EOF
	}
	n, err := x.body.Read(p)
	x.bytes += int64(n)
	if err != nil && !errors.Is(err, io.EOF) {
		x.err = err
	}
	return n, err
}

func (x *exchange) Close() error {
	defer x.cancel()
	return x.body.Close()
}
