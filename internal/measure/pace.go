package measure

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/gaprof/gaprof/internal/clock"
	"github.com/gaprof/gaprof/loadgen"
)

const (
	// firstBackoff doubles with each refusal in a row, up to maxBackoff.
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = 4 * time.Second
	// maxRetryAfter caps the wait that the app asks for, and maxDoubtfulWait does so while the refusal may be one endpoint's own.
	maxRetryAfter   = 2 * time.Minute
	maxDoubtfulWait = 10 * time.Second
	// spacingMargin keeps the spacing above the limit that was learnt, which is known only roughly.
	spacingMargin = 1.1
)

// pace says when the next request may start. The lab's mutex guards it.
type pace struct {
	// holds counts the users that wait for the app. No request but a health check starts until resumed is closed.
	holds   int
	resumed chan struct{}

	notBefore time.Time
	// backedOff is the time of the latest refusal that counted, and refusals how many came in a row.
	backedOff time.Time
	refusals  int

	// A cycle runs from the start of one row of refusals to the next. A rate limiter is drained at both ends, so
	// its time for each accepted request is the limit, or longer. Taking the least over all
	// cycles also keeps refusals that no pace would avoid from slowing the run more and more.
	cycleStart       time.Time
	cycles, accepted int
	leastInterval    time.Duration
	// spacing lies between the starts of two requests.
	spacing time.Duration
}

// accept notes a request that was not refused. The spacing shrinks ever
// faster, halving in about 40 requests, in case the limit has gone.
func (p *pace) accept(started time.Time) {
	if started.After(p.backedOff) {
		p.refusals = 0
	}
	p.accepted++
	p.spacing -= p.spacing * time.Duration(min(p.accepted, 100)) / 1000
}

// backOff notes a refusal. Those of requests that were in flight together count as one.
func (p *pace) backOff(started, now time.Time, asked time.Duration) {
	if started.After(p.backedOff) {
		if p.refusals == 0 {
			p.endCycle(now)
		}
		asked = max(asked, backoffAfter(p.refusals))
		p.backedOff = now
		p.refusals++
	}
	if until := now.Add(asked); until.After(p.notBefore) {
		p.notBefore = until
	}
}

// backoffAfter returns the wait that follows so many earlier refusals in a row.
func backoffAfter(refusals int) time.Duration {
	return min(firstBackoff<<min(refusals, 10), maxBackoff)
}

func (p *pace) endCycle(now time.Time) {
	if !p.cycleStart.IsZero() {
		interval := now.Sub(p.cycleStart) / time.Duration(max(p.accepted, 1))
		p.cycles++
		if p.cycles == 1 || interval < p.leastInterval {
			p.leastInterval = interval
		}
	}
	if p.cycles > 1 { // one cycle can be chance
		p.spacing = min(time.Duration(spacingMargin*float64(p.leastInterval)), maxBackoff)
	}
	p.cycleStart, p.accepted = now, 0
}

// retryAfter returns the wait that a reply asks for, up to a limit.
func retryAfter(reply loadgen.Reply, limit time.Duration) time.Duration {
	asked := http.Header(reply.Response.Header).Get("Retry-After")
	if seconds, err := strconv.ParseFloat(asked, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, limit.Seconds()) * float64(time.Second))
	}
	if at, err := http.ParseTime(asked); err == nil {
		return min(max(0, time.Until(at)), limit)
	}
	return 0
}

// hold keeps all requests but health checks from starting, until a matching release.
func (l *Lab) hold() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pace.holds++
	if l.pace.holds == 1 {
		l.pace.resumed = make(chan struct{})
	}
}

func (l *Lab) release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pace.holds--
	if l.pace.holds == 0 {
		close(l.pace.resumed)
	}
}

// takeTurn waits until nobody holds requests back and the app has not asked us to
// wait, and takes one request from the budget. All three are true at the same instant.
func (l *Lab) takeTurn(ctx context.Context, how sending) (err error) {
	for p := &l.pace; err == nil; {
		l.mu.Lock()
		isHeld, resumed, wait := p.holds > 0 && !how.healthCheck, p.resumed, time.Until(p.notBefore)
		switch {
		case l.budget.sent >= l.budget.limit:
			err = ErrSpent
		case !isHeld && (wait <= 0 || how.atOnce):
			l.budget.sent++
			if wait <= 0 {
				p.notBefore = time.Now().Add(p.spacing)
			}
			l.mu.Unlock()
			return nil
		}
		l.mu.Unlock()
		if err == nil && isHeld {
			select {
			case <-resumed:
			case <-ctx.Done():
				err = context.Cause(ctx)
			}
		} else if err == nil {
			err = clock.Sleep(ctx, wait)
		}
	}
	return err
}
