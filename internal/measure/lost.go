package measure

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"time"

	"github.com/gaprof/gaprof/loadgen"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	// canaryEvery is how many requests of a user may pass without a look at the
	// canary, when none of them gave cause: a lost login can also look useful.
	canaryEvery = 100
	// maxVerified bounds the memory of sequences whose odd answers are their own.
	maxVerified = 1 << 16
	// firstTolerance is how many answers in a row may ask for a login, once an endpoint has turned a fresh one away. It then grows fourfold.
	firstTolerance = 16

	lostWarning = "the login was lost; gaprof logs in again each time, and discards what was measured meanwhile"
)

// loginPage matches whole words, so that /authors and /lessons are none.
var loginPage = regexp.MustCompile(`(?i)(^|[/_.-])(log[-_]?[io]n|sign[-_]?[io]n|o?auth2?|authenticate|authorize|sso|sessions?/new)($|[/_.;-])|/sessions?/?$`)

// IsTurnedAway reports whether a reply asks for a login: a 401, or a redirect to a login page, followed or not.
func IsTurnedAway(e *workload.Endpoint, reply loadgen.Reply) bool {
	if e.Expect != nil && reply.Outcome == traces.Useful {
		return false
	}
	return reply.Status == http.StatusUnauthorized || (reply.Redirect != nil && loginPage.MatchString(reply.Redirect.Path))
}

// holds reports whether the canary's reply proves the login. A redirect proves nothing, unless it is expected.
func holds(canary *workload.Endpoint, reply loadgen.Reply) bool {
	return reply.Outcome == traces.Useful && !IsTurnedAway(canary, reply) && (canary.Expect != nil || reply.Status < 300)
}

// isOdd reports whether a reply is one that a lost login could cause. Apps that hide their records answer 404.
func isOdd(reply loadgen.Reply) bool {
	return reply.Outcome == traces.Empty || reply.Redirect != nil ||
		(reply.Outcome == traces.Failed && slices.Contains([]int{200, 401, 403, 404, 419, 440}, reply.Status))
}

// checkLogin returns how many steps of a sequence were measured while the login held. If it was lost, it logs in again.
func (l *Lab) checkLogin(ctx context.Context, u *user, s *sent) (valid int, err error) {
	if l.campaign.Canary == nil {
		return l.judgeReplies(ctx, u, s)
	}
	lost, valid, err := l.askCanary(ctx, u, s)
	switch {
	case !lost:
		return valid, err
	case len(l.campaign.Login) == 0:
		return 0, fmt.Errorf("the canary %s no longer holds, and there is no `auth.login` to renew the credentials; renew them and go on with --resume", l.campaign.Canary.Name)
	}
	l.warn(lostWarning)
	return valid, l.renew(ctx, u)
}

func (l *Lab) askCanary(ctx context.Context, u *user, s *sent) (lost bool, valid int, err error) {
	odd := slices.IndexFunc(s.replies, isOdd)
	// An odd answer can be a sequence's own. A change in its outcomes is looked into, and so is
	// a fall in its time: a scan that matches nothing looks the same when it is no longer made.
	key, took := l.campaign.Workload.Hash(s.seq), time.Duration(0)
	for _, reply := range s.replies {
		key, took = key*31+uint64(reply.Status)<<3+uint64(reply.Outcome), took+reply.Time
	}
	l.mu.Lock()
	before, known := l.verified[key]
	l.mu.Unlock()
	known = known && (2*took > before || before-took < l.campaign.Threshold.Gap)
	if u.unchecked += len(s.seq); (odd < 0 || known) && u.unchecked < canaryEvery {
		return false, len(s.seq), nil
	}
	u.unchecked = 0
	beyondDoubt := len(s.seq)
	if odd >= 0 {
		beyondDoubt = odd
	}
	canary, reply := l.sendOnce(ctx, u, l.campaign.Canary, sending{})
	switch {
	case canary.err != nil:
		return false, beyondDoubt, canary.err
	case isFailure(reply):
		_, err = l.awaitHealth(ctx, u)
		return false, beyondDoubt, err
	case !holds(l.campaign.Canary, reply):
		return true, max(0, odd), nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.verified) == maxVerified {
		clear(l.verified)
	}
	l.verified[key] = took
	return false, len(s.seq), nil
}

// judgeReplies does without a canary: being turned away means a lost login, unless a fresh one is turned away too.
func (l *Lab) judgeReplies(ctx context.Context, u *user, s *sent) (valid int, err error) {
	i := l.firstSuspect(s)
	if i < 0 {
		return len(s.seq), nil
	}
	if valid = len(s.seq); len(l.campaign.Login) > 0 {
		if lost, err := l.retryAfresh(ctx, u, s.seq[:i+1]); lost || err != nil {
			return i, err
		}
		valid = i + 1 // the old login may have ended later on
	}
	l.mu.Lock()
	past := l.health.of(s.visit.Endpoint(i))
	isStreak := past.admitted && past.tolerated > 0
	past.turnedAway, past.tolerated = 0, max(firstTolerance, 4*past.tolerated)
	l.mu.Unlock()
	if !isStreak {
		return valid, nil
	}
	// An endpoint that used to let us in keeps turning us away. If the probe does too, the credentials are at fault.
	p, reply, err := l.sendProbe(ctx, u, sending{})
	if p.endpoint != nil && IsTurnedAway(p.endpoint, reply) {
		return 0, errors.New(p.endpoint.Name + " used to answer and now asks for a login; renew the credentials and go on with --resume")
	}
	return valid, err
}

// firstSuspect returns the first step that was turned away more often than its endpoint is known to do, or -1.
func (l *Lab) firstSuspect(s *sent) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, reply := range s.replies {
		past := l.health.of(s.visit.Endpoint(i))
		if s.isTurnedAway(i) {
			if past.turnedAway++; past.turnedAway > past.tolerated {
				return i
			}
		} else if reply.Outcome == traces.Useful {
			past.turnedAway, past.admitted = 0, true
		}
	}
	return -1
}

// retryAfresh logs in again, and reports whether the last request of seq is then let in.
func (l *Lab) retryAfresh(ctx context.Context, u *user, seq workload.Sequence) (lost bool, err error) {
	if err := l.renew(ctx, u); err != nil {
		return false, err
	}
	w := l.campaign.Workload
	again := l.send(ctx, u, w, w.Chain(seq), sending{})
	if lost = again.err == nil && !again.isTurnedAway(len(again.seq)-1); lost {
		l.warn(lostWarning)
	}
	if again.timedOut {
		l.hold()
		defer l.release()
		return lost, l.awaitQuiet(ctx, u)
	}
	return lost, again.err
}
