package measure

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// A campaign without a canary gets one for each route: a request that was served
// before. When the route's responses change their shape, that request is sent again.
// If it is served as before, the change came from the input. If not, the login is in doubt.

const (
	// firstTolerance is how many odd responses in a row pass without another look, once one has proved to be
	// the input's own. It then grows by toleranceGrowth, so that a route which is often odd costs few looks.
	firstTolerance  = 16
	toleranceGrowth = 4
)

// access is what the responses say about the login. The lab's mutex guards it.
type access struct {
	endpoints map[*workload.Endpoint]*admission
	// latest stands in for the routes that have not been served yet. Its reference is the latest read.
	latest admission
	// denials counts those in a row, over all routes.
	denials int
	// lockedOut counts the routes that are.
	lockedOut int
}

// admission is how one route has let us in.
type admission struct {
	reference reference
	// streak counts the odd responses in a row. Up to tolerated of them are the route's own.
	streak, tolerated int
	// lockout is the shape of the response that the reference now gets, and nil while it is served.
	lockout *shape
	// turnedAway says that the route has asked for a login.
	turnedAway bool
}

// reference is a request that was served, with those that it depends on. Its seq is nil until there is one.
type reference struct {
	seq   workload.Sequence
	shape shape
	time  time.Duration
	basis basis
}

// basis is what a reference needs in order to be served again, besides the login. Less is better.
type basis int

const (
	readsOnly basis = iota
	// ownWrites may be forbidden for having been made before.
	ownWrites
	// otherWrites came before it in its sequence and are no part of it. They may have set up the visitor's session.
	otherWrites
)

func newReference(w workload.Workload, s *sent, i int) reference {
	countWrites := func(seq workload.Sequence) (n int) {
		for _, r := range seq {
			if w[r.Endpoint].Write {
				n++
			}
		}
		return n
	}
	ref := reference{seq: w.Chain(s.seq[:i+1]), shape: s.shapes[i], time: s.replies[i].Time}
	if own := countWrites(ref.seq); own < countWrites(s.seq[:i+1]) {
		ref.basis = otherWrites
	} else if own > 0 {
		ref.basis = ownWrites
	}
	return ref
}

// isLockedOutBy reports whether a new response to the reference shows that its route no longer lets us in.
func (ref reference) isLockedOutBy(now shape) bool {
	switch {
	case ref.seq == nil, ref.basis == otherWrites, now == ref.shape:
		return false
	case ref.basis == ownWrites:
		return now.asksForLogin
	}
	isOtherPage := (now.redirect && !ref.shape.redirect) || (now.html && !ref.shape.html)
	return now.isDenial() || (isOtherPage && !now.hidden)
}

func (a *access) of(e *workload.Endpoint) *admission {
	if a.endpoints[e] == nil {
		a.endpoints[e] = &admission{}
	}
	return a.endpoints[e]
}

// checkAccess returns how many steps of a sequence were measured while the login held, without asking a canary.
func (l *Lab) checkAccess(ctx context.Context, u *user, s *sent) (valid int, err error) {
	for i := range s.seq {
		route, err := l.noteAccess(s, i)
		if err != nil {
			return 0, err
		}
		if route == nil {
			continue
		}
		lost, renewed, err := l.investigate(ctx, u, route, s, i)
		if lost || err != nil {
			return i, err
		}
		if renewed {
			return i + 1, nil // the old login may have ended later on
		}
	}
	return len(s.seq), nil
}

// noteAccess takes in the response to a step. If that calls for a look at the login, it
// returns the route whose reference can tell. It fails once the login is lost for good.
func (l *Lab) noteAccess(s *sent, i int) (doubtful *admission, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	a, now := &l.access, s.shapes[i]
	route := a.of(s.visit.Endpoint(i))
	if s.replies[i].Outcome == traces.Skipped || now.failed {
		return nil, nil
	}
	isNew := route.reference.seq == nil
	if s.replies[i].Outcome == traces.Useful && !now.asksForLogin && (isNew || now == route.reference.shape) {
		a.admit(route, l.campaign.Workload, s, i)
		return nil, nil
	}
	// Missing data is common, and worth a look only where a new login could bring it back.
	isChange := now.isDenial() || now.redirect || now.html != route.reference.shape.html
	if !isChange && len(l.campaign.Login) == 0 {
		return nil, nil
	}
	route.turnedAway = route.turnedAway || now.asksForLogin
	if now.isDenial() {
		a.denials++
	}
	if isNew && !now.asksForLogin {
		if a.latest.reference.seq == nil || !now.isDenial() {
			return nil, nil
		}
		route = &a.latest
	}
	route.streak++
	keepsAsking := route.lockout != nil && route.lockout.asksForLogin && route.streak > firstTolerance
	if keepsAsking || (a.lockedOut > 0 && a.denials > firstTolerance && a.lockout().IsLogin) {
		return nil, a.lockout().Err()
	}
	if route.streak > route.tolerated {
		return route, nil
	}
	return nil, nil
}

