package confirm

import (
	"cmp"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/workload"
)

const (
	// maxPrefixes whole sequences of a suspect are replayed. They are the most expensive experiment.
	maxPrefixes = 2
	// Shrinking one takes about prefixSendings of it, and may take prefixShare of the time left.
	prefixSendings, prefixShare = 4, 0.1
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
	credible := slices.DeleteFunc(slices.Clone(s.Cases), func(c mining.Case) bool { return !isFrequent && (!c.Counted || p.isFirst(c)) })
	cases := slices.DeleteFunc(slices.Clone(credible), func(c mining.Case) bool {
		isAffordable := r.HasTime(prefixSendings*(c.Served+time.Duration(len(c.Prefix))*s.usual), prefixShare)
		return len(c.Prefix) == len(p.Workload.Chain(c.Prefix)) || s.wasTried(stateCheck, c) || !isAffordable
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
	search := p.findTwins(w)
	if search.Twins == nil {
		return verdict{ruling: unproved}
	}
	return p.conclude(w, search)
}

// checkSwitch looks for a write that turns on and off the slowness of a request that has only a note. That needs no
// reset: each measurement sets the switch itself.
func (p *Prover) checkSwitch(r *experiment.Runner, s *suspect) verdict {
	isUnexplained := slices.ContainsFunc(s.verdicts, func(v verdict) bool { return v.ruling == noTwin || (v.check == stateCheck && v.note != nil) })
	if !isUnexplained || s.hasFinding() || s.checked(switchCheck) > 0 {
		return verdict{}
	}
	for _, c := range p.switches(s) {
		w := p.newReproducer(r, s, c.Case)
		if !p.replay(w, slices.Concat(c.write, p.Workload.Chain(c.Prefix))) {
			continue
		}
		search := p.search(w)
		search.Earlier(func(e *workload.Endpoint) bool { return e == p.Workload[c.write.Last().Endpoint] })
		if search.Twins == nil {
			continue
		}
		if v := p.conclude(w, search); v.hasFinding() {
			return v.of(switchCheck, c.Case)
		}
	}
	return verdict{check: switchCheck, ruling: unproved}
}

// afterWrite is a case, with the chain of a write that came before it.
type afterWrite struct {
	mining.Case
	write workload.Sequence
}

// switches returns the first few writes with values that came before a suspect's cases, one for each
// endpoint. The oldest cases come first, since the write before them is the one that made them slow.
func (p *Prover) switches(s *suspect) (found []afterWrite) {
	tried := map[int]bool{}
	for _, c := range s.Cases {
		for i, write := range slices.Backward(c.Prefix.Earlier()) {
			e := p.Workload[write.Endpoint]
			if e.Write && len(e.Parameters) > 0 && !tried[write.Endpoint] && len(found) < maxSwitches {
				tried[write.Endpoint] = true
				found = append(found, afterWrite{c, p.Workload.Chain(c.Prefix[:i+1])})
			}
		}
	}
	return found
}
