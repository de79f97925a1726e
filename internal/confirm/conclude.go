package confirm

import (
	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/shrink"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
)

// conclude takes a shrunk reproducer and its twins to a verdict.
func (p *Prover) conclude(w *reproducer, search *shrink.Search) verdict {
	switch {
	case w.Err() != nil:
		return verdict{}
	case p.Builds != nil:
		return p.proveRegression(w, search)
	case len(search.Twins) == 0:
		return p.withoutTwin(w)
	}
	c := newContrast(w, search)
	// The slow request may have become simpler since the twin was tried.
	if fast := c.fastSequence(); p.Workload.Hash(fast) != p.Workload.Hash(c.twin.reading.Sequence) && !w.isLong(fast) {
		if again := w.read(fast); w.effect(again) == shrink.Fast {
			c.twin.reading = again
		}
	}
	c.cause = p.table.Blame(w.suspect.Suspect, w.slow.Evidence, c.twin.reading.Evidence)
	if c.isCallees() {
		return verdict{ruling: unproved}
	}
	if p.Sampling != nil && c.needsProfile() && (c.method() == nil || p.knownAs(c) < 0) {
		p.profileSides(c)
	}
	if i := p.knownAs(c); i >= 0 {
		return p.addTo(i, c)
	}
	// A linear N+1 follows its output too, but a call that blocks, made once for each row, is a finding all the same.
	var longest experiment.Samples
	if !c.cause.RoundTrips {
		output := p.testOutput(c)
		if output.excuses() {
			return p.excuse(c, output)
		}
		longest = output.slowest()
	}
	return p.prove(c, longest)
}

// leastPageShare: a call site is a finding only if its request takes a tenth longer. Nobody would notice less, or could check it by hand.
const leastPageShare = 10

// prove measures a contrast afresh, and makes the finding. longest has samples of a larger request with the same cause, or none.
func (p *Prover) prove(c *contrast, longest experiment.Samples) verdict {
	pair := experiment.Pair{
		Slow: c.arm.With(c.slow.Sequence), Fast: c.arm.With(c.fastSequence()), SlowTime: c.slow.total, FastTime: c.twin.reading.total,
		Method: c.method(), SlowSeen: experiment.Samples{c.slow.Sample}, Chance: c.chance(),
		Varies: !c.isStateful() && !c.isHuge() && c.hasVaried(),
	}
	if p.Workload.Hash(pair.Fast.Sequence) == p.Workload.Hash(c.twin.reading.Sequence) {
		pair.FastSeen = experiment.Samples{c.twin.reading.Sample}
	}
	if c.suspect.Site != "" {
		pair.Meter = c.meter
		pair.Count = func(s experiment.Sample) float64 { return p.table.Executions(c.suspect.Suspect, s.Measurement) }
	}
	proof := c.Prove(pair)
	f := p.draft(c)
	if len(proof.Slow) > 2 && !c.isWork(proof) && c.IsRandomDelay(pair.Slow, proof.Slow, pair.Method) {
		return verdict{ruling: explained, note: p.noteRandom(c.reproducer, c.cause), covers: p.coveredBy(f)}
	}
	// Where twin after twin proves to be slow too, each was a quick moment of the machine.
	isTwinSlow := p.isExact(c.suspect) && p.Threshold.Separates(proof.Fast.Times(c.meter).Least(), c.suspect.Baseline)
	if proof.Verdict != experiment.Slower && isTwinSlow && c.suspect.misses() >= missesPerPass {
		return p.withoutTwin(c.reproducer)
	}
	if proof.Verdict != experiment.Slower || c.Err() != nil {
		return verdict{ruling: unproved}
	}
	if c.suspect.Site != "" && leastPageShare*proof.Gap(experiment.Served) < proof.Fast.Times(experiment.Served).Median() {
		return verdict{ruling: explained, covers: p.coveredLike(c, f)}
	}
	shown, isDistorted := p.withoutTracing(c.Runner, pair, proof)
	if isDistorted && !p.holdsUntraced(shown) {
		return p.onlyWhenTraced(proof, shown)
	}
	p.complete(&f, c, proof, shown)
	f.Difference = c.twin.Describe(p.Workload)
	if longest != nil {
		p.raiseWorst(&f, p.steady(c.Runner, c.arm, longest[0]))
	}
	growth := c.sized(isDistorted)
	if float64(experiment.GrowthSendings*len(c.slow.Sequence)) > longGrowthShare*float64(p.requests) && c.isLong(c.slow.Sequence) {
		growth = nil
	}
	if growth != nil && c.Affords(experiment.GrowthSendings, c.slow.Sample, promptShare) {
		f.Growth, growth = p.growth(growth, shown.Slow), nil
	}
	f.Kind = c.kind(f)
	return verdict{ruling: proved, finding: f, covers: p.coveredLike(c, f), growth: growth}
}

// isWork reports whether the slow side is seen to be the input's doing, so that its time varies only with the machine.
func (c *contrast) isWork(proof experiment.Comparison) bool {
	typical := proof.Slow.Typical(experiment.Served)
	switch {
	case c.cause.RoundTrips, typical.Outcome == traces.TimedOut, proof.Counted:
		return true
	case c.cause.Waiting:
		return false
	case c.cause.Sampled:
		// Samples cannot tell steady work from a random amount of it, so there the two sides must also lie far apart.
		return proof.Slow.Times(experiment.Served).Least() >= 4*proof.Fast.Times(experiment.Served).Most()
	}
	return c.cause.Method != nil
}

// amplification is how many times more output, asked for by no size, is a finding of its own.
const amplification = 10

func (c *contrast) kind(f result.Finding) string {
	cause, t := c.cause, c.twin
	isAmplified := !t.isSize && f.Slow.Bytes >= amplification*f.Fast.Bytes
	switch {
	case f.Slow.TimedOut:
		return result.Timeout
	case t.Removal != shrink.NoRemoval, t.Earlier && c.workload[t.Endpoint].Write:
		return result.StateDependent
	case cause.RoundTrips && !cause.Waiting:
		return result.RepeatedCalls
	case f.Growth != nil && f.Growth.Law == result.Cliff && t.isSize:
		return result.Cliff
	case f.Growth != nil && f.Growth.Exponent >= experiment.Superlinear:
		return result.Superlinear
	case isAmplified && !cause.InSQL && !cause.Waiting:
		return result.Amplified
	case cause.RoundTrips, cause.Repeated && f.Growth != nil:
		return result.RepeatedCalls
	case cause.Waiting:
		return result.Wait
	}
	return result.HiddenWork
}

// onlyWhenTraced settles a case that the untraced app serves quickly, and with it those that are no slower by enough to matter.
func (p *Prover) onlyWhenTraced(traced, untraced experiment.Comparison) verdict {
	slow := traced.Slow.Times(experiment.Latency).Least()
	share := float64(untraced.Slow.Times(experiment.Latency).Least()) / float64(slow)
	if share > 0.5 { // tracing is not what made it slow, so noise may have hidden the gap
		return verdict{ruling: unproved}
	}
	return verdict{ruling: explained, covers: func(c mining.Case) bool {
		return c.Time <= 2*slow || share*float64(c.Time) < float64(p.Threshold.Gap)
	}}
}
