package measure

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/gaprof/gaprof/loadgen"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	// failingStreak is how many failures in a row make us ask whether the app is well.
	failingStreak = 5
	// maxAttempts is how often a request is sent that the app asks us to send later.
	maxAttempts = 4
	// firstBackoff doubles with each refusal in a row, up to maxBackoff. maxRetryAfter caps what the app asks for.
	firstBackoff  = 100 * time.Millisecond
	maxBackoff    = 4 * time.Second
	maxRetryAfter = 2 * time.Minute
	// maxUnhealthy is how long the app may fail a request that it used to answer, unless `settle` is shorter.
	maxUnhealthy = 15 * time.Second
	recentKept   = 5
)

// health is what the latest answers say about the app. The lab's mutex guards it.
type health struct {
	failures, refusals int // in a row
	// notBefore is when the next request may start. spacing is added to it by each
	// one: it doubles on a refusal and shrinks slowly, and so finds the app's rate limit.
	notBefore time.Time
	spacing   time.Duration
	// ownErrors marks the endpoints whose 503s go on while the rest of the app is well.
	ownErrors map[*workload.Endpoint]bool
	// probe is the quickest read that was answered usefully, and probeTime its time.
	probe     workload.Sequence
	probeTime time.Duration
	// recent names the latest requests, up to the first one that failed.
	recent []string
}

// pause reserves the next turn, and returns the time until it.
func (l *Lab) pause() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	h := &l.health
	if h.notBefore.IsZero() {
		return 0
	}
	wait := max(0, time.Until(h.notBefore))
	h.notBefore = time.Now().Add(wait + h.spacing)
	return wait
}

// shouldRetry notes a reply, and reports whether it asks for the request to be sent again later.
func (l *Lab) shouldRetry(e *workload.Endpoint, reply loadgen.Reply, attempt int) bool {
	if reply.Outcome == traces.Skipped {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	h := &l.health
	if h.failures == 0 {
		h.recent = append(h.recent[max(0, len(h.recent)-recentKept+1):], describe(e, reply))
	}
	if !isFailure(reply) {
		h.failures, h.refusals, h.spacing = 0, 0, h.spacing*99/100
		return false
	}
	h.failures++
	// A slow 503 is the app's own time-out: a measurement, not a refusal.
	isBusy := reply.Status == http.StatusServiceUnavailable && !h.ownErrors[e] && reply.Time < time.Second
	if reply.Status != http.StatusTooManyRequests && !isBusy {
		return false
	}
	h.backOff(reply)
	if attempt == maxAttempts {
		h.ownErrors[e], h.failures = isBusy, max(h.failures, failingStreak)
		return false
	}
	// A write that got a 503 may have happened all the same.
	return !e.Write || !isBusy
}

func (h *health) backOff(reply loadgen.Reply) {
	wait := min(firstBackoff<<min(h.refusals, 10), maxBackoff)
	asked := http.Header(reply.Answer.Header).Get("Retry-After")
	if seconds, err := strconv.Atoi(asked); err == nil {
		wait = max(wait, time.Duration(min(seconds, 3600))*time.Second)
	} else if at, err := http.ParseTime(asked); err == nil {
		wait = max(wait, time.Until(at))
	}
	if h.refusals++; h.refusals == 1 && reply.Status == http.StatusTooManyRequests {
		h.spacing = min(max(2*h.spacing, 2*time.Millisecond), maxBackoff)
	}
	h.notBefore = time.Now().Add(min(wait, maxRetryAfter))
}

func isFailure(reply loadgen.Reply) bool {
	return reply.Outcome == traces.TimedOut ||
		(reply.Outcome == traces.Failed && (reply.Status == 0 || reply.Status >= 500 || reply.Status == http.StatusTooManyRequests))
}

// describe names a request by its endpoint: its values may be secret.
func describe(e *workload.Endpoint, reply loadgen.Reply) string {
	return e.Name + ": " + Describe(reply)
}

// Describe says in a few words how a request ended.
func Describe(reply loadgen.Reply) string {
	switch {
	case reply.Outcome == traces.Skipped:
		return "not sent"
	case reply.Outcome == traces.TimedOut:
		return fmt.Sprintf("no answer within %v", reply.Time.Round(10*time.Millisecond))
	case reply.Err != nil:
		return reply.Err.Error()
	}
	return strings.TrimSpace(fmt.Sprint(reply.Status, " ", http.StatusText(reply.Status)))
}

func (l *Lab) isFailing() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.health.failures >= failingStreak
}

