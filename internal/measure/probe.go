package measure

import (
	"context"
	"time"

	"github.com/gaprof/gaprof/internal/clock"
	"github.com/gaprof/gaprof/loadgen"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// probe is a request that can tell whether the app is well: the quickest that
// it has answered. It is a write only if no read has been answered.
type probe struct {
	// endpoint is nil until there is one.
	endpoint *workload.Endpoint
	values   []int64
	exempt   bool
	time     time.Duration
}

func (p *probe) consider(e *workload.Endpoint, values []int64, reply loadgen.Reply, exempt bool) {
	isBetter := p.endpoint == nil || (p.endpoint.Write && !e.Write) || (p.endpoint.Write == e.Write && reply.Time < p.time)
	if isBetter && reply.Outcome != traces.Failed && !reply.Answer.Cut && len(e.Needs()) == 0 && !IsTurnedAway(e, reply) {
		*p = probe{e, values, exempt, reply.Time}
	}
}

// sendProbe returns the probe with its reply, which is Skipped if there is none yet.
func (l *Lab) sendProbe(ctx context.Context, u *user, how sending) (probe, loadgen.Reply, error) {
	l.mu.Lock()
	p := l.health.probe
	l.mu.Unlock()
	if p.endpoint == nil {
		return p, loadgen.Reply{}, context.Cause(ctx)
	}
	how.probe, how.exempt = true, p.exempt
	s := l.send(ctx, u, workload.Workload{p.endpoint}, workload.Sequence{{Values: p.values}}, how)
	return p, s.replies[0], s.err
}

// awaitQuiet is how a black box is waited for after a time-out: until the probe
// is as quick as ever, twice running. The caller holds other requests back.
func (l *Lab) awaitQuiet(ctx context.Context, u *user) error {
	until := time.Now().Add(l.campaign.Settle)
	for quick, wait := 0, 20*time.Millisecond; quick < 2; {
		if !time.Now().Before(until) {
			return l.giveUpQuiet(ctx, u)
		}
		if err := clock.Sleep(ctx, wait); err != nil {
			return err
		}
		p, reply, err := l.sendProbe(ctx, u, sending{})
		if err != nil {
			return err
		}
		if quick++; isFailure(reply) || reply.Time > 3*p.time+l.campaign.Threshold.Gap/2 {
			quick, wait = 0, min(2*wait, time.Second)
		}
	}
	return nil
}

// giveUpQuiet goes on with an app that is still busy, unless it has stopped answering.
func (l *Lab) giveUpQuiet(ctx context.Context, u *user) error {
	_, err := l.awaitHealth(ctx, u)
	if err == nil {
		l.warnf("the app was still busy %v after a time-out, so the next times may be too long; raise `settle` to wait for it", l.campaign.Settle)
	}
	return err
}
