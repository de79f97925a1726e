package confirm

import (
	"slices"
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
	// isConstant says that the case is a typical one, which is to be as slow as the baseline and no slower.
	isConstant bool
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
	recent   map[uint64]experiment.Sample
}

func (p *Prover) newReproducer(r *experiment.Runner, s *suspect, c mining.Case) *reproducer {
	return &reproducer{
		Runner: r, suspect: s, c: c, isConstant: s.Constant, readings: map[uint64]reading{}, table: p.table, workload: p.Workload, recent: p.recent,
	}
}

// meter reads the time in the suspect. A measurement that has lost its evidence says nothing about a method.
func (w *reproducer) meter(m traces.Measurement) (time.Duration, bool) {
	if m.Outcome == traces.Skipped || (w.suspect.Method != nil && !m.IsExact()) {
		return 0, false
	}
	return w.table.Cost(w.suspect.Suspect, m), true
}

// measure sends a sequence.
func (w *reproducer) measure(seq workload.Sequence) reading {
	return w.note(seq, w.Send(w.arm.With(seq)))
}

// read is measure, unless the pass has a sample of the sequence already, or the sequence may run away. It is then not sent.
func (w *reproducer) read(seq workload.Sequence) reading {
	if s, ok := w.recent[w.workload.Hash(seq)]; ok && !w.arm.Reset {
		return w.note(seq, s)
	}
	if w.mayRunAway(seq.Last()) {
		return reading{}
	}
	return w.measure(seq)
}

func (w *reproducer) note(seq workload.Sequence, s experiment.Sample) reading {
	cost, ok := w.meter(s.Measurement)
	if !ok {
		s.Outcome = traces.Skipped
	}
	r := reading{s, cost, experiment.Served.Of(s)}
	w.readings[w.workload.Hash(seq)] = r
	return r
}

func (w *reproducer) isSlow(r reading) bool {
	if w.isConstant {
		return 2*r.cost >= w.suspect.Baseline
	}
	return w.Policy.Separates(r.cost, w.suspect.Baseline)
}

func (w *reproducer) isExpensive(r reading) bool {
	return r.Outcome == traces.TimedOut || r.total >= w.Policy.Expensive
}

// isCostly reports whether a reading takes so long that a stall adds little to it, and a second sending much to the proof.
func (w *reproducer) isCostly(r reading) bool {
	return w.isExpensive(r) || r.total >= w.Policy.CountsFrom
}

// isHuge reports whether the slow sequence takes so long that each slow sending counts.
func (w *reproducer) isHuge() bool {
	return w.slow.Outcome == traces.TimedOut || w.slow.total >= hugeTime
}

func (w *reproducer) isLong(seq workload.Sequence) bool { return len(seq) >= w.Policy.LongSequence }

