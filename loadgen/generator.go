// Package loadgen sends sequences through vegeta: in order, each with its own
// cookies, to one origin and no other. A failed request is a measurement, not
// an error. What to send is ga's business, and what the app did inside is traces'.
package loadgen

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"golang.org/x/time/rate"
)

// Config describes the target and the limits on talking to it.
type Config struct {
	// Target is the only origin that is contacted. Its path is put before every request's.
	Target *url.URL
	// Timeout bounds each request. Zero means 10 seconds.
	Timeout time.Duration
	// Rate is the most requests a second, over all sequences. Zero means no limit.
	Rate float64
	// TLS is nil for the system's defaults.
	TLS *tls.Config
	// Host goes in the Host header of requests that have none of their own, and TLS asks for it too. Empty means the target's.
	Host string
	// MaxBody is how many bytes of an answer are kept. Zero means 8 MiB. Past 64 MiB,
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
	g.transport = &http.Transport{
		Proxy:               refuseResend,
		TLSHandshakeTimeout: config.Timeout,
		DialContext:         g.dial,
		TLSClientConfig:     config.clientTLS(),
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 256,
		IdleConnTimeout:     time.Minute,
	}
	return g, nil
}

func (g *Generator) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: g.config.Timeout}).DialContext(ctx, network, address)
	return promptAcks(conn), err
}

// Close releases the connections.
func (g *Generator) Close() { g.transport.CloseIdleConnections() }

// isTarget reports whether an address is on the target's origin.
func (c Config) isTarget(address *url.URL) bool {
	return address.Scheme == c.Target.Scheme && strings.EqualFold(address.Hostname(), c.Target.Hostname()) && port(address) == port(c.Target)
}

func port(address *url.URL) string {
	if address.Port() != "" {
		return address.Port()
	}
	return map[string]string{"http": "80", "https": "443"}[address.Scheme]
}

// forbids asks about a path both escaped and not: some apps route before they unescape, and some after.
func (c Config) forbids(method string, address *url.URL) bool {
	return c.Forbid != nil && (c.Forbid(method, relative(address.Path, c.Target.Path)) ||
		c.Forbid(method, relative(address.EscapedPath(), c.Target.EscapedPath())))
}

// relative cleans a path, and takes the base off it if it lies below that.
func relative(full, base string) string {
	full = path.Clean("/" + strings.TrimPrefix(full, "/"))
	if rest, ok := strings.CutPrefix(full, base); ok && (rest == "" || rest[0] == '/') {
		return cmp.Or(rest, "/")
	}
	return full
}

// clientTLS asks for the Host header's name, and accepts a certificate for that or for the target's own.
func (c Config) clientTLS() *tls.Config {
	config := &tls.Config{}
	if c.TLS != nil {
		config = c.TLS.Clone()
	}
	if c.Host == "" {
		return config
	}
	config.ServerName = (&url.URL{Host: c.Host}).Hostname()
	if !config.InsecureSkipVerify {
		config.InsecureSkipVerify = true // VerifyConnection does the same work, for two names
		config.VerifyConnection = func(state tls.ConnectionState) error {
			leaf := state.PeerCertificates[0]
			options := x509.VerifyOptions{Roots: config.RootCAs, Intermediates: x509.NewCertPool(), DNSName: config.ServerName}
			if leaf.VerifyHostname(config.ServerName) != nil {
				options.DNSName = c.Target.Hostname()
			}
			for _, cert := range state.PeerCertificates[1:] {
				options.Intermediates.AddCert(cert)
			}
			_, err := leaf.Verify(options)
			return err
		}
	}
	return config
}