// admit notes that a step was served. A route's reference is the quickest of its requests that need least.
func (a *access) admit(route *admission, w workload.Workload, s *sent, i int) {
	a.setLockout(route, nil)
	route.streak, a.latest.streak, a.denials = 0, 0, 0
	if old := route.reference; old.seq == nil || old.basis != readsOnly || s.replies[i].Time < old.time {
		ref := newReference(w, s, i)
		if old.seq == nil || cmp.Or(cmp.Compare(ref.basis, old.basis), cmp.Compare(ref.time, old.time)) < 0 {
			route.reference = ref
		}
	}
	if route.reference.basis == readsOnly {
		a.latest.reference = route.reference
	}
}

func (a *access) setLockout(route *admission, to *shape) {
	if route.lockout != nil {
		a.lockedOut--
	}
	if to != nil {
		a.lockedOut++
	}
	route.lockout = to
}

// investigate finds out whether step i was odd because the login is lost. If it may be, it logs in again where it can.
func (l *Lab) investigate(ctx context.Context, u *user, route *admission, s *sent, i int) (lost, renewed bool, err error) {
	l.mu.Lock()
	ref := route.reference
	l.mu.Unlock()
	seq, now := ref.seq, s.shapes[i]
	isServed := func() bool { return now == ref.shape }
	if seq == nil { // the route has only ever asked for a login
		seq, isServed = l.campaign.Workload.Chain(s.seq[:i+1]), func() bool { return !now.asksForLogin }
	} else if now, err = l.resend(ctx, u, seq); err != nil {
		return false, false, err
	}
	if !isServed() && !now.failed && len(l.campaign.Login) > 0 {
		if err := l.renew(ctx, u); err != nil {
			return false, false, err
		}
		if now, err = l.resend(ctx, u, seq); err != nil {
			return false, true, err
		}
		if isServed() {
			l.warn(lostWarning)
			return true, true, nil
		}
		renewed = true
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	route.streak, route.tolerated = 0, max(firstTolerance, toleranceGrowth*route.tolerated)
	isLockout := ref.isLockedOutBy(now)
	if isLockout {
		l.access.setLockout(l.access.of(l.campaign.Workload[seq[len(seq)-1].Endpoint]), &now)
	}
	return isLockout, renewed, nil
}

// resend sends a sequence without measuring it, and returns the shape of the last response that it got.
func (l *Lab) resend(ctx context.Context, u *user, seq workload.Sequence) (shape, error) {
	s := l.send(ctx, u, l.campaign.Workload, seq, sending{})
	if s.timedOut {
		l.hold()
		defer l.release()
		return shape{failed: true}, l.awaitQuiet(ctx, u, l.campaign.Settle)
	}
	if s.replies[len(seq)-1].Outcome != traces.Skipped {
		return s.shapes[len(seq)-1], s.err
	}
	if i := slices.IndexFunc(s.shapes, shape.isDenial); i >= 0 {
		return s.shapes[i], s.err // it is a supplier that was turned away
	}
	return shape{failed: true}, s.err
}

// Lockout says which routes do not let the lab in, though it has logged in again where it could.
type Lockout struct {
	// Lost names the routes that used to be served, and Never those that have only ever asked for a login.
	Lost, Never []string
	// IsLogin says that the login is lost, and not only the right to a few routes.
	IsLogin bool
}

// Lockout returns the routes that are closed now.
func (l *Lab) Lockout() Lockout {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.access.lockout()
}

func (a *access) lockout() (out Lockout) {
	served := 0
	for e, route := range a.endpoints {
		if route.reference.seq != nil {
			served++
		} else if route.turnedAway {
			out.Never = append(out.Never, e.Name)
		}
		if route.lockout != nil {
			out.Lost, out.IsLogin = append(out.Lost, e.Name), out.IsLogin || route.lockout.asksForLogin
		}
	}
	slices.Sort(out.Lost)
	slices.Sort(out.Never)
	out.IsLogin = out.IsLogin || 2*len(out.Lost) > served
	return out
}

// Err says that the login was lost, and is nil if it was not.
func (out Lockout) Err() error {
	if !out.IsLogin {
		return nil
	}
	return fmt.Errorf("the login was lost, or gaprof is blocked: the app now asks for a login or refuses requests that it served before, on %s; "+
		"renew the credentials and go on with --resume", phrase.List(out.Lost))
}
