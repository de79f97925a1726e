package measure

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/importer"
	"github.com/gaprof/gaprof/loadgen"
	"github.com/gaprof/gaprof/workload"
)

// A fetch comes before any run, and has a budget of its own.
const (
	fetchRequests = 50
	fetchTimeout  = time.Minute
)

// Fetch reads a document from the campaign's target, logged in and with the campaign's headers.
func Fetch(ctx context.Context, c *campaign.Campaign, address string) ([]byte, error) {
	document, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	e, err := workload.Compile(workload.Definition{
		Method: http.MethodGet, Path: workload.Text{workload.Const{Value: document.RequestURI()}}, Header: c.Header, Follow: true,
	})
	if err != nil {
		return nil, err
	}
	l, err := labAtRoot(ctx, *c)
	if err != nil {
		return nil, err
	}
	defer l.Close()
	s, reply := l.sendOnce(ctx, l.users[0], e, sending{keep: true})
	switch {
	case s.err != nil:
		return nil, s.err
	case IsTurnedAway(e, reply):
		return nil, fmt.Errorf("cannot import %s: the app asks for a login; give one under `auth`, or download the file and import that", document.Path)
	case reply.Err != nil || reply.Status != http.StatusOK:
		return nil, fmt.Errorf("cannot import %s: %s%s", document.Path, Describe(reply), Hint(reply.Err))
	case reply.Response.Cut:
		return nil, fmt.Errorf("cannot import %s: it is a stream, or larger than %d MiB", document.Path, importer.MaxJSON>>20)
	}
	return reply.Response.Body, nil
}

// labAtRoot logs one user in, and then leaves the target's base path, outside which a document may lie.
func labAtRoot(ctx context.Context, c campaign.Campaign) (*Lab, error) {
	c.Users, c.Requests, c.Time = 1, fetchRequests, 2*fetchTimeout
	l, err := New(&c, func(string) {})
	if err != nil {
		return nil, err
	}
	if err = l.Start(ctx, false); err != nil {
		l.Close()
		return nil, err
	}
	generator, err := loadgen.New(loadgen.Config{
		Target: &url.URL{Scheme: c.Target.Scheme, Host: c.Target.Host}, Timeout: fetchTimeout, Rate: c.Rate, TLS: c.TLS, Host: c.Host, MaxBody: importer.MaxJSON,
	})
	if err != nil {
		l.Close()
		return nil, err
	}
	l.generator.Close()
	l.generator = generator
	return l, nil
}
