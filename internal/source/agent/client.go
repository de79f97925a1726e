// Package agent fetches evidence from the side port of an app that was built by gaprof build or
// started by gaprof exec, and controls its agent. internal/agent/wire defines the protocol.
package agent

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gaprof/gaprof/internal/agent/wire"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/traces"
)

// Mode says what the agent records of a tagged request.
type Mode string

// The modes of the agent.
const (
	// Off records nothing, and delays nothing.
	Off Mode = wire.ModeOff
	// Counts records calls, loops and statements. Only the root has a time.
	Counts Mode = wire.ModeCounts
	// Times records times and waits too. An app starts in this mode.
	Times Mode = wire.ModeTimes
)

const (
	// callTimeout bounds a call whose context does not. An overloaded app can take seconds to answer.
	callTimeout  = 30 * time.Second
	closeTimeout = 5 * time.Second
)

// Client is a traces.Source for the replicas of one app. It is safe for concurrent use.
type Client struct {
	replicas []*replica
	http     *http.Client
	methods  methodSet
	// delayed, probing and switched say what Close has to undo.
	delayed, probing, switched atomic.Bool
	wantsExamples              atomic.Bool
	// counters has the Counters of each *traces.Trace that was collected since the last Probe.
	counters sync.Map
}

// About describes the agent.
func (c *Client) About() source.About {
	hasTree := c.replicas[0].app.HasTree
	return source.About{
		Source: result.Source{Name: "agent", Counts: hasTree, Waits: hasTree, Lines: true, SQL: true},
		Hint:   "check that `traces.agent` belongs to the app under test, and that no proxy drops the header " + wire.TraceHeader,
	}
}

// Dial connects to the side port of each replica, and checks that it is an agent
// that speaks this protocol and accepts the token, which may be empty.
func Dial(ctx context.Context, urls []string, token string) (*Client, error) {
	if len(urls) == 0 {
		return nil, errors.New("no agent is named; give the URL of its side port, such as http://127.0.0.1:7171")
	}
	c := &Client{http: &http.Client{
		// No proxy. Idle connections are closed before the agent would close them.
		Transport:     &http.Transport{MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute, DisableCompression: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Timeout:       callTimeout,
	}}
	for _, address := range urls {
		r, err := newReplica(address, token, c.http)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(c.replicas, func(other *replica) bool { return other.base == r.base }) {
			c.replicas = append(c.replicas, r)
		}
	}
	if err := c.each(func(_ int, r *replica) error { return r.greet(ctx) }); err != nil {
		c.http.CloseIdleConnections()
		return nil, err
	}
	return c, nil
}

// Tag returns the header that makes the app trace a request under id.
func (c *Client) Tag(id uint64) (header, value string) { return c.TagWithin(id, 0) }

// TagWithin is Tag for a read that the app may end once it has taken longer than limit, if it knows how. Zero sets no limit.
func (c *Client) TagWithin(id uint64, limit time.Duration) (header, value string) {
	value = strconv.FormatUint(id, 16)
	if limit > 0 && !slices.ContainsFunc(c.replicas, func(r *replica) bool { return !r.app.HasLimits }) {
		value += wire.LimitInfix + strconv.FormatInt(limit.Milliseconds(), 10)
	}
	if c.wantsExamples.Load() {
		value += wire.ExampleSuffix
	}
	return wire.TraceHeader, value
}

// Collect returns the evidence of each id, from whichever replica served it, or nil.
// Requests that carried the same id, as the steps of a redirect do, are summed.
// Methods of the same name are the same pointer for the life of the client.
func (c *Client) Collect(ctx context.Context, ids []uint64) ([]*traces.Evidence, error) {
	found := make([]*traces.Evidence, 0, len(ids))
	for batch := range slices.Chunk(ids, wire.MaxIDs) {
		parts := make([][]record, len(c.replicas))
		err := c.each(func(i int, r *replica) (err error) {
			parts[i], err = r.collect(ctx, batch, &c.methods)
			return err
		})
		if err != nil {
			return nil, err
		}
		for i := range batch {
			var sum record
			for _, part := range parts {
				sum.evidence = merge(sum.evidence, part[i].evidence)
				for _, sheet := range part[i].counters {
					sum.counters = sum.counters.with(sheet)
				}
			}
			found = append(found, sum.evidence)
			if sum.evidence != nil && sum.counters != nil && c.probing.Load() {
				c.counters.Store(sum.evidence.Trace, sum.counters)
			}
		}
	}
	return found, nil
}

// Delay makes each named method sleep for each, once in every traced request that
// reaches it. The sleep is part of the method's own time, and of its Wait.
// The delays replace any earlier ones and end by themselves after ttl. An empty
// list ends them now. A name that the app does not have delays nothing.
func (c *Client) Delay(ctx context.Context, methods []string, each, ttl time.Duration) error {
	if len(methods) > 0 {
		c.delayed.Store(true)
	}
	form := url.Values{"method": methods, "each": {each.String()}, "ttl": {ttl.String()}}
	return c.each(func(_ int, r *replica) error { return r.tell(ctx, wire.PathDelay, form) })
}

// SetMode switches every replica, for the requests that arrive from now on.
func (c *Client) SetMode(ctx context.Context, mode Mode) error {
	if !mode.valid() {
		return fmt.Errorf("the agent has no mode %q; use off, counts or times", mode)
	}
	c.switched.Store(true)
	return c.each(func(_ int, r *replica) error { return r.setMode(ctx, mode) })
}

// Close ends this client's delays and probes, and puts back the modes that Dial found.
func (c *Client) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	defer c.http.CloseIdleConnections()
	var delayErr, probeErr, modeErr error
	if c.delayed.Swap(false) {
		delayErr = c.Delay(ctx, nil, 0, 0)
	}
	if c.probing.Load() {
		probeErr = c.Probe(ctx, Probes{})
	}
	if c.switched.Swap(false) {
		modeErr = c.each(func(_ int, r *replica) error { return r.setMode(ctx, r.foundIn) })
	}
	return errors.Join(delayErr, probeErr, modeErr)
}

// each calls do for all replicas at once, and waits for them.
func (c *Client) each(do func(int, *replica) error) error {
	errs := make([]error, len(c.replicas))
	var others sync.WaitGroup
	for i := 1; i < len(c.replicas); i++ {
		others.Go(func() { errs[i] = do(i, c.replicas[i]) })
	}
	errs[0] = do(0, c.replicas[0])
	others.Wait()
	return errors.Join(errs...)
}

func (m Mode) valid() bool { return m == Off || m == Counts || m == Times }