// noteProbe keeps a request that can tell whether the app is well.
func (l *Lab) noteProbe(seq workload.Sequence, s *sent) {
	l.mu.Lock()
	defer l.mu.Unlock()
	h := &l.health
	for i, reply := range s.replies {
		answered := reply.Outcome == traces.Useful || reply.Outcome == traces.Empty
		if e := s.visit.Endpoint(i); answered && (h.probe == nil || reply.Time < h.probeTime) && !e.Write && len(e.Needs()) == 0 {
			h.probe, h.probeTime = workload.Sequence{seq[i]}, reply.Time
		}
	}
}

// sendProbe sends a request that the app is known to answer: the probe, or else
// the canary. With neither, it sends nothing.
func (l *Lab) sendProbe(ctx context.Context, u *user) (loadgen.Reply, error) {
	l.mu.Lock()
	probe := l.health.probe
	l.mu.Unlock()
	switch {
	case probe != nil:
		s := l.send(ctx, u, l.campaign.Workload.Visit(probe, u.saved), sending{probe: true})
		return s.replies[0], s.err
	case l.campaign.Canary != nil:
		s, reply := l.sendOnce(ctx, u, l.campaign.Canary, sending{probe: true})
		return reply, s.err
	}
	return loadgen.Reply{}, l.reach(ctx)
}

// awaitHealth returns once the app answers a probe. If it does not, the run must stop.
func (l *Lab) awaitHealth(ctx context.Context, u *user) error {
	patience := min(max(l.campaign.Settle, time.Second), maxUnhealthy)
	started := time.Now()
	for wait := firstBackoff; ; wait = min(2*wait, maxBackoff) {
		reply, err := l.sendProbe(ctx, u)
		well := err == nil && !isFailure(reply)
		l.mu.Lock()
		recent := strings.Join(l.health.recent, "\n  ")
		if well {
			l.health.failures = 0
		} else if reply.Status == http.StatusTooManyRequests || reply.Status == http.StatusServiceUnavailable {
			l.health.backOff(reply)
			clear(l.health.ownErrors)
		}
		l.mu.Unlock()
		if well {
			return nil
		}
		// Running out of budget while the app is down must not pass for a finished run.
		isOver := ctx.Err() != nil || reply.Outcome == traces.Skipped && l.isSpent()
		if isOver && wait == firstBackoff || ctx.Err() != nil && !l.isSpent() {
			return err
		}
		if isOver || time.Since(started) > patience {
			return fmt.Errorf("the app at %s has been failing for %v, so the run stopped; see its log, and when it is well go on with --resume. The last requests sent before it failed:\n  %s",
				l.campaign.Target, time.Since(started).Round(time.Second), recent)
		}
		_ = sleep(ctx, wait) // the next probe notices a context that has ended
	}
}

func (l *Lab) isSpent() bool {
	requests, d := l.Left()
	return requests <= 0 || d <= 0
}

// awaitQuiet is how a black box is waited for after a time-out: until the probe
// is as quick as ever, twice running.
func (l *Lab) awaitQuiet(ctx context.Context, u *user) error {
	l.quiet.Lock()
	defer l.quiet.Unlock()
	until := time.Now().Add(l.campaign.Settle)
	for quick, wait := 0, 20*time.Millisecond; quick < 2 && time.Now().Before(until); {
		if err := sleep(ctx, wait); err != nil {
			return err
		}
		reply, err := l.sendProbe(ctx, u)
		if err != nil {
			return err
		}
		l.mu.Lock()
		usual := l.health.probeTime
		l.mu.Unlock()
		if quick++; isFailure(reply) || reply.Time > 3*usual+l.campaign.Threshold.Gap/2 {
			quick, wait = 0, min(2*wait, time.Second)
		}
	}
	return nil
}
