package otlp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/gaprof/gaprof/traces"
)

// Nothing in OTLP says that a trace is complete. So Collect waits while a tree has a gap: no span
// that answers gaprof, a span without its parent, or a call without the server's side.
const (
	// linger is waited after the latest span of a tree without gaps. It covers one more export at a delay of 10 ms.
	linger = 15 * time.Millisecond
	// A gap is waited for twice as long as spans have lately taken, within these bounds. An SDK's default delay is 5 s.
	minPatience = 500 * time.Millisecond
	maxPatience = 7 * time.Second
	// slowExport is a delay that only that default explains.
	slowExport = 2 * time.Second
	// deadAfter requests without a span, over more than maxPatience, mean that the app has stopped sending any.
	deadAfter = 20
)

// pace is what the receiver has learnt of how spans arrive.
type pace struct {
	// lag is how long after the response each service's spans have lately come.
	lag map[string]time.Duration
	// excused are the gaps that were waited for in vain, such as calls to a service that has no spans.
	excused map[gap]bool
	// primed says that one Collect has ended, and so has seen the default delay if it is in force.
	primed bool
	// heard is when the latest span of ours came, and unheard counts the requests collected since.
	heard   time.Time
	unheard int
}

// gap is a span that lacks its parent or, if not, its child.
type gap struct {
	method *traces.Method
	// host is that of a call.
	host   string
	orphan bool
}

func (p *pace) patience() time.Duration {
	if !p.primed {
		return maxPatience
	}
	patience := minPatience
	for _, lag := range p.lag {
		patience = max(patience, 2*lag)
	}
	return min(patience, maxPatience)
}

// learn notes how late a server's span has come.
func (r *receiver) learn(q *request, s Span, now time.Time) {
	var lag time.Duration
	if !q.asked.IsZero() {
		lag = min(now.Sub(q.asked), now.Sub(q.tagged)-(s.end-s.start)) // a request that timed out ends after it is asked for
	}
	r.lag[s.service] = max(lag, r.lag[s.service]*9/10)
	if lag > slowExport {
		r.warnOnce(fmt.Sprintf("the spans of %s come seconds late, and every sequence waits for them; start it with OTEL_BSP_SCHEDULE_DELAY=10", cmp.Or(s.service, "the app")))
	}
	if q.delivered {
		clear(r.excused) // one of them was given up too soon
	}
}

// Collect waits for the spans of the requests. A trace is Running if it has spans, but none yet of a server.
func (r *receiver) Collect(ctx context.Context, ids []uint64) ([]*traces.Evidence, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	requests := make([]*request, len(ids))
	for i, id := range ids {
		if q := r.requests[id]; q != nil && !q.delivered {
			requests[i], q.asked = q, cmp.Or(q.asked, time.Now())
		}
	}
	for _, q := range requests {
		if err := r.await(ctx, q); err != nil {
			return nil, err
		}
	}
	found := make([]*traces.Evidence, len(ids))
	for i, q := range requests {
		if q != nil {
			found[i], r.primed = r.deliver(q), true
		}
	}
	if silence := time.Since(r.heard); r.unheard >= deadAfter && !r.heard.IsZero() && silence > maxPatience {
		return nil, fmt.Errorf("no span has reached %s for %.0f s and %d requests", r.address, silence.Seconds(), r.unheard)
	}
	return found, nil
}

// await returns once no more spans are expected for a request. It releases the lock while it waits.
func (r *receiver) await(ctx context.Context, q *request) error {
	for q != nil && ctx.Err() == nil {
		until := q.asked.Add(r.patience())
		if tree := Link(q.spans); r.isAnswered(tree) && !slices.ContainsFunc(r.gaps(tree, q.spans), func(g gap) bool { return !r.excused[g] }) {
			until = time.Now().Add(min(time.Until(until), linger-time.Since(q.heard)))
		}
		if time.Until(until) <= 0 {
			break
		}
		arrived := r.arrived
		r.mu.Unlock()
		select {
		case <-arrived:
		case <-time.After(time.Until(until)):
		case <-ctx.Done():
		}
		r.mu.Lock()
	}
	return ctx.Err()
}

// isAnswered reports whether a tree has the span that answered gaprof, or the proxy whose own spans go elsewhere.
func (r *receiver) isAnswered(t Tree) bool {
	return slices.ContainsFunc(t.tops, func(s Span) bool { return s.parent == r.prefix || s.role == server })
}

func (r *receiver) gaps(t Tree, spans []Span) (gaps []gap) {
	for _, s := range t.tops {
		if s.parent != r.prefix {
			gaps = append(gaps, gap{method: s.method, orphan: true})
		}
	}
	for _, s := range spans {
		if s.role == client && t.children[s.id] == nil {
			gaps = append(gaps, gap{method: s.method, host: s.host})
		}
	}
	return gaps
}

func (r *receiver) deliver(q *request) *traces.Evidence {
	if len(q.spans) == 0 {
		q.delivered = true
		r.unheard++
		return nil
	}
	tree := Link(q.spans)
	evidence, _ := tree.Evidence()
	evidence.Running = !r.isAnswered(tree)
	if evidence.Running {
		evidence.Trace.Nodes[0].Time = time.Since(q.tagged)
		return &evidence
	}
	for _, g := range r.gaps(tree, q.spans) {
		r.excused[g] = true
	}
	q.delivered, q.spans = true, nil
	return &evidence
}
