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
	// maxUnhealthy is how long the app may fail a request that it used to answer, unless `settle` is shorter.
	maxUnhealthy = 15 * time.Second
	// recentKept leaves room for the requests before a streak of failures.
	recentKept = failingStreak + 3
)

// health is what the latest answers say about the app. The lab's mutex guards it.
type health struct {
	// answered says that some request has had a status.
	answered  bool
	failures  int // in a row
	endpoints map[*workload.Endpoint]*history
	probe     probe
	// recent has the latest requests, up to the end of a streak of failures.
	recent []recent
}

// history is what one endpoint has answered.
type history struct {
	// served says that it has not always been refused, and admitted that it has answered usefully.
	served, admitted bool
	refusals         int // in a row
	// ownRefusals says that they go on while the rest of the app is well.
	ownRefusals bool
	// turnedAway counts the answers in a row that asked for a login. Up to tolerated of them are the endpoint's own.
	turnedAway, tolerated int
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
	return reply.Outcome == traces.TimedOut ||
		(reply.Outcome == traces.Failed && (reply.Err != nil || reply.Status >= 500 || reply.Status == http.StatusTooManyRequests))
}

// isRefusal reports whether a reply asks us to slow down. A slow 503 is the app's own time-out, and a measurement.
func isRefusal(reply loadgen.Reply) bool {
	return reply.Outcome == traces.Failed &&
		(reply.Status == http.StatusTooManyRequests || (reply.Status == http.StatusServiceUnavailable && reply.Time < time.Second))
}

// note takes in the reply to a step, and reports whether it is a refusal that calls for backing off.
func (l *Lab) note(s *sent, i int, how sending) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	h, e, reply := &l.health, s.visit.Endpoint(i), s.replies[i]
	h.answered = h.answered || reply.Status != 0
	if h.failures < failingStreak {
		h.recent = append(h.recent[max(0, len(h.recent)-recentKept+1):], recent{e, s.seq[i].Values, Describe(reply)})
	}
	past := h.of(e)
	if !isRefusal(reply) {
		past.served, past.refusals = true, 0
		l.pace.accept(s.started)
	}
	if !isFailure(reply) {
		h.failures = 0
		if how.measured || e == l.campaign.Canary {
			h.probe.consider(e, s.seq[i].Values, reply, how.exempt)
		}
		return false
	}
	h.failures++
	return isRefusal(reply) && !past.owns(reply)
}

// owns reports whether a refusal is the endpoint's own habit. A 429 from one that has been served is a rate limit.
func (h *history) owns(refusal loadgen.Reply) bool {
	return h.ownRefusals && (refusal.Status == http.StatusServiceUnavailable || !h.served)
}

// backOff delays all requests after a refusal, and reports whether to send this one again. If an
// endpoint is refused again after the wait, a probe tells a busy app from an endpoint that always answers so.
func (l *Lab) backOff(ctx context.Context, u *user, s *sent, i int) bool {
	e, reply := s.visit.Endpoint(i), s.replies[i]
	isUnavailable := reply.Status == http.StatusServiceUnavailable
	l.mu.Lock()
	past := l.health.of(e)
	if s.started.After(l.pace.backedOff) {
		past.refusals++
	}
	isDoubtful := isUnavailable || !past.served
	shouldProbe := isDoubtful && past.refusals > 1
	l.mu.Unlock()

	isOwn, canTell := false, true
	if shouldProbe {
		_, answer, err := l.sendProbe(ctx, u, sending{atOnce: true})
		canTell = answer.Outcome != traces.Skipped
		isOwn = err == nil && canTell && !isFailure(answer)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if past.ownRefusals = past.ownRefusals || isOwn; isOwn {
		return false
	}
	limit := maxRetryAfter
	if isUnavailable {
		limit = maxDoubtfulWait
	}
	l.pace.backOff(s.started, time.Now(), retryAfter(reply, limit))
	// A write that got a 503 may have happened all the same. With no probe yet, other requests must get their turn.
	return !isUnavailable || (!e.Write && (canTell || past.refusals < 3))
}

func (l *Lab) isFailing() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.health.failures >= failingStreak
}

func (l *Lab) hasAnswered() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.health.answered
}

// awaitHealth holds all requests back until the app answers a probe, and reports
// whether that took more than one. If it does not answer, the run must stop.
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
		_ = clock.Sleep(ctx, wait) // the next probe notices a context that has ended
	}
}

// isWell sends a probe. With none to send, an app is well if it takes connections.
func (l *Lab) isWell(ctx context.Context, u *user) (bool, error) {
	_, reply, err := l.sendProbe(ctx, u, sending{})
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
			past.ownRefusals = false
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
