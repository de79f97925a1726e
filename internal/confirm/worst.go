package confirm

import (
	"cmp"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	// worstRise is how much slower than a finding's worst request a case must have been to be worth sending again. Less is noise.
	worstRise = 1.5
	// After maxWorstMisses cases of a suspect that were not slower when sent again, only those of a second or more are tried.
	maxWorstMisses = 2
	// worstShare of the time left may go to one such case.
	worstShare = 0.5
	// A worst case may owe a fifth of its extra time to other things, such as the larger page that it brings. More is a second cause.
	otherShare = 5
)

// worse returns the cases that a finding covers, and that took longer than its worst request so far. The slowest comes first.
func (p *Prover) worse(s *suspect) (cases []mining.Case) {
	if p.Builds != nil || !s.hasFinding() {
		return nil
	}
	for _, c := range s.Cases {
		v := p.covering(s, c)
		if v == nil || !v.hasFinding() || s.refuted[c.Row] || s.wasTried(worstCheck, c) || p.find(v.finding.ID) < 0 {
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
// A request that was never seen to end is not sent again.
func (p *Prover) checkWorst(r *experiment.Runner, s *suspect) verdict {
	misses := s.count(func(v verdict) bool { return v.check == worstCheck && v.ruling != known })
	cases := slices.DeleteFunc(p.worse(s), func(c mining.Case) bool {
		isDoubtful := misses >= maxMisses || (misses >= maxWorstMisses && c.Time < p.policy.Expensive)
		return c.Unfinished || isDoubtful || !r.HasTime(c.Served, worstShare) || p.triedAsWorst[c.Row] == p.covering(s, c).finding.ID
	})
	if len(cases) == 0 {
		return verdict{}
	}
	c := cases[0]
	f := &p.Findings[p.find(p.covering(s, c).finding.ID)]
	p.triedAsWorst[c.Row] = f.ID
	seq := p.Workload.Chain(c.Prefix)
	// A method that only runs statements holds several causes, like an endpoint of a black box.
	isAllItsOwn := p.table.Traced() && !isToldByInputs(*f) && isMostly(c.Served-c.Cost, c.Served, s.usual)
	ruling := p.tryAsWorst(r, f, seq, isAllItsOwn)
	if own := seq.WithLast(p.withOnlyItsValues(seq.Last(), *f)); ruling == unproved && p.Workload.Hash(own) != p.Workload.Hash(seq) {
		if p.tryAsWorst(r, f, own, false) == known {
			ruling = known
		}
	}
	return verdict{check: worstCheck, ruling: ruling, c: c, finding: *f}
}

// tryAsWorst makes a sequence a finding's worst case if it is slower, and slow for the finding's reason alone.
// The ruling is otherCause if that reason is the lesser part of it, and unproved if it has a second cause too.
func (p *Prover) tryAsWorst(r *experiment.Runner, f *result.Finding, seq workload.Sequence, isAllItsOwn bool) ruling {
	arm := experiment.Arm{Sequence: seq, Lab: p.Untraced, Reset: f.Recipe.Reset}
	first := r.Send(arm)
	if !first.WasSent() || result.MS(first.Time) <= f.WorstSide().MedianMS {
		return notRepeated
	}
	if !isAllItsOwn {
		cured := p.sendCured(r, arm, *f)
		if !cured.WasSent() || cured.Outcome == traces.TimedOut || 2*cured.Time > first.Time {
			return otherCause
		}
		if !isMostly(cured.Time, first.Time, time.Duration(f.Fast.MedianMS*float64(time.Millisecond))) {
			return unproved
		}
	}
	samples := p.steady(r, arm, first)
	isSlower := result.MS(samples.Times(experiment.Latency).Least()) > f.WorstSide().MedianMS
	p.raiseWorst(f, samples)
	if !isSlower {
		return notRepeated
	}
	return known
}

// isMostly reports whether one cause accounts for nearly all that a request takes beyond an ordinary one, given what remains without it.
func isMostly(remains, whole, ordinary time.Duration) bool {
	return otherShare*(remains-ordinary) <= whole-ordinary
}

// sendCured sends a sequence with the change that makes a finding fast. Where no method stands for the cause, only that shows whose time it is.
func (p *Prover) sendCured(r *experiment.Runner, arm experiment.Arm, f result.Finding) experiment.Sample {
	request, fast := arm.Sequence.Last(), f.Recipe.Fast.Last()
	if fast.Endpoint != request.Endpoint {
		return experiment.Sample{}
	}
	for _, edit := range p.Workload[request.Endpoint].Toward(request, fast) {
		if edit.Key == f.Recipe.Key {
			request = edit.Apply(request)
		}
	}
	cured := arm.Sequence.WithLast(request)
	if p.Workload.Hash(cured) == p.Workload.Hash(arm.Sequence) { // the twin differs in its earlier requests
		cured = f.Recipe.Fast.WithLast(request)
	}
	return r.Send(arm.With(cured))
}

// withOnlyItsValues returns a request that keeps its values under a finding's parameters, and has the finding's own in all others.
func (p *Prover) withOnlyItsValues(r workload.Request, f result.Finding) workload.Request {
	if model := f.Recipe.Slow.Last(); model.Endpoint == r.Endpoint {
		for _, edit := range p.Workload[r.Endpoint].Toward(r, model) {
			if !slices.Contains(f.Parameters, edit.Key) {
				r = edit.Apply(r)
			}
		}
	}
	return r
}
