package confirm

import (
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/traces"
)

// tracingShare is how quick an untraced request must be, beside the traced one, for tracing to have distorted the time.
// Times that are reported are those that users get, and tracing a library can slow it fiftyfold.
const tracingShare = 0.9

// untracedShare of the time left may go to more than one untraced sample of an expensive request. The proof is made by then.
const untracedShare = 0.01

func isDistorted(traced, untraced experiment.Samples) bool {
	return len(untraced) > 0 && float64(untraced.Times(experiment.Latency).Least()) < tracingShare*float64(traced.Times(experiment.Latency).Least())
}

// withoutTracing returns the samples to report for a proved pair: the proof's own if
// the slow request takes as long untraced, and otherwise as many of each side untraced.
func (p *Prover) withoutTracing(r *experiment.Runner, pair experiment.Pair, proof experiment.Comparison) (shown experiment.Comparison, distorted bool) {
	// Tracing does not lengthen a wait.
	typical := proof.Slow.Typical(experiment.Latency)
	isWaiting := float64(experiment.Waited(typical.Measurement)) >= tracingShare*float64(typical.Time) && len(typical.SQL) == 0
	if p.Untraced == nil || typical.Outcome == traces.TimedOut || isWaiting {
		return proof, false
	}
	pair.Slow.Lab, pair.Fast.Lab = p.Untraced, p.Untraced
	// One stall must not pass for the cost of tracing being nil.
	sendings := 2
	if pair.SlowTime >= p.policy.Expensive || len(pair.Slow.Sequence) >= p.policy.LongSequence {
		sendings = 1
	}
	slow := r.Interleave(sendings, pair.Slow)[0]
	if r.Err() == nil && !isDistorted(proof.Slow, slow) {
		return proof, false
	}
	rounds := max(1, len(proof.Slow)-len(slow))
	if pair.SlowTime >= p.policy.Expensive && !r.HasTime(time.Duration(rounds)*pair.SlowTime, untracedShare) {
		rounds = 0
	}
	more := r.Interleave(rounds, pair.Slow, pair.Fast)
	fast := slices.Concat(more[1], r.Interleave(max(len(slow), 2-rounds), pair.Fast)[0])
	return experiment.Compare(slices.Concat(slow, more[0]), fast, nil, p.policy), true
}

// holdsUntraced reports whether a pair that was proved with traces is apart without them too. The proof has
// shown that it is no chance, so this asks only for the size: the threshold's gap, and half of it between the quickest.
func (p *Prover) holdsUntraced(c experiment.Comparison) bool {
	least := c.Slow.Times(experiment.Latency).Least() - c.Fast.Times(experiment.Latency).Least()
	return c.Verdict > experiment.Unfair && c.Gap(experiment.Latency) >= p.Threshold.Gap && least >= p.Threshold.Gap/2
}

// steady returns samples of a sequence to report, starting from a fresh one that may be traced. It sends it once more
// without tracing, and a third time if the two disagree by half. A time-out is the same every time.
func (p *Prover) steady(r *experiment.Runner, arm experiment.Arm, first experiment.Sample) experiment.Samples {
	samples, isTraced := experiment.Samples{first}, p.Untraced != nil && first.IsExact()
	if first.Outcome == traces.TimedOut || (first.Time >= p.policy.Expensive && !isTraced) {
		return samples
	}
	arm.Sequence, arm.Lab = first.Sequence, p.Untraced
	again := r.Interleave(1, arm)[0]
	switch {
	case isTraced && again == nil:
		return nil
	case isTraced && isDistorted(samples, again):
		return again
	}
	samples = append(samples, again...)
	if times := samples.Times(experiment.Latency); 2*times.Most() > 3*times.Least() {
		samples = samples.With(r.Send(arm))
	}
	return samples
}
