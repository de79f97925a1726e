package measure

import (
	"context"
	"time"

	"github.com/gaprof/gaprof/loadgen"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// healthCheck is a request that can tell whether the app is well: the quickest
// that it has served. It is a write only if no read has been served.
type healthCheck struct {
	// endpoint is nil until there is one.
	endpoint *workload.Endpoint
	values   []int64
	exempt   bool
	time     time.Duration
}

func (c *healthCheck) consider(e *workload.Endpoint, values []int64, reply loadgen.Reply, exempt bool) {
	standsAlone := reply.Outcome != traces.Failed && !reply.Response.Cut && len(e.Needs()) == 0
	if other := (healthCheck{e, values, exempt, reply.Time}); standsAlone && other.isBetter(*c) {
		*c = other
	}
}

func (c healthCheck) isBetter(than healthCheck) bool {
	switch {
	case c.endpoint == nil || than.endpoint == nil:
		return c.endpoint != nil
	case c.endpoint.Write != than.endpoint.Write:
		return than.endpoint.Write
	}
	return c.time < than.time
}

// checkHealth sends the best health check on a route that is neither except nor
// paused. It returns the check with its reply, which is Skipped if there is none.
func (l *Lab) checkHealth(ctx context.Context, u *user, how sending, except *workload.Endpoint) (healthCheck, loadgen.Reply, error) {
	var best healthCheck
	now := time.Now()
	l.mu.Lock()
	for e, past := range l.health.endpoints {
		canSend := e != except && !past.pausedUntil.After(now) && l.ownChanges(e) == nil
		if canSend && past.check.isBetter(best) {
			best = past.check
		}
	}
	l.mu.Unlock()
	if best.endpoint == nil {
		return best, loadgen.Reply{}, context.Cause(ctx)
	}
	how.healthCheck, how.exempt = true, best.exempt
	s := l.send(ctx, u, workload.Workload{best.endpoint}, workload.Sequence{{Values: best.values}}, how)
	return best, s.replies[0], s.err
}
