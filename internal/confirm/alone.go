package confirm

import (
	"cmp"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/shrink"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// settleShown gives a call site the verdicts that need no sending: those on the cases that an N+1's finding has shown already.
func (p *Prover) settleShown(s *suspect) {
	for _, f := range p.Findings {
		if s.Site == "" || f.Kind != result.RepeatedCalls || f.Endpoint != p.Workload[s.Endpoint].Name {
			continue
		}
		covers, open := p.loopedIn(f, s), p.open(s)
		if i := slices.IndexFunc(open, covers); i >= 0 {
			p.record(s, verdict{ruling: known, finding: f, covers: covers}.of(aloneCheck, open[i]))
		}
	}
}

// loopedIn returns a test for the cases whose statement an N+1's finding lists, and that have its
// input. A loop runs the statements of many lines, and each would lead to that finding again.
func (p *Prover) loopedIn(f result.Finding, s *suspect) func(mining.Case) bool {
	return func(c mining.Case) bool {
		return c.Loops && names(f, s, c) && p.Workload[s.Endpoint].Resembles(c.Request(), f.Recipe.Slow.Last(), f.Parameters)
	}
}

// timeoutSendings is how often a request that times out is sent to prove it: twice, and once for a wrong guess at its twin.
const timeoutSendings = 3

// maxTimeouts of a suspect are examined. Each takes minutes of a run.
const maxTimeouts = 3

// nextTimeout returns the briefest of a suspect's open time-outs, if the time left suffices to prove it.
// One that was never seen to end is left alone if a finding has one of its values, since that is most likely its smaller case.
func (p *Prover) nextTimeout(s *suspect) (mining.Case, bool) {
	_, left := p.Lab.Left()
	cases := slices.DeleteFunc(p.open(s), func(c mining.Case) bool {
		return c.Outcome != traces.TimedOut || left <= timeoutSendings*c.Served || (c.Unfinished && p.hasKnownInput(c.Request()))
	})
	if len(cases) == 0 || s.checked(timeoutCheck) == maxTimeouts {
		return mining.Case{}, false
	}
	return slices.MinFunc(cases, func(a, b mining.Case) int { return cmp.Compare(a.Served, b.Served) }), true
}

func (v verdict) of(name checkName, c mining.Case) verdict {
	v.check, v.c = name, c
	return v
}

// examine takes a case, with only the requests that it is known to depend on, to its verdict.
func (p *Prover) examine(w *reproducer) verdict {
	s, seq := w.suspect, p.Workload.Chain(w.c.Prefix)
	w.assume(seq)
	isReplayed := p.needsReplay(w, seq)
	if isReplayed && !p.replay(w, seq) {
		return verdict{ruling: notRepeated}
	}
	switch {
	case w.isConstant && p.Builds != nil:
		return p.proveRegression(w, &shrink.Search{})
	case w.isConstant:
		return verdict{ruling: explained, note: p.noteAlwaysSlow(w), covers: func(c mining.Case) bool { return s.Constant || c.Row == w.c.Row }}
	case isReplayed && p.isNoted(w):
		return verdict{ruling: unproved}
	}
	if failure, isSlow := p.ascend(w, seq, isReplayed); !isSlow {
		return verdict{ruling: failure}
	}
	p.table.BearOut(s.Suspect)
	if !w.isHuge() {
		w.minimize()
	}
	return p.conclude(w, p.findTwins(w))
}

// needsReplay reports whether a case must be sent as it is before it is simplified. Counts show that it was no stall, and so does a time of seconds.
func (p *Prover) needsReplay(w *reproducer, seq workload.Sequence) bool {
	mayChange := p.JIT || (p.CanReset && p.Workload.Writes(seq))
	return w.isConstant || (!w.isHuge() && (!w.c.Counted || mayChange || p.Builds != nil))
}

// isNoted reports whether a case that was sent again lies within what a note covers. A stall can lift it out of that.
func (p *Prover) isNoted(w *reproducer) bool {
	row := &mining.Row{Prefix: w.slow.Sequence, Outcome: w.slow.Outcome, Time: w.slow.Time, Served: w.slow.total, Bytes: w.slow.Bytes}
	earlier := p.covering(w.suspect, mining.Case{Row: row, Cost: w.slow.cost, SQL: w.c.SQL})
	return earlier != nil && !earlier.hasFinding()
}

// Wrong guesses are meant to be quick. If they take wrongGuessTime, and wrongGuessSendings times as long as the case,
// they are slow for another reason, and the case is a poor reproducer.
const wrongGuessTime, wrongGuessSendings = 10 * time.Second, 2

// ascend builds the slow request up from the simplest one, so that most sendings are quick.
// If it does not become slow, the ruling says why.
func (p *Prover) ascend(w *reproducer, seq workload.Sequence, isReplayed bool) (_ ruling, isSlow bool) {
	// A loop of statements is no accident, unless it was the app's first request of its kind.
	isReal := isReplayed || w.isHuge() || (w.isCostly(w.slow) && w.c.Loops && !p.isFirst(w.c))
	_, before := p.Lab.Left()
	isQuick := func() bool {
		_, left := p.Lab.Left()
		return before-left < max(wrongGuessTime, wrongGuessSendings*w.c.Served)
	}
	if p.search(w).Ascend(func() bool {
		isReal = isReal || p.replay(w, seq)
		return isReal && isQuick()
	}) {
		return nothingToTry, true
	}
	whole, isSent := w.readings[p.Workload.Hash(seq)]
	if !isSent {
		return unproved, false
	}
	p.table.Repeat(w.c.Row, whole.Measurement)
	if !w.isSlow(whole) {
		return notRepeated, false
	}
	// The search met a stall, but the request is slow without it too.
	w.slow, w.reference = whole, whole.cost
	return unproved, isQuick() && p.search(w).Ascend(isQuick)
}

// isFirst reports whether a case was the first request to its endpoint. Many apps load code and fill caches then.
func (p *Prover) isFirst(c mining.Case) bool { return p.table.Rows(c.Request().Endpoint)[0] == c.Row }

// replay reports whether a sequence is slow again, and prepares the reproducer for measuring it further.
func (p *Prover) replay(w *reproducer, seq workload.Sequence) bool {
	mayGrow := p.CanReset && p.Workload.Writes(seq)
	if !w.replay(seq, mayGrow) {
		return false
	}
	if mayGrow && w.grows() {
		w.arm.Reset = true
	}
	if p.JIT && !w.isExpensive(w.slow) {
		w.warm()
	}
	return w.isSlow(w.slow)
}

// search prepares a search from the reproducer's slow sequence.
func (p *Prover) search(w *reproducer) *shrink.Search {
	return &shrink.Search{Workload: p.Workload, Slow: w.slow.Sequence, Keep: w.keep, Try: w.try, History: w.history(), IsHuge: w.isHuge()}
}

// A thorough search for twins makes about thoroughSendings slow ones, and may take thoroughShare of the time left.
const thoroughSendings, thoroughShare = 10, 0.005

// findTwins searches as thoroughly as the time left allows.
func (p *Prover) findTwins(w *reproducer) *shrink.Search {
	search := p.search(w)
	switch {
	case w.isHuge(), w.isCostly(w.slow) && !w.HasTime(thoroughSendings*w.slow.total, thoroughShare):
		search.Brief()
	case w.isLong(w.slow.Sequence):
		search.Long()
	default:
		search.Thorough()
	}
	return search
}
