package confirm

import (
	"context"
	"math"
	"time"

	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/mining"
)

// Allowance is a part of the budget. A field that is zero sets no limit.
type Allowance struct {
	Requests int
	Time     time.Duration
}

const (
	// missesPerPass cases of a suspect may come to nothing in one pass. The next round of search may bring better ones.
	missesPerPass = 3
	// maxRecent bounds the memory that the latest samples take.
	maxRecent = 256
)

// begin returns a runner for a pass, and starts the pass's allowance.
func (p *Prover) begin(ctx context.Context, allowed Allowance) *experiment.Runner {
	requests, left := p.Lab.Left()
	p.isOver = func() bool {
		requestsNow, leftNow := p.Lab.Left()
		return (allowed.Requests > 0 && requests-requestsNow >= allowed.Requests) || (allowed.Time > 0 && left-leftNow >= allowed.Time)
	}
	clear(p.recent)
	p.isReset = false
	r := experiment.New(ctx, p.Lab, p.policy, p.rng)
	r.Sent = p.remember
	return r
}

// remember keeps a sample for other suspects of its endpoint, until something changes the app's data.
func (p *Prover) remember(arm experiment.Arm, s experiment.Sample) {
	writes := arm.Reset || p.Workload.Writes(arm.Sequence)
	if writes || len(p.recent) == maxRecent {
		clear(p.recent)
	}
	if !writes && arm.Lab == nil && s.WasSent() {
		p.recent[p.Workload.Hash(arm.Sequence)] = s
	}
}

// reset puts the app's data back, once in a pass.
func (p *Prover) reset(r *experiment.Runner) {
	if !p.isReset {
		p.isReset = true
		r.Do(p.Lab.Reset)
	}
}

// Pass examines an analysis's suspects until none is left or the allowance is used. A check that has begun is completed, so it may overrun.
// isWaiting says that it stopped early, and that another pass would go on from there. The errors are the lab's, measure.ErrSpent among them.
func (p *Prover) Pass(ctx context.Context, a mining.Analysis, allowed Allowance) (isWaiting bool, err error) {
	r := p.begin(ctx, allowed)
	// A heavy endpoint that has just got a quick request has new suspects. The best of them goes first.
	for p.lightenHeavy(r) {
		a = p.table.Analyse()
		p.takeTurns(r, p.update(a), 1)
	}
	return p.takeTurns(r, p.update(a), math.MaxInt) || (p.isOver() && len(p.heavyRows()) > 0), r.Err()
}

// takeTurns makes the most rewarding check of any suspect, up to so many times. It reports whether the allowance ended first.
func (p *Prover) takeTurns(r *experiment.Runner, suspects []*suspect, turns int) (isWaiting bool) {
	queue := make([]turn, len(suspects))
	for i, s := range suspects {
		s.missLimit, s.isFollowedUp = s.misses()+missesPerPass, false
		queue[i] = p.nextTurn(s)
	}
	for ; turns > 0 && r.Err() == nil; turns-- {
		best := -1
		for i, t := range queue {
			if t.check != nil && (best < 0 || t.rate > queue[best].rate) {
				best = i
			}
		}
		if best < 0 || p.isOver() {
			return best >= 0
		}
		p.reset(r)
		s := suspects[best]
		v := p.apply(r, s, queue[best].check)
		for i, other := range suspects {
			// A finding changes what the other suspects may still add.
			if i == best || (v.hasFinding() && queue[i].check != nil && (v.ruling == proved || other.Endpoint == s.Endpoint)) {
				queue[i] = p.nextTurn(other)
			}
		}
	}
	return false
}

// followUp makes the next of the checks that look beyond the request itself.
func (p *Prover) followUp(r *experiment.Runner, s *suspect) verdict {
	for _, c := range []check{p.checkContention, p.checkCold, p.checkState, p.checkSwitch} {
		if v := c(r, s); v.ruling != nothingToTry {
			return v
		}
	}
	s.isFollowedUp = true
	return verdict{}
}
