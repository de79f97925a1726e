package measure

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"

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
)

var loginPage = regexp.MustCompile(`(?i)log[-_]?[io]n|sign[-_]?in|auth|session|sso`)

// user is one login.
type user struct {
	cookies loadgen.Cookies
	saved   map[string]any
	// visit is the login's own, and nil without one.
	visit     *workload.Visit
	unchecked int
	// denied marks the endpoints that turn even a fresh login away.
	denied map[*workload.Endpoint]bool
	fresh  bool
}

// Login returns the transcript of the login, and whether it sets cookies.
func (l *Lab) Login() (lines []workload.Line, cookies bool) {
	if u := l.users[0]; u.visit != nil {
		return u.visit.Transcript(), !u.cookies.Empty()
	}
	return nil, false
}

func (l *Lab) logInAll(ctx context.Context) error {
	for _, u := range l.users {
		if err := l.logIn(ctx, u); err != nil {
			return err
		}
	}
	return nil
}

// logIn runs the login, and proves it with the canary.
func (l *Lab) logIn(ctx context.Context, u *user) error {
	c := l.campaign
	*u = user{saved: map[string]any{}, denied: u.denied, fresh: true}
	if len(c.Login) > 0 {
		var seq workload.Sequence
		for i, e := range c.Login {
			seq = append(seq, workload.Request{Endpoint: i, Values: e.Least()})
		}
		s := l.send(ctx, u, c.Login.Visit(seq, nil), sending{})
		if s.err != nil {
			return s.err
		}
		for i, e := range c.Login {
			if err := u.adopt(e, s, s.replies[i]); err != nil {
				return err
			}
		}
		u.cookies, u.visit = s.cookies, s.visit
	}
	if c.Canary == nil {
		return nil
	}
	s, reply := l.sendOnce(ctx, u, c.Canary, sending{})
	if s.err == nil && !holds(reply) {
		return fmt.Errorf("the canary %s got %s%s; the login does not hold: check the credentials, `auth.headers` and the canary's `expect`",
			c.Canary.Name, Describe(reply), lacking(reply))
	}
	return s.err
}

// adopt takes what one step of the login saved.
func (u *user) adopt(e *workload.Endpoint, s *sent, reply loadgen.Reply) error {
	if reply.Outcome != traces.Useful && (reply.Outcome != traces.Empty || e.Expect != nil) {
		return fmt.Errorf("the login failed: %s got %s%s; check `auth.login` and its credentials%s", e.Name, Describe(reply), lacking(reply), Hint(reply.Err))
	}
	for _, save := range e.Save {
		values := s.visit.Saved(save.Name)
		if len(values) == 0 {
			return fmt.Errorf("the login failed: the answer to %s (%s) has nothing to save as %q; check the credentials, and its place under `save`",
				e.Name, Describe(reply), save.Name)
		}
		u.saved[save.Name] = values[0]
	}
	return nil
}

func lacking(reply loadgen.Reply) string {
	if reply.Outcome == traces.Empty {
		return " without the expected content"
	}
	return ""
}

// holds reports whether the canary's reply proves the login.
func holds(canary loadgen.Reply) bool {
	return canary.Outcome == traces.Useful && !isTurnedAway(canary)
}

// isTurnedAway reports whether a reply asks for a login.
func isTurnedAway(reply loadgen.Reply) bool {
	isRedirect := reply.Status >= 300 && reply.Status < 400
	return reply.Status == http.StatusUnauthorized ||
		(isRedirect && loginPage.MatchString(http.Header(reply.Answer.Header).Get("Location")))
}

// isOdd reports whether a reply is one that a lost login could cause.
func isOdd(reply loadgen.Reply) bool {
	return reply.Outcome == traces.Empty || reply.Status == http.StatusForbidden || reply.Status == http.StatusUnauthorized ||
		(reply.Status >= 300 && reply.Status < 400) || (reply.Outcome == traces.Failed && reply.Status == http.StatusOK)
}

// checkLogin returns how many steps of a sequence were measured while the login held. If it was lost, it logs in again.
func (l *Lab) checkLogin(ctx context.Context, u *user, seq workload.Sequence, s *sent) (valid int, err error) {
	var lost bool
	if l.campaign.Canary != nil {
		lost, valid, err = l.askCanary(ctx, u, seq, s)
	} else {
		lost, valid = l.judgeReplies(u, s)
	}
	if u.fresh = false; !lost {
		return valid, err
	}
	if len(l.campaign.Login) == 0 {
		return 0, fmt.Errorf("the canary %s no longer holds, and there is no `auth.login` to renew the credentials; renew them and go on with --resume", l.campaign.Canary.Name)
	}
	l.warnf("the login was lost; gaprof logs in again each time, and discards what was measured meanwhile")
	return valid, l.logIn(ctx, u)
}

func (l *Lab) askCanary(ctx context.Context, u *user, seq workload.Sequence, s *sent) (lost bool, valid int, err error) {
	odd := slices.IndexFunc(s.replies, isOdd)
	// An odd answer can be a sequence's own. The outcomes are part of the key, so a change in them is looked into.
	key := l.campaign.Workload.Hash(seq)
	for _, reply := range s.replies {
		key = key*31 + uint64(reply.Status)<<3 + uint64(reply.Outcome)
	}
	l.mu.Lock()
	known := l.verified[key]
	l.mu.Unlock()
	if u.unchecked += len(seq); (odd < 0 || known) && u.unchecked < canaryEvery {
		return false, len(seq), nil
	}
	u.unchecked = 0
	canary, reply := l.sendOnce(ctx, u, l.campaign.Canary, sending{})
	switch {
	case canary.err != nil && odd >= 0:
		return false, odd, canary.err
	case canary.err != nil:
		return false, len(seq), canary.err
	case isFailure(reply):
		return false, len(seq), l.awaitHealth(ctx, u)
	case !holds(reply):
		return true, max(0, odd), nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.verified) == maxVerified {
		clear(l.verified)
	}
	l.verified[key] = true
	return false, len(seq), nil
}

// judgeReplies does without a canary: being turned away means a lost login, unless a fresh one was turned away too.
func (l *Lab) judgeReplies(u *user, s *sent) (lost bool, valid int) {
	for i, reply := range s.replies {
		e := s.visit.Endpoint(i)
		switch {
		case len(l.campaign.Login) == 0:
		case !isTurnedAway(reply) && reply.Outcome == traces.Useful:
			delete(u.denied, e)
		case !isTurnedAway(reply) || u.denied[e]:
		case u.fresh && (i == 0 || slices.ContainsFunc(s.replies[i+1:], holds)):
			if u.denied == nil {
				u.denied = map[*workload.Endpoint]bool{}
			}
			u.denied[e] = true
		default:
			return true, i
		}
	}
	return false, len(s.replies)
}
