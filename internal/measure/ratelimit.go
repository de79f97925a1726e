package measure

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/clock"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	// A request waits for the end of its route's pause if that is near, and is otherwise left out.
	// The search has other routes to spend its time on. An experiment has not, and waits longer.
	searchWait     = 250 * time.Millisecond
	experimentWait = 10 * time.Second
	// sharedLimitRoutes that answer 429 one after the other have a limit in common, whatever the health check says.
	sharedLimitRoutes = 3
	// maxIdle sequences for each user may go unsent in a row. After that, all that is left to send is paused.
	maxIdle = 10
	// maxBlindRetries is how often a 503 is sent again while no health check can tell whose it is.
	maxBlindRetries = 3

	sharedLimitWarning = "the app has a rate limit (429) across its routes, so gaprof paused all requests as it asked; lift the limit for gaprof, or set `rate` below it"
)

// backOff reacts to a refusal, and reports whether to send the request again.
func (l *Lab) backOff(ctx context.Context, u *user, s *sent, i int, how sending) bool {
	e, reply := s.visit.Endpoint(i), s.replies[i]
	l.mu.Lock()
	past := l.health.of(e)
	if s.started.After(l.pace.backedOff) {
		past.refusals++
	}
	l.mu.Unlock()
	if reply.Status == http.StatusServiceUnavailable {
		return l.backOffUnavailable(ctx, u, s, i)
	}
	wait := retryAfter(reply, maxRetryAfter)
	// The login and the canary cannot be left out, so everything waits for them.
	if !how.exempt && !l.isLimitShared(ctx, u, e) {
		l.pauseRoute(e, wait)
		return true
	}
	l.warn(sharedLimitWarning)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pace.backOff(s.started, time.Now(), wait)
	return true
}

// isLimitShared reports whether a route's 429 holds for other routes too.
func (l *Lab) isLimitShared(ctx context.Context, u *user, e *workload.Endpoint) bool {
	l.mu.Lock()
	if !slices.Contains(l.health.limited, e) {
		l.health.limited = append(l.health.limited, e)
	}
	isWidespread := len(l.health.limited) >= min(sharedLimitRoutes, len(l.campaign.Workload))
	l.mu.Unlock()
	if isWidespread {
		return true
	}
	_, reply, _ := l.checkHealth(ctx, u, sending{atOnce: true}, e) // the next request meets the same error
	return isRefusal(reply)
}

func (l *Lab) pauseRoute(e *workload.Endpoint, asked time.Duration) {
	l.mu.Lock()
	past := l.health.of(e)
	wait := max(asked, backoffAfter(max(0, past.refusals-1)))
	past.pausedUntil = time.Now().Add(wait)
	l.mu.Unlock()
	if wait > searchWait {
		l.warnf("%s has a rate limit of its own (429), so gaprof paused that route as it asked, and went on with the others; lift the limit to test it fully", e.Name)
	}
}

// awaitRoute waits for the end of a route's pause, if that is worth it, and reports whether the route may be sent.
func (l *Lab) awaitRoute(ctx context.Context, e *workload.Endpoint, how sending) (isOpen bool, err error) {
	l.mu.Lock()
	past := *l.health.of(e)
	l.mu.Unlock()
	wait, longest := time.Until(past.pausedUntil), experimentWait
	if how.patience > 0 {
		longest = searchWait
	}
	hasWaitedInVain := past.refusals >= maxAttempts || (past.refusals > 1 && !past.served)
	switch {
	case wait <= 0:
		return true, nil
	case wait > longest || hasWaitedInVain:
		return false, nil
	}
	err = clock.Sleep(ctx, wait)
	return err == nil, err
}

// awaitAnyRoute keeps a caller from spinning while all that it has to send is paused: it waits for the first pause to end.
func (l *Lab) awaitAnyRoute(ctx context.Context, s *sent) error {
	l.mu.Lock()
	l.health.idle++
	if !s.paused || !s.started.IsZero() {
		l.health.idle = 0
	}
	var wait time.Duration
	if l.health.idle >= maxIdle*len(l.users) {
		for _, past := range l.health.endpoints {
			if left := time.Until(past.pausedUntil); left > 0 && (wait == 0 || left < wait) {
				wait = left
			}
		}
	}
	l.mu.Unlock()
	if wait == 0 {
		return nil
	}
	return clock.Sleep(ctx, wait)
}

// backOffUnavailable delays all requests after a 503. If the endpoint gives another
// after the wait, a health check tells a busy app from an endpoint that always does.
func (l *Lab) backOffUnavailable(ctx context.Context, u *user, s *sent, i int) (again bool) {
	e := s.visit.Endpoint(i)
	l.mu.Lock()
	past := l.health.of(e)
	refusals := past.refusals
	l.mu.Unlock()
	isOwn, canTell := false, true
	if refusals > 1 {
		_, reply, err := l.checkHealth(ctx, u, sending{atOnce: true}, nil)
		canTell = reply.Outcome != traces.Skipped
		isOwn = err == nil && canTell && !isFailure(reply)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if isOwn {
		past.alwaysUnavailable = true
		return false
	}
	l.pace.backOff(s.started, time.Now(), retryAfter(s.replies[i], maxDoubtfulWait))
	// A write that got a 503 may have happened all the same. With no health check yet, other requests must get their turn.
	return !e.Write && (canTell || refusals < maxBlindRetries)
}
