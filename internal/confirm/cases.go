package confirm

import (
	"cmp"
	"slices"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// Bounds on the effort for one suspect in a whole run.
const (
	// After maxMisses cases that came to nothing, the rest are taken for noise too.
	maxMisses = 9
	// maxSettled is how many causes one method, or one endpoint of a black box, is examined for.
	maxSettled = 12
)

// plainlySlow thresholds stand clear of any noise, and a slower case only costs more to measure.
const plainlySlow = 20

// open returns the cases of a suspect that no verdict accounts for.
func (p *Prover) open(s *suspect) []mining.Case {
	return slices.DeleteFunc(slices.Clone(s.Cases), func(c mining.Case) bool {
		return s.refuted[c.Row] || s.wasTried(aloneCheck, c) || s.wasTried(timeoutCheck, c) || p.covering(s, c) != nil
	})
}

// covering returns the verdict that accounts for a case, or nil. A note does not account
// for a request of a second or more that took twice as long as its own, nor for a time-out.
func (p *Prover) covering(s *suspect, c mining.Case) *verdict {
	if s.hadOtherCause(c) {
		return nil
	}
	for i, v := range s.verdicts {
		isLonger := c.Outcome == traces.TimedOut || (c.Time >= p.policy.Expensive && v.c.Row != nil && c.Time > 2*v.c.Time)
		// A finding that was made from a time-out still lacks its smallest case.
		if v.ruling == proved && v.finding.Kind == result.Timeout && c.Time < p.policy.Expensive {
			continue
		}
		if v.covers != nil && (v.hasFinding() || !isLonger || v.check == timeoutCheck) && v.covers(c) {
			return &s.verdicts[i]
		}
	}
	return nil
}

// isMinorPart reports whether a method had less than an eighth of an expensive request, whose tree blames the rest on others.
// Examining it there would take the time of the large cause for the small one.
func (p *Prover) isMinorPart(c mining.Case) bool {
	return p.table.Traced() && c.Served >= p.policy.Expensive && 8*c.Cost < c.Served
}

// next returns the most promising open case of a suspect that did not time out.
func (p *Prover) next(s *suspect) (mining.Case, bool) {
	if s.misses() >= maxMisses || s.settled() >= maxSettled {
		return mining.Case{}, false
	}
	_, left := p.Lab.Left()
	cases := slices.DeleteFunc(p.open(s), func(c mining.Case) bool {
		return c.Outcome == traces.TimedOut || p.isMinorPart(c) || left <= 2*c.Served
	})
	if len(cases) == 0 {
		return mining.Case{}, false
	}
	support, worth := p.support(s, s.Cases), map[*mining.Row]float64{}
	for _, c := range cases {
		worth[c.Row] = p.worth(s, c) * support(c)
	}
	slices.SortStableFunc(cases, func(a, b mining.Case) int { return cmp.Compare(worth[b.Row], worth[a.Row]) })
	return p.shortest(cases), true
}

// worth says how good a reproducer a case is likely to be.
func (p *Prover) worth(s *suspect, c mining.Case) float64 {
	ideal := plainlySlow * p.Threshold.Gap
	worth := min(c.Cost, ideal).Seconds() / max(1, c.Served.Seconds()/ideal.Seconds())
	// A request that is slow for other reasons too makes a muddy reproducer.
	worth *= min(1, 2*c.Cost.Seconds()/c.Served.Seconds())
	if s.settled() > 0 { // a request with many fields most likely has the known cause again
		worth /= float64(int64(1) << min(2*p.Workload[s.Endpoint].Fields(c.Request()), 60))
	}
	if !p.table.Traced() && p.hasKnownInput(c.Request()) {
		worth /= knownInputDiscount
	}
	if c.Outcome != traces.Useful { // its twin would have to fail in the same way
		worth /= 8
	}
	return worth
}

// shortest picks, of the best cases that are comfortably slow, the one that takes fewest requests.
func (p *Prover) shortest(cases []mining.Case) mining.Case {
	const considered = 30
	best, length := cases[0], len(p.Workload.Chain(cases[0].Prefix))
	for _, c := range cases[1:min(len(cases), considered)] {
		isComfortable := c.Cost >= 2*p.Threshold.Gap && c.Outcome == best.Outcome
		if n := len(p.Workload.Chain(c.Prefix)); isComfortable && 3*n < 2*length {
			best, length = c, n
		}
	}
	return best
}

// support returns how far other requests bear a case out, from 0 to 1. Without exact evidence, the slowest cases are often stalls or a
// cold JIT, and nothing in them says so. But a stall's values have been fast in other requests, and some value of a true cause has not.
func (p *Prover) support(s *suspect, cases []mining.Case) func(mining.Case) float64 {
	if p.isExact(s) {
		return func(mining.Case) float64 { return 1 }
	}
	e := p.Workload[s.Endpoint]
	all, slow := map[workload.Trait]float64{}, map[workload.Trait]float64{}
	for _, row := range p.table.Rows(s.Endpoint) {
		for _, trait := range e.Traits(row.Request()) {
			all[trait]++
		}
	}
	for _, c := range cases {
		for _, trait := range e.Traits(c.Request()) {
			slow[trait]++
		}
	}
	return func(c mining.Case) float64 {
		share := 0.01 // a case with no support still has its place among the others
		for _, trait := range e.Traits(c.Request()) {
			share = max(share, (slow[trait]-1)/all[trait])
		}
		return share * share
	}
}

// isExact reports whether a suspect's cost is read from exact evidence, and not from the latency.
func (p *Prover) isExact(s *suspect) bool { return p.table.Traced() || s.Site != "" }
