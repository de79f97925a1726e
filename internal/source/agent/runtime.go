package agent

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"math"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/gaprof/gaprof/internal/agent/wire"
	"github.com/gaprof/gaprof/internal/goruntime"
)

// lease is a change to the runtime of every replica, which is renewed until it is released.
type lease struct {
	client *Client
	form   url.Values
	// dirs has an entry for each replica that granted the lease, and nil for any other.
	dirs     []goruntime.Dirs
	released chan struct{}
	renewing sync.WaitGroup
}

func (c *Client) lease(ctx context.Context, terms url.Values) (*lease, error) {
	l := &lease{client: c, form: url.Values{"lease": {rand.Text()}}, dirs: make([]goruntime.Dirs, len(c.replicas)), released: make(chan struct{})}
	maps.Copy(terms, l.form)
	err := c.each(func(i int, r *replica) error {
		reply, err := r.call(ctx, wire.PathLease, terms)
		if err != nil {
			return err
		}
		l.dirs[i] = goruntime.Dirs{}
		listed, err := url.ParseQuery(string(reply))
		for dir := range listed {
			l.dirs[i][dir] = listed.Get(dir)
		}
		return err
	})
	if err != nil {
		_, _ = l.release(ctx) // The first error says more.
		return nil, err
	}
	l.renewing.Go(func() { l.renew(ctx) })
	return l, nil
}

func (l *lease) renew(ctx context.Context) {
	for {
		select {
		case <-l.released:
			return
		case <-time.After(wire.LeaseTime / 5):
			_, _ = l.call(ctx, wire.PathRenew) // A lease that is lost shows at its next use.
		}
	}
}

// call returns the reply of each replica.
func (l *lease) call(ctx context.Context, path string) ([][]byte, error) {
	replies := make([][]byte, len(l.dirs))
	return replies, l.client.each(func(i int, r *replica) (err error) {
		if l.dirs[i] != nil {
			replies[i], err = r.call(ctx, path, l.form)
		}
		return err
	})
}

// release goes ahead after an interrupt too, so that the app need not wait for the lease to lapse.
func (l *lease) release(ctx context.Context) ([][]byte, error) {
	close(l.released)
	l.renewing.Wait()
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
		defer cancel()
	}
	return l.call(ctx, wire.PathRelease)
}

// Record has every replica record an execution trace until stop is called, which must happen once.
func (c *Client) Record(ctx context.Context) (stop func() (goruntime.Execution, error), err error) {
	l, err := c.lease(ctx, url.Values{"trace": {"1"}})
	if err != nil {
		return nil, err
	}
	return func() (goruntime.Execution, error) {
		replies, err := l.release(ctx)
		if err != nil {
			return nil, err
		}
		all := goruntime.Execution{}
		for i, reply := range replies {
			execution, err := goruntime.ReadExecution(reply, l.dirs[i])
			if err != nil {
				return nil, err
			}
			maps.Copy(all, execution)
		}
		return all, nil
	}, nil
}

// SampleHeap has every replica sample an allocation about every rate bytes while experiment runs.
// Its function look collects all garbage, and returns the sum of their heaps. At rate 0 those have only totals.
func (c *Client) SampleHeap(ctx context.Context, rate int, experiment func(look func() (goruntime.Heap, error)) error) error {
	l, err := c.lease(ctx, url.Values{"rate": {strconv.Itoa(rate)}})
	if err != nil {
		return err
	}
	defer l.release(ctx) //nolint:errcheck // a lease that cannot be released lapses
	return experiment(func() (heap goruntime.Heap, err error) {
		replies, err := l.call(ctx, wire.PathHeap)
		for i := 0; i < len(replies) && err == nil; i++ {
			if !addHeap(&heap, replies[i], l.dirs[i]) {
				err = fmt.Errorf("the agent at %s: %w", c.replicas[i].base, errGarbled)
			}
		}
		return heap, err
	})
}

// addHeap adds a reply to wire.PathHeap, with the samples that the app's code led to, and reports whether it could be read.
func addHeap(heap *goruntime.Heap, reply []byte, dirs goruntime.Dirs) bool {
	d := &decoder{rest: reply}
	heap.Live += float64(d.number())
	heap.Total.Bytes += float64(d.number())
	heap.Total.Objects += float64(d.number())
	var frames, stack goruntime.Stack
	for len(d.rest) > 0 {
		sample := goruntime.HeapSample{Size: d.number(), Allocated: d.number(), Freed: d.number()}
		stack = stack[:0]
		for range d.count(1) {
			i := d.below(len(frames) + 1)
			if i == len(frames) {
				frames = append(frames, dirs.Frame(d.text(), d.text(), d.below(math.MaxInt32)))
			}
			stack = append(stack, frames[i])
		}
		if sample.Allocated > 0 && stack.IsApps() {
			sample.Stack = append(sample.Stack, stack...)
			heap.Samples = append(heap.Samples, sample)
		}
	}
	return !d.failed
}
