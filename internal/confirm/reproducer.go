package confirm

import (
	"time"

	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/shrink"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// reading is a sample, with the two times that tell slow from fast.
type reading struct {
	experiment.Sample
	// cost is the time in the suspect, and total that of the whole request.
	cost, total time.Duration
}

// reproducer is a case while it is sent again and shrunk. It gives package shrink its measurements.
type reproducer struct {
	*experiment.Runner
	suspect *suspect
	c       mining.Case
	// arm says how its sequences are sent.
	arm experiment.Arm
	// slow is the smallest slow sequence so far, and reference its cost before its values were simplified.
	slow      reading
	reference time.Duration
	// replays are the samples of the case as it was first sent again.
	replays experiment.Samples
	// readings has the latest of each sequence that was tried, by its hash.
	readings map[uint64]reading

	table    *mining.Table
	workload workload.Workload
}

func (p *Prover) newReproducer(r *experiment.Runner, s *suspect, c mining.Case) *reproducer {
	return &reproducer{Runner: r, suspect: s, c: c, readings: map[uint64]reading{}, table: p.table, workload: p.Workload}
}

// meter reads the time in the suspect. A measurement that has lost its evidence says nothing about a method.
func (w *reproducer) meter(m traces.Measurement) (time.Duration, bool) {
	if m.Outcome == traces.Skipped || (w.suspect.Method != nil && !m.IsExact()) {
		return 0, false
	}
	return w.table.Cost(w.suspect.Suspect, m), true
}

func (w *reproducer) measure(seq workload.Sequence) reading {
	s := w.Send(w.arm.With(seq))
	cost, ok := w.meter(s.Measurement)
	if !ok {
		s.Outcome = traces.Skipped
	}
	r := reading{s, cost, experiment.Served.Of(s)}
	w.readings[w.workload.Hash(seq)] = r
	return r
}

func (w *reproducer) isSlow(r reading) bool {
	if w.suspect.Constant {
		return 2*r.cost >= w.suspect.Baseline
	}
	return w.Policy.Separates(r.cost, w.suspect.Baseline)
}

func (w *reproducer) isExpensive(r reading) bool {
	return r.Outcome == traces.TimedOut || r.total >= w.Policy.Expensive
}

func (w *reproducer) isLong(seq workload.Sequence) bool { return len(seq) >= w.Policy.LongSequence }

// replay reports whether seq is slow twice running, or once if it is expensive or long, and then makes it the slow sequence.
func (w *reproducer) replay(seq workload.Sequence) bool {
	w.slow = w.measure(seq)
	w.replays = experiment.Samples{}.With(w.slow.Sample)
	if w.isSlow(w.slow) && !w.isExpensive(w.slow) && !w.isLong(seq) {
		again := w.measure(seq)
		w.replays = w.replays.With(again.Sample)
		if again.cost < w.slow.cost {
			w.slow = again
		}
	}
	w.reference = w.slow.cost
	w.table.Repeat(w.c.Row, w.slow.Measurement)
	return w.isSlow(w.slow)
}

// grows reports whether the second replay was much slower than the first, as when each sending leaves its data behind.
func (w *reproducer) grows() bool {
	times := w.replays.Times(w.meter)
	return len(times) == 2 && times[1] > times[0]*3/2
}

// assume takes the search's measurement of the case as the slow one, for a request that is too expensive to replay before it is simplified.
func (w *reproducer) assume(seq workload.Sequence) {
	sample := experiment.Sample{Measurement: traces.Measurement{Outcome: w.c.Outcome}, Sequence: seq}
	w.slow, w.reference = reading{sample, w.c.Cost, w.c.Served}, w.c.Cost
}

// isAsGood reports whether a smaller sequence is still as good a reproducer: it keeps
// a margin over the threshold and, unless it shortens a long one, half of the extra time.
func (w *reproducer) isAsGood(r reading) bool {
	extra := w.reference - w.suspect.Baseline
	least := min(extra*4/5, 2*w.Policy.Gap)
	if !w.isLong(w.slow.Sequence) || len(r.Sequence) == len(w.slow.Sequence) {
		least = max(least, extra/2)
	}
	if r.Outcome == traces.TimedOut { // how long the app then ran on says little
		return w.slow.Outcome == traces.TimedOut && w.isSlow(r)
	}
	isAlike := r.Outcome == w.slow.Outcome || r.Outcome == traces.Useful
	return isAlike && w.isSlow(r) && r.cost-w.suspect.Baseline >= least
}

// keep makes seq the slow sequence if it is as good a reproducer.
func (w *reproducer) keep(seq workload.Sequence) shrink.Effect {
	r := w.measure(seq)
	// A stall rarely falls into one method, but often into a whole request.
	mayHaveStalled := w.isAsGood(r) && w.suspect.Method == nil
	// A change that leaves the counts as they were, or the request still slow, may only have met a quick moment.
	mayHaveBeenLucky := !w.isAsGood(r) && (w.hasSameWork(r) || (w.suspect.Method == nil && w.isSlow(r)))
	if (mayHaveStalled || mayHaveBeenLucky) && !w.isExpensive(r) && !w.isLong(seq) {
		r = w.measure(seq)
	}
	if !w.isAsGood(r) {
		return w.effect(r)
	}
	// A request can be far slower without a field, such as a filter. If that repeats, it is no stall.
	if r.cost >= 2*w.reference && w.Policy.Separates(r.cost, w.reference) && !w.isLong(seq) {
		w.reference = max(w.reference, min(r.cost, w.measure(seq).cost))
	}
	// Were a stall left in, the same request without one would pass for a twin.
	stall := max(0, r.cost-w.reference)
	r.cost, r.total = r.cost-stall, r.total-stall
	if len(seq) < len(w.slow.Sequence) {
		w.reference = r.cost
	}
	w.slow = r
	return shrink.StillSlow
}

func (w *reproducer) hasSameWork(r reading) bool {
	m := w.suspect.Method
	return m != nil && r.IsExact() && r.Work(m) == w.slow.Work(m)
}

func (w *reproducer) try(seq workload.Sequence) shrink.Effect { return w.effect(w.measure(seq)) }

// effect says whether a reading is fast beside the slow one: in the suspect, and as a whole.
func (w *reproducer) effect(r reading) shrink.Effect {
	gap := w.slow.cost - r.cost
	// One sample of a whole page cannot show what one call site saves. The proof has more.
	isQuicker := w.slow.total-r.total >= max(w.Policy.Gap/2, gap/4) || w.suspect.Site != ""
	switch {
	case !r.Comparable(w.slow.Measurement):
		return shrink.Unclear
	case w.Policy.Separates(w.slow.cost, r.cost) && isQuicker:
		return shrink.Fast
	case 2*r.cost < w.slow.cost:
		return shrink.Halved
	}
	return shrink.Unclear
}

// minimize drops the earlier requests that the slow sequence does not need.
func (w *reproducer) minimize() {
	shrink.Minimize(w.workload, w.slow.Sequence, func(seq workload.Sequence) bool { return w.keep(seq) == shrink.StillSlow })
}

// thoroughSendings is about how many sendings a thorough search for a twin and its proof take.
const thoroughSendings = 40

// mustBeFrugal reports whether the slow sequence is so expensive that the time left does not allow a thorough search.
func (w *reproducer) mustBeFrugal() bool {
	return w.slow.Outcome == traces.TimedOut || (w.isExpensive(w.slow) && !w.Affords(thoroughSendings, w.slow.Sample, 0.25))
}

// A JIT is warmed in rounds of warmRound sendings, at most maxWarmRounds of them.
const warmRound, maxWarmRounds = 5, 12

// warm repeats the slow sequence until a round of it is less than a tenth quicker than the last, and goes on from what it then costs.
func (w *reproducer) warm() {
	for round := 0; round < maxWarmRounds && w.Affords(warmRound*(round+1), w.slow.Sample, 0.1); round++ {
		before := w.slow.cost
		for range warmRound {
			if r := w.measure(w.slow.Sequence); r.Outcome == w.slow.Outcome && r.cost < w.slow.cost {
				w.slow, w.reference = r, r.cost
			}
		}
		if 10*w.slow.cost > 9*before {
			break
		}
	}
	w.table.Repeat(w.c.Row, w.slow.Measurement)
}
