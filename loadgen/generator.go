// Package loadgen sends sequences through vegeta: in order, each with its own
// cookies, and but for a login to one origin only. A failed request is a measurement, not
// an error. What to send is ga's business, and what the app did inside is traces'.
package loadgen

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/gaprof/gaprof/workload"
)

// Config describes the target and the limits on talking to it.
type Config struct {
	// Target is the only origin that is contacted, unless an exempt visitor's endpoint names another.
	// Its path is put before every request's.
	Target *url.URL
	// Timeout bounds each request. Zero means 10 seconds.
	Timeout time.Duration
	// Rate is the most requests a second, over all sequences. Zero means no limit.
	Rate float64
	// TLS is nil for the system's defaults.
	TLS *tls.Config
	// Host goes in the Host header of requests that have none of their own, and TLS asks for it too. Empty means the target's.
	Host string
	// MaxBody is how many bytes of a response are kept. Zero means 8 MiB. Past 64 MiB,
	// or MaxBody if that is more, the connection is dropped and the time so far stands.
	MaxBody int64
	// Forbid, if set, names requests that must not be sent, not even by a redirect. The path is relative to Target.
	Forbid func(method, path string) bool
}

// Generator sends sequences. It is safe for concurrent use, and its sequences share connections.
type Generator struct {
	config    Config
	base      string
	transport *http.Transport
	limiter   *rate.Limiter
}

// New returns a Generator. Close it to release its connections.
func New(config Config) (*Generator, error) {
	if config.Target == nil || config.Target.Host == "" {
		return nil, errors.New("loadgen: Target needs a host")
	}
	config.Timeout = cmp.Or(config.Timeout, 10*time.Second)
	config.MaxBody = cmp.Or(config.MaxBody, defaultMaxBody)
	target := *config.Target
	target.Path, target.RawPath = strings.TrimRight(target.Path, "/"), strings.TrimRight(target.RawPath, "/")
	config.Target = &target
	g := &Generator{config: config, base: target.String(), limiter: rate.NewLimiter(rate.Inf, 1)}
	if config.Rate > 0 {
		g.limiter.SetLimit(rate.Limit(config.Rate))
	}
	g.transport = g.newTransport(config.targetTLS())
	return g, nil
}

func (g *Generator) newTransport(config *tls.Config) *http.Transport {
	return &http.Transport{
		Proxy:               refuseResend,
		TLSHandshakeTimeout: g.config.Timeout,
		DialContext:         g.dial,
		TLSClientConfig:     config,
		ForceAttemptHTTP2:   true,
		DisableCompression:  true, // ImpliedHeader asks for it, and the exchange undoes it
		MaxIdleConnsPerHost: 256,
		IdleConnTimeout:     time.Minute,
	}
}

// transportTo returns the target's transport, or one for a single request of a login on another origin.
func (g *Generator) transportTo(address *url.URL) *http.Transport {
	if g.config.isTarget(address) {
		return g.transport
	}
	transport := g.newTransport(g.config.loginTLS(address.Hostname()))
	transport.DisableKeepAlives = true
	return transport
}

func (g *Generator) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: g.config.Timeout}).DialContext(ctx, network, address)
	return promptAcks(conn), err
}

// Close releases the connections.
func (g *Generator) Close() { g.transport.CloseIdleConnections() }

// isTarget reports whether an address is on the target's origin.
func (c Config) isTarget(address *url.URL) bool {
	return workload.Origin(address) == workload.Origin(c.Target)
}

// forbids asks about a path both escaped and not: some apps route before they unescape, and some after.
func (c Config) forbids(method string, address *url.URL) bool {
	return c.Forbid != nil && (c.Forbid(method, relative(address.Path, c.Target.Path)) ||
		c.Forbid(method, relative(address.EscapedPath(), c.Target.EscapedPath())))
}

// relative cleans a path, and takes the base off it if it lies below that.
func relative(full, base string) string {
	full = path.Clean("/" + strings.TrimPrefix(full, "/"))
	start, rest := full[:min(len(base), len(full))], full[min(len(base), len(full)):]
	if strings.EqualFold(start, base) && (rest == "" || rest[0] == '/') {
		return cmp.Or(rest, "/")
	}
	return full
}
