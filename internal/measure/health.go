package measure

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/gaprof/gaprof/internal/clock"
	"github.com/gaprof/gaprof/loadgen"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	// failingStreak is how many failures in a row make us ask whether the app is well.
	failingStreak = 5
	// maxUnhealthy is how long the app may fail a request that it used to serve, unless `settle` is shorter.
	maxUnhealthy = 15 * time.Second
	// slowestRefusal is the longest that an app takes to shed a request. Its own time-outs are set in seconds.
	slowestRefusal = time.Second
	// recentKept leaves room for the requests before a streak of failures.
	recentKept = failingStreak + 3
)

// health is what the latest responses say about the app. The lab's mutex guards it.
type health struct {
	// responded says that some request has had a status.
	responded bool
	failures  int // in a row
	endpoints map[*workload.Endpoint]*history
	// limited lists the routes that have answered 429 since the last request that was accepted.
	limited []*workload.Endpoint
	// idle counts the sequences in a row of which nothing was sent, because their routes were paused.
	idle int
	// recent has the latest requests, up to the end of a streak of failures.
	recent []recent
}

// history is how one endpoint has responded.
type history struct {
	// served says that it has not always been refused.
	served   bool
	refusals int // in a row
	// alwaysUnavailable says that its 503s go on while the rest of the app is well.
	alwaysUnavailable bool
	// pausedUntil is when the route's own rate limit lets it be sent again.
	pausedUntil time.Time
	check       healthCheck
}

type recent struct {
	endpoint *workload.Endpoint
	values   []int64
	ending   string
}

func (h *health) of(e *workload.Endpoint) *history {
	if h.endpoints[e] == nil {
		h.endpoints[e] = &history{}
	}
	return h.endpoints[e]
}

func isFailure(reply loadgen.Reply) bool {
	isAppsFault := reply.Err != nil || reply.Status >= http.StatusInternalServerError || reply.Status == http.StatusTooManyRequests
	return reply.Outcome == traces.TimedOut || (reply.Outcome == traces.Failed && isAppsFault)
}

// isRefusal reports whether a reply asks us to slow down. A slow 503 is the app's own time-out, and a measurement.
func isRefusal(reply loadgen.Reply) bool {
	isShed := reply.Status == http.StatusServiceUnavailable && reply.Time < slowestRefusal
	return reply.Outcome == traces.Failed && (reply.Status == http.StatusTooManyRequests || isShed)
}

// note takes in the reply to a step, and reports whether it is a refusal that calls for backing off.
func (l *Lab) note(s *sent, i int, how sending) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	h, e, reply := &l.health, s.visit.Endpoint(i), s.replies[i]
	h.responded = h.responded || reply.Status != 0
	if h.failures < failingStreak {
		h.recent = append(h.recent[max(0, len(h.recent)-recentKept+1):], recent{e, s.seq[i].Values, Describe(reply)})
	}
	past := h.of(e)
	if !isRefusal(reply) {
		past.served, past.refusals, h.limited = true, 0, nil
		l.pace.accept(s.started)
	}
	if !isFailure(reply) {
		h.failures = 0
		isRepeatable := (how.measured || e == l.campaign.Canary) && !s.shapes[i].asksForLogin
		if isRepeatable {
			past.check.consider(e, s.seq[i].Values, reply, how.exempt)
		}
		return false
	}
	h.failures++
	isHabit := past.alwaysUnavailable && reply.Status == http.StatusServiceUnavailable
	return isRefusal(reply) && !isHabit
}

func (l *Lab) isFailing() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.health.failures >= failingStreak
}

func (l *Lab) hasResponded() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.health.responded
}

// awaitHealth holds all requests back until the app passes a health check, and reports
// whether that took more than one. If it never does, the run must stop.
func (l *Lab) awaitHealth(ctx context.Context, u *user) (wasUnwell bool, err error) {
	l.hold()
	defer l.release()
	patience := min(max(l.campaign.Settle, time.Second), maxUnhealthy)
	started := time.Now()
	for wait := firstBackoff; ; wait = min(2*wait, maxBackoff) {
		well, err := l.isWell(ctx, u)
		switch {
		case well:
			return wasUnwell, nil
		case isFatal(err), err != nil && !wasUnwell:
			return wasUnwell, err
		case err != nil, wasUnwell && time.Since(started) > patience:
			// Running out of budget while the app is down must not pass for a finished run.
			return true, l.unhealthy(time.Since(started))
		}
		wasUnwell = true
		_ = clock.Sleep(ctx, wait) // the next health check notices a context that has ended
	}
}

// isWell sends a health check. With none to send, an app is well if it takes connections.
func (l *Lab) isWell(ctx context.Context, u *user) (bool, error) {
	_, reply, err := l.checkHealth(ctx, u, sending{}, nil)
	if err != nil {
		return false, err
	}
	if reply.Outcome == traces.Skipped && l.reach(ctx) != nil {
		return false, context.Cause(ctx)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if isRefusal(reply) {
		now := time.Now()
		l.pace.backOff(now.Add(-reply.Time), now, retryAfter(reply, maxRetryAfter))
		for _, past := range l.health.endpoints {
			past.alwaysUnavailable = false
		}
	} else if !isFailure(reply) {
		l.health.failures = 0
	}
	return !isFailure(reply), nil
}

func (l *Lab) unhealthy(d time.Duration) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	var lines strings.Builder
	for _, r := range l.health.recent {
		fmt.Fprintf(&lines, "\n  %s: %s", outline(r.endpoint, r.values), r.ending)
	}
	return fmt.Errorf("the app at %s has been failing for %v, so gaprof stopped; see its log, and when it is well a run can go on with --resume. The last requests sent:%s",
		l.campaign.Address, d.Round(time.Second), l.campaign.Redact(lines.String()))
}
