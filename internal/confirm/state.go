package confirm

import (
	"cmp"
	"slices"

	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/workload"
)

const (
	// maxPrefixes whole sequences of a suspect are replayed. They are the most expensive experiment.
	maxPrefixes = 2
	// A suspect with fewer than leastRecurring cases, or with less than one in rarestCase of its requests, has more likely met stalls.
	leastRecurring, rarestCase = 3, 15
	// maxSwitches is how many earlier writes are tried as the switch that makes a request slow.
	maxSwitches = 6
)

// checkState tries a suspect that is fast when sent alone. Its slowness may rest on something that
// its chain does not show: the visitor's session, or data that other requests wrote.
func (p *Prover) checkState(r *experiment.Runner, s *suspect) verdict {
	fell := s.notRepeated()
	if s.Constant || s.settled() > 0 || len(fell) == 0 {
		return verdict{}
	}
	isFrequent := len(s.Cases) >= max(leastRecurring, len(p.table.Rows(s.Endpoint))/rarestCase)
	credible := slices.DeleteFunc(slices.Clone(s.Cases), func(c mining.Case) bool { return !c.Counted && !isFrequent })
	cases := slices.DeleteFunc(slices.Clone(credible), func(c mining.Case) bool {
		return len(c.Prefix) == len(p.Workload.Chain(c.Prefix)) || s.wasTried(stateCheck, c)
	})
	isNoted := slices.ContainsFunc(s.verdicts, func(v verdict) bool { return v.check == stateCheck && v.note != nil })
	switch {
	case len(cases) > 0 && s.checked(stateCheck) < maxPrefixes:
		// A short sequence is cheap to shrink, and beyond four thresholds more time does not make it clearer.
		price := func(c mining.Case) float64 { return float64(len(c.Prefix)) / min(c.Cost, 4*p.Threshold.Gap).Seconds() }
		c := slices.MinFunc(cases, func(a, b mining.Case) int { return cmp.Compare(price(a), price(b)) })
		return p.examinePrefix(p.newReproducer(r, s, c)).of(stateCheck, c)
	case len(credible) >= leastRecurring && len(fell) >= 2 && !isNoted && s.checked(stateCheck) <= maxPrefixes:
		return p.noteUnrepeatable(r, s, fell[0])
	}
	return verdict{}
}

// examinePrefix replays a case with all the requests that came before it.
func (p *Prover) examinePrefix(w *reproducer) verdict {
	if !p.replay(w, w.c.Prefix) {
		return verdict{ruling: notRepeated}
	}
	// If the request is now slow by itself, the earlier ones have left a mark that outlives the visitor.
	if alone := w.measure(p.Workload.Chain(w.c.Prefix)); w.isSlow(alone) {
		if !p.CanReset {
			return p.withoutTwin(w)
		}
		w.arm.Reset = true
		if !p.replay(w, w.c.Prefix) {
			return verdict{ruling: notRepeated}
		}
	}
	w.minimize()
	search := p.search(w)
	search.Thorough()
	if search.Twins == nil {
		return verdict{ruling: unproved}
	}
	return p.conclude(w, search)
}

// checkSwitch looks for a write that turns the slowness of a request without a twin on and off. That needs no
// reset: each measurement sets the switch itself. The write is looked for before the first slow requests, since it made them so.
func (p *Prover) checkSwitch(r *experiment.Runner, s *suspect) verdict {
	stuck := slices.IndexFunc(s.verdicts, func(v verdict) bool { return v.ruling == noTwin })
	if stuck < 0 || s.hasFinding() || s.checked(switchCheck) > 0 {
		return verdict{}
	}
	if note := s.note(); note != nil && note.Kind == result.Drift && !p.CanReset {
		return verdict{} // what only piles up cannot be switched off
	}
	tried := map[int]bool{}
	for _, c := range append([]mining.Case{s.verdicts[stuck].c}, s.Cases[:min(len(s.Cases), leastRecurring)]...) {
		for i, write := range slices.Backward(c.Prefix.Earlier()) {
			e := p.Workload[write.Endpoint]
			if !e.Write || len(e.Parameters) == 0 || tried[write.Endpoint] || len(tried) == maxSwitches {
				continue
			}
			w := p.newReproducer(r, s, c)
			if !p.replay(w, slices.Concat(p.Workload.Chain(c.Prefix[:i+1]), p.Workload.Chain(c.Prefix))) {
				continue
			}
			tried[write.Endpoint] = true
			search := p.search(w)
			search.Earlier(func(other *workload.Endpoint) bool { return other == e })
			if search.Twins == nil {
				continue
			}
			if v := p.conclude(w, search); v.hasFinding() {
				return v.of(switchCheck, c)
			}
		}
	}
	return verdict{check: switchCheck, ruling: unproved}
}
