package agent

import (
	"context"
	"fmt"
	"net/url"
	"strconv"
	"time"

	"github.com/gaprof/gaprof/internal/agent/wire"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/traces"
)

// sampler is the sampler behind the side ports of a Client.
type sampler struct {
	source.Windows
	client *Client
}

// Sampler returns the app's sampler, or nil if its agent had none when it was dialled. It lasts as long as the client.
func (c *Client) Sampler() source.Sampler {
	if c.replicas[0].app.Sampler == "" {
		return nil
	}
	return &sampler{client: c}
}

func (s *sampler) About() source.About {
	app := s.client.replicas[0].app
	return source.About{
		Source: result.Source{Name: app.Sampler, Sampled: true, Lines: true},
		Hint:   s.client.About().Hint,
		Window: app.Window,
	}
}

func (s *sampler) Begin(ctx context.Context, id uint64) error {
	return s.client.each(func(_ int, r *replica) error { return r.tell(ctx, wire.PathSampleBegin, windowForm(id)) })
}

func (s *sampler) End(ctx context.Context, id uint64) error {
	replies := make([][]byte, len(s.client.replicas))
	err := s.client.each(func(i int, r *replica) (err error) {
		replies[i], err = r.call(ctx, wire.PathSampleEnd, windowForm(id))
		return err
	})
	if err != nil {
		return err
	}
	var sum traces.Stacks
	for i, reply := range replies {
		if !addSamples(&sum, reply, &s.client.methods) {
			return fmt.Errorf("the agent at %s: %w", s.client.replicas[i].base, errGarbled)
		}
	}
	s.Keep(id, sum.Trace())
	return nil
}

// Close has nothing to undo: each window has ended.
func (s *sampler) Close() error { return nil }

func windowForm(id uint64) url.Values { return url.Values{"window": {strconv.FormatUint(id, 16)}} }

// addSamples adds a reply to wire.PathSampleEnd, and reports whether it could be read.
func addSamples(sum *traces.Stacks, reply []byte, methods *methodSet) bool {
	d := &decoder{rest: reply, methods: methods}
	for len(d.rest) > 0 {
		spent, waiting := time.Duration(d.number()), d.below(2) == 1
		sum.AddFrames(d.stack(), spent, waiting)
	}
	return !d.failed
}
