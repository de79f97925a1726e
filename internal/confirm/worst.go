package confirm

import (
	"cmp"
	"slices"

	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
)

const (
	// worstRise is how much slower than a finding's worst request a case must have been to be worth sending again. Less is noise.
	worstRise = 1.5
	// After maxWorstMisses cases of a suspect that were not slower when sent again, only those of a second or more are tried.
	maxWorstMisses = 2
	// worstShare of the time left may go to one such case.
	worstShare = 0.5
)

// worse returns the cases that a finding covers, and that took longer than its worst request so far. The slowest comes first.
func (p *Prover) worse(s *suspect) (cases []mining.Case) {
	if p.Builds != nil || !s.hasFinding() {
		return nil
	}
	for _, c := range s.Cases {
		v := p.covering(s, c)
		if v == nil || !v.hasFinding() || s.wasTried(worstCheck, c) || p.find(v.finding.ID) < 0 {
			continue
		}
		f := p.Findings[p.find(v.finding.ID)]
		isRepeatable := f.Kind != result.ColdCache && f.Kind != result.Contention
		// Where the suspect's own time is known, it must be a good part of the request's.
		isItsDoing := !p.table.Traced() || 2*c.Cost >= c.Served
		if isRepeatable && isItsDoing && result.MS(c.Time) >= worstRise*f.WorstSide().MedianMS {
			cases = append(cases, c)
		}
	}
	slices.SortStableFunc(cases, func(a, b mining.Case) int { return cmp.Compare(b.Time, a.Time) })
	return cases
}

// checkWorst sends the slowest case that a finding covers again. Shrinking shows the cause, but hides the damage.
func (p *Prover) checkWorst(r *experiment.Runner, s *suspect) verdict {
	misses := s.count(func(v verdict) bool { return v.check == worstCheck && v.ruling != known })
	_, left := p.Lab.Left()
	cases := slices.DeleteFunc(p.worse(s), func(c mining.Case) bool {
		return float64(c.Served) > worstShare*float64(left) || (misses >= maxWorstMisses && c.Time < p.policy.Expensive) || misses >= maxMisses
	})
	if len(cases) == 0 {
		return verdict{}
	}
	c := cases[0]
	f := &p.Findings[p.find(p.covering(s, c).finding.ID)]
	arm := experiment.Arm{Sequence: p.Workload.Chain(c.Prefix), Lab: p.Untraced, Reset: f.Recipe.Reset}
	first := r.Send(arm)
	if !first.WasSent() || result.MS(first.Time) <= f.WorstSide().MedianMS {
		return verdict{check: worstCheck, ruling: notRepeated, c: c}
	}
	// A method that only runs statements holds several causes, like an endpoint of a black box.
	if (!p.table.Traced() || isToldByInputs(*f)) && !p.isCuredLike(r, arm, first, *f) {
		return verdict{check: worstCheck, ruling: otherCause, c: c}
	}
	p.raiseWorst(f, p.steady(r, arm, first))
	return verdict{check: worstCheck, ruling: known, c: c, finding: *f}
}

// isCuredLike reports whether the change that makes a finding fast takes half of a request's time away too.
// Where no method stands for the cause, only that shows that the request is slow for the finding's reason.
func (p *Prover) isCuredLike(r *experiment.Runner, arm experiment.Arm, slow experiment.Sample, f result.Finding) bool {
	request, fast := slow.Sequence.Last(), f.Recipe.Fast.Last()
	if fast.Endpoint != request.Endpoint {
		return false
	}
	for _, edit := range p.Workload[request.Endpoint].Toward(request, fast) {
		if edit.Key == f.Recipe.Key {
			request = edit.Apply(request)
		}
	}
	cured := slow.Sequence.WithLast(request)
	if p.Workload.Hash(cured) == p.Workload.Hash(slow.Sequence) { // the twin differs in its earlier requests
		cured = f.Recipe.Fast.WithLast(request)
	}
	again := r.Send(arm.With(cured))
	return again.Outcome != traces.TimedOut && again.WasSent() && 2*again.Time <= slow.Time
}
