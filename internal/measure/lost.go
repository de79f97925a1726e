package measure

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	// canaryEvery is how many requests of a user may pass without a look at the
	// canary, when none of them gave cause: a lost login can also look useful.
	canaryEvery = 100
	// maxVerified bounds the memory of sequences whose odd responses are their own.
	maxVerified = 1 << 16

	lostWarning = "the login was lost; gaprof logs in again each time, and discards what was measured meanwhile"
)

// holds reports whether the canary's reply proves the login. A redirect proves nothing, unless it is expected.
func holds(canary *workload.Endpoint, s *sent) bool {
	isContent := canary.Expect != nil || s.replies[0].Status < http.StatusMultipleChoices
	return s.replies[0].Outcome == traces.Useful && !s.shapes[0].asksForLogin && isContent
}

// checkLogin returns how many steps of a sequence were measured while the login held. If it was lost, it logs in again.
func (l *Lab) checkLogin(ctx context.Context, u *user, s *sent) (valid int, err error) {
	if l.campaign.Canary == nil {
		return l.checkAccess(ctx, u, s)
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
	odd := slices.IndexFunc(s.shapes, shape.isOdd)
	// An odd response can be a sequence's own. A change in its outcomes is looked into, and so is
	// a fall in its time: a scan that matches nothing looks the same when it is no longer made.
	key, took := l.campaign.Workload.Hash(s.seq), time.Duration(0)
	for _, reply := range s.replies {
		key, took = key*31+uint64(reply.Status)<<3+uint64(reply.Outcome), took+reply.Time
	}
	l.mu.Lock()
	before, known := l.verified[key]
	l.mu.Unlock()
	hasFallen := 2*took <= before && before-took >= l.campaign.Threshold.Gap
	isExplained := odd < 0 || (known && !hasFallen)
	u.unchecked += len(s.seq)
	if isExplained && u.unchecked < canaryEvery {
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
	case !holds(l.campaign.Canary, canary):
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
