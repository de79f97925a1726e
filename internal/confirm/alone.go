package confirm

import (
	"cmp"
	"slices"

	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/shrink"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// checkAlone tries a suspect's most promising case with only the requests that it is known to depend on.
func (p *Prover) checkAlone(r *experiment.Runner, s *suspect) verdict {
	c, ok := p.next(s)
	if !ok {
		return verdict{}
	}
	for _, f := range p.Findings {
		if covers := p.loopedIn(f, s); covers(c) {
			return verdict{ruling: known, finding: f, covers: covers}.of(aloneCheck, c)
		}
	}
	return p.examine(p.newReproducer(r, s, c)).of(aloneCheck, c)
}

// loopedIn returns a test for the cases of a call site that an N+1's finding has shown already: it lists their
// statement, and they have its input. A loop runs the statements of many lines, and each would lead to that finding again.
func (p *Prover) loopedIn(f result.Finding, s *suspect) func(mining.Case) bool {
	e := p.Workload[s.Endpoint]
	return func(c mining.Case) bool {
		isListed := slices.ContainsFunc(f.SQL, func(listed result.Statement) bool {
			return listed.Statement == c.SQL && listed.Site != nil && s.IsAt(listed.Site.File, listed.Site.Line)
		})
		isLoop := f.Kind == result.RepeatedCalls && f.Endpoint == e.Name && c.Loops
		return isLoop && isListed && e.Resembles(c.Request(), f.Recipe.Slow.Last(), f.Parameters)
	}
}

// timeoutSendings is how often a request that times out is sent to prove it: twice, and once for a wrong guess at its twin.
const timeoutSendings = 3

// maxTimeouts of a suspect are examined. Each takes minutes of a run.
const maxTimeouts = 3

// checkTimeout tries the briefest of a suspect's open time-outs, if the time left suffices to prove it.
func (p *Prover) checkTimeout(r *experiment.Runner, s *suspect) verdict {
	cases := slices.DeleteFunc(p.open(s), func(c mining.Case) bool { return c.Outcome != traces.TimedOut })
	if len(cases) == 0 || s.checked(timeoutCheck) == maxTimeouts {
		return verdict{}
	}
	c := slices.MinFunc(cases, func(a, b mining.Case) int { return cmp.Compare(a.Served, b.Served) })
	if _, left := p.Lab.Left(); left <= timeoutSendings*c.Served {
		return verdict{}
	}
	return p.examine(p.newReproducer(r, s, c)).of(timeoutCheck, c)
}

func (v verdict) of(name checkName, c mining.Case) verdict {
	v.check, v.c = name, c
	return v
}

// examine takes a case from its replay to its verdict.
func (p *Prover) examine(w *reproducer) verdict {
	s, seq := w.suspect, p.Workload.Chain(w.c.Prefix)
	if w.c.Served >= p.policy.Expensive && !s.Constant {
		return p.examineExpensive(w, seq)
	}
	if !p.replay(w, seq) {
		return p.fastWhenResent(w)
	}
	// A stall can lift a case out of what a note covers. Sent again, it is back within it.
	resent := mining.Case{Row: &mining.Row{Prefix: seq, Outcome: w.slow.Outcome, Time: w.slow.Time, Served: w.slow.total, Bytes: w.slow.Bytes}, Cost: w.slow.cost, SQL: w.c.SQL}
	switch earlier := p.covering(s, resent); {
	case earlier != nil && !earlier.hasFinding():
		return verdict{ruling: unproved}
	case s.Constant && p.Builds != nil:
		return p.proveRegression(w, &shrink.Search{})
	case s.Constant:
		return verdict{ruling: explained, note: p.noteAlwaysSlow(w), covers: func(mining.Case) bool { return s.Constant }}
	}
	w.minimize()
	search := p.search(w)
	search.Thorough()
	return p.conclude(w, search)
}

// examineExpensive builds the slow request up from a fast one, so that most sendings are quick.
func (p *Prover) examineExpensive(w *reproducer, seq workload.Sequence) verdict {
	w.assume(seq)
	search := p.search(w)
	if !search.Ascend() {
		last := w.readings[p.Workload.Hash(seq)]
		p.table.Repeat(w.c.Row, last.Measurement)
		if !w.isSlow(last) {
			return verdict{ruling: notRepeated}
		}
		// The search met a stall, but the request is slow without it too.
		w.slow, w.reference = last, last.cost
	}
	if w.mustBeFrugal() {
		search.Frugal()
		return p.conclude(w, search)
	}
	w.minimize()
	search = p.search(w)
	search.Thorough()
	return p.conclude(w, search)
}

// replay reports whether a sequence is slow again, and prepares the reproducer for measuring it further.
func (p *Prover) replay(w *reproducer, seq workload.Sequence) bool {
	if !w.replay(seq) {
		return false
	}
	if p.CanReset && p.Workload.Writes(seq) && w.grows() {
		w.arm.Reset = true
	}
	if p.JIT && !w.isExpensive(w.slow) {
		w.warm()
	}
	return w.isSlow(w.slow)
}

// fastWhenResent is the verdict on a case whose extra time did not come again. What remains may be slow for every input.
func (p *Prover) fastWhenResent(w *reproducer) verdict {
	v := verdict{ruling: notRepeated}
	if w.suspect.note() == nil && !w.c.Loops && min(w.suspect.Baseline, w.slow.cost) >= p.Threshold.Gap {
		v.note = p.noteAlwaysSlow(w)
	}
	return v
}

// search prepares the search for a reproducer's twins.
func (p *Prover) search(w *reproducer) *shrink.Search {
	fast, slow := p.history(w.suspect, w.slow)
	return &shrink.Search{Workload: p.Workload, Slow: w.slow.Sequence, Keep: w.keep, Try: w.try, FastRequests: fast, SlowRequests: slow}
}
