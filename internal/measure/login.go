package measure

import (
	"context"
	"errors"
	"fmt"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/loadgen"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// maxRenewals is how often a lost login is tried, unless its credentials are refused.
const maxRenewals = 3

// user is one login. Only one goroutine uses it at a time.
type user struct {
	cookies loadgen.Cookies
	saved   map[string]any
	// visit and replies are the login's own, and nil without one.
	visit   *workload.Visit
	replies []loadgen.Reply
	// unchecked counts the requests since the last look at the canary.
	unchecked int
	// last is the reply to the last step of the login that was sent, also if it failed.
	last loadgen.Reply
}

// passingError is a fault of the login that comes from the app's state, and not from the credentials.
type passingError struct{ error }

// errCanary says that the login went through, but does not hold.
var errCanary = errors.New("the login does not hold")

// Login returns the transcript of the login, and whether it sets cookies.
func (l *Lab) Login() (lines []workload.Line, cookies bool) {
	if u := l.users[0]; u.visit != nil {
		return u.visit.Transcript(), !u.cookies.Empty()
	}
	return nil, false
}

// Session is what a login gives to a caller that sends requests of its own.
type Session struct {
	Cookies loadgen.Cookies
	Saved   map[string]any
	// Last is the reply to the last step that was sent. A login that fails has it too.
	Last loadgen.Reply
}

// OpenSession reaches the campaign's target, and logs one user in if the campaign says how.
func OpenSession(ctx context.Context, c campaign.Campaign) (Session, error) {
	c.Users, c.Requests, c.Time = 1, fetchRequests, 2*fetchTimeout
	l, err := New(&c, func(string) {})
	if err != nil {
		return Session{}, err
	}
	defer l.Close()
	err = l.Start(ctx, false)
	u := l.users[0]
	return Session{Cookies: u.cookies, Saved: u.saved, Last: u.last}, err
}

func (l *Lab) logInAll(ctx context.Context) error {
	for _, u := range l.users {
		if err := l.logIn(ctx, u); err != nil {
			return err
		}
	}
	for _, mismatch := range l.users[0].cookies.Mismatches() {
		l.warn(mismatch)
	}
	return nil
}

// renew logs a user in again.
func (l *Lab) renew(ctx context.Context, u *user) error {
	l.loggingIn.Lock()
	defer l.loggingIn.Unlock()
	for attempt := 1; ; attempt++ {
		err := l.logIn(ctx, u)
		if attempt == maxRenewals || (!errors.Is(err, errCanary) && !errors.As(err, &passingError{})) {
			return err
		}
		if _, err := l.awaitHealth(ctx, u); err != nil {
			return err
		}
	}
}

// logIn runs the login, and proves it with the canary.
func (l *Lab) logIn(ctx context.Context, u *user) error {
	c := l.campaign
	*u = user{saved: map[string]any{}}
	if len(c.Login) > 0 {
		var seq workload.Sequence
		for i, e := range c.Login {
			seq = append(seq, workload.Request{Endpoint: i, Values: e.Least()})
		}
		s := l.send(ctx, &user{}, c.Login, seq, sending{exempt: true, keep: true})
		if s.err != nil {
			return s.err
		}
		for i, e := range c.Login {
			u.last = s.replies[i]
			if err := u.adopt(e, s, s.replies[i]); err != nil {
				return passing(err, s.replies[i])
			}
		}
		u.cookies, u.visit, u.replies = s.cookies, s.visit, s.replies
	}
	if c.Canary == nil {
		return nil
	}
	s, reply := l.sendOnce(ctx, u, c.Canary, sending{})
	if s.err == nil && !holds(c.Canary, s) {
		return passing(fmt.Errorf("the canary %s got %s%s; %w: check the credentials, `auth.headers` and the canary's `expect`",
			c.Canary.Name, Describe(reply), lacking(reply), errCanary), reply)
	}
	return s.err
}

func passing(err error, cause loadgen.Reply) error {
	if isFailure(cause) {
		return passingError{err}
	}
	return err
}

// adopt takes what one step of the login saved.
func (u *user) adopt(e *workload.Endpoint, s *sent, reply loadgen.Reply) error {
	if reply.Outcome != traces.Useful && (reply.Outcome != traces.Empty || e.Expect != nil) {
		return fmt.Errorf("the login failed: %s got %s%s; check `auth.login` and its credentials%s", e.Name, Describe(reply), lacking(reply), Hint(reply.Err))
	}
	for _, save := range e.Save {
		values := s.visit.Saved(save.Name)
		if len(values) == 0 {
			return fmt.Errorf("the login failed: the response to %s (%s) has nothing to save as %q; check the credentials, and its place under `save`",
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