// replay makes seq the slow sequence, and reports whether it is slow. It is sent twice if one stall could make it so, or to see whether it grows.
func (w *reproducer) replay(seq workload.Sequence, mayGrow bool) bool {
	w.assume(seq)
	w.slow = w.read(seq)
	w.replays = experiment.Samples{}.With(w.slow.Sample)
	mayHaveStalled := !w.c.Counted && !w.isCostly(w.slow)
	if w.isSlow(w.slow) && (mayHaveStalled || mayGrow) && !w.isExpensive(w.slow) && !w.isLong(seq) {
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

// assume takes the search's measurement of the case as the slow one, until there is another.
func (w *reproducer) assume(seq workload.Sequence) {
	sample := experiment.Sample{Measurement: endOf(w.c.Row), Sequence: seq}
	w.slow, w.reference = reading{sample, w.c.Cost, w.c.Served}, w.c.Cost
}

// leastExtra is the time above the baseline that a simpler request must keep: half of it, and a margin over the threshold.
// A request that is plainly slow will do, however much slower the case was, unless that has led to another cause before.
func (w *reproducer) leastExtra() time.Duration {
	half, plain := (w.reference-w.suspect.Baseline)/2, w.Policy.Expensive
	switch {
	case w.suspect.hadOtherCause(w.c):
		plain = half
	case w.suspect.Site != "" && w.c.Loops:
		plain = plainLoop * w.Policy.Gap
	case w.suspect.Method != nil:
		plain = plainlySlow * w.Policy.Gap
	}
	return max(w.margin(), min(half, max(plain, 2*w.suspect.Baseline)))
}

// plainLoop thresholds are some sixty executions of a statement. The app's work for each makes that plainly slow.
const plainLoop = 4

func (w *reproducer) margin() time.Duration {
	return min((w.reference-w.suspect.Baseline)*4/5, 2*w.Policy.Gap)
}

// isAsGood reports whether a smaller sequence is still as good a reproducer. One that shortens a long sequence needs only the margin.
func (w *reproducer) isAsGood(r reading) bool {
	least := w.leastExtra()
	if w.isLong(w.slow.Sequence) && len(r.Sequence) != len(w.slow.Sequence) {
		least = w.margin()
	} else if !w.runsStatement(r) { // the method may have a lesser cause too
		least = max(least, (w.reference-w.suspect.Baseline)/2)
	}
	if r.Outcome == traces.TimedOut { // how long the app then ran on says little
		return w.slow.Outcome == traces.TimedOut && w.isSlow(r)
	}
	isAlike := r.Outcome == w.slow.Outcome || r.Outcome == traces.Useful
	return isAlike && w.isSlow(r) && (r.cost-w.suspect.Baseline >= least || w.hasSameWaits(r))
}

// hasSameWaits reports whether a reading waits in as many calls as the slow one. How long those take is up to the network.
func (w *reproducer) hasSameWaits(r reading) bool {
	isWaiting := 2*experiment.Waited(r.Measurement) > r.cost && len(r.SQL) == 0
	return isWaiting && w.hasSameWork(r) && r.Work(w.suspect.Method) >= w.Policy.LeastCount
}

// runsStatement reports whether a reading has the statement that made the case slow, if one did.
func (w *reproducer) runsStatement(r reading) bool {
	return w.c.SQL == "" || slices.ContainsFunc(slices.Concat(r.SQL, r.Calls), func(s traces.Statement) bool { return s.Text == w.c.SQL })
}

// keep makes seq the slow sequence if it is as good a reproducer.
func (w *reproducer) keep(seq workload.Sequence) shrink.Effect {
	r := w.read(seq)
	// A stall rarely falls into one method, but often into a whole request.
	mayHaveStalled := w.isAsGood(r) && w.suspect.Method == nil && w.workload.Hash(seq) != w.workload.Hash(w.slow.Sequence)
	// A change that leaves the counts as they were, or the request still slow, may only have met a quick moment.
	mayHaveBeenLucky := !w.isAsGood(r) && (w.hasSameWork(r) || (w.suspect.Method == nil && w.isSlow(r)))
	if (mayHaveStalled || mayHaveBeenLucky) && !w.isCostly(r) && !w.isLong(seq) {
		r = w.measure(seq)
	}
	if !w.isAsGood(r) {
		return w.effect(r)
	}
	// A request can be far slower without a field, such as a filter. If that repeats, it is no stall.
	if r.cost >= 2*w.reference && w.Policy.Separates(r.cost, w.reference) && !w.isLong(seq) {
		repeated := r.cost
		if !w.isCostly(r) || (w.suspect.Method == nil && !w.c.Counted) {
			repeated = min(repeated, w.measure(seq).cost)
		}
		w.reference = max(w.reference, repeated)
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
	return m != nil && r.IsExact() && w.slow.IsExact() && r.Work(m) == w.slow.Work(m)
}

func (w *reproducer) try(seq workload.Sequence) shrink.Effect { return w.effect(w.read(seq)) }

// effect says whether a reading is fast beside the slow one: in the suspect, and as a whole.
func (w *reproducer) effect(r reading) shrink.Effect {
	gap := w.slow.cost - r.cost
	// One sample of a whole page cannot show what one call site saves. The proof has more.
	isQuicker := w.slow.total-r.total >= max(w.Policy.Gap/2, gap/4) || w.suspect.Site != ""
	switch {
	case !r.Comparable(w.slow.Measurement), w.isSlow(r) && w.hasSameWaits(r):
		return shrink.Unclear
	case w.Policy.Separates(w.slow.cost, r.cost) && isQuicker:
		return shrink.Fast
	case 2*r.cost < w.slow.cost:
		return shrink.Halved
	}
	return shrink.Unclear
}

// longSendings of a long sequence must fit into the budget for it to be shrunk further. A cost that drifts can keep shrinking busy for the whole run.
const longSendings = 8

// minimize drops the earlier requests that the slow sequence does not need, as far as the budget allows.
func (w *reproducer) minimize() {
	shrink.Minimize(w.workload, w.slow.Sequence, func(seq workload.Sequence) bool {
		isAffordable := !w.isLong(seq) || w.Affords(longSendings, experiment.Sample{Sequence: seq}, 1)
		return isAffordable && w.keep(seq) == shrink.StillSlow
	})
}

// A JIT is warmed in rounds of warmRound sendings, at most maxWarmRounds of them, within warmShare of the budget that is left.
const warmRound, maxWarmRounds, warmShare = 5, 12, 0.05

// warm repeats the slow sequence until a round of it is less than a tenth quicker than the last, and goes on from what it then costs.
func (w *reproducer) warm() {
	for round := 0; round < maxWarmRounds && w.Affords(warmRound*(round+1), w.slow.Sample, warmShare); round++ {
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
