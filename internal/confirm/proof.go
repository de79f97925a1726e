package confirm

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/stats"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	// maxP is the evidence that a finding needs. Six pairs that do not overlap give 0.001, and
	// five 0.004. Three slow samples need nine of the twin.
	maxP = 0.005
	// longSequence is the length from which a sequence is sent as seldom as will do.
	longSequence = 16
	// steadySpread passes a handful of samples as steady work. A uniformly random
	// delay stays within it less than once in a thousand times. Samples that vary
	// more are topped up to erraticSamples, and judged by maxSpread.
	steadySpread   = 0.35
	erraticSamples = 24
	maxSpread      = 0.6
)

// proof is fresh measurements of a slow sequence and its twin.
type proof struct {
	slow, fast []sample
	// method is nil if whole requests are compared.
	method *traces.Method
}

// measure sends the two sequences in an order of chance, so that a change in the machine's speed falls on both.
func (p *proof) measure(b *bench, slow, fast workload.Sequence, pairs, twinsEach int, rng *rand.Rand) {
	for range pairs {
		turn := rng.IntN(twinsEach + 1)
		for i := range twinsEach + 1 {
			if i == turn {
				p.slow = p.add(p.slow, b.send(slow))
			} else {
				p.fast = p.add(p.fast, b.sendTwin(fast))
			}
		}
	}
}

// add appends a sample with its cost, unless it measured nothing.
func (p *proof) add(samples []sample, s sample) []sample {
	switch {
	case s.Outcome == traces.Skipped || (p.method != nil && s.Trace == nil):
		return samples
	case p.method != nil:
		s.cost = s.Trace.Within(p.method)
	default:
		s.cost = s.total()
	}
	return append(samples, s)
}

func costs(samples []sample) []float64 {
	values := make([]float64, len(samples))
	for i, s := range samples {
		values[i] = float64(s.cost)
	}
	return values
}

func median(samples []sample, of func(sample) time.Duration) time.Duration {
	values := make([]time.Duration, len(samples))
	for i, s := range samples {
		values[i] = of(s)
	}
	return stats.Median(values)
}

func costOf(s sample) time.Duration { return s.cost }

// typical returns the sample of median cost.
func typical(samples []sample) sample {
	sorted := slices.SortedFunc(slices.Values(samples), func(a, b sample) int { return int(a.cost - b.cost) })
	return sorted[len(sorted)/2]
}

func (p *proof) p() float64 { return stats.PGreater(costs(p.slow), costs(p.fast)) }

// isApart reports whether the medians are a threshold apart in the method, and half its gap apart as a whole.
func (p *proof) isApart(threshold mining.Threshold) bool {
	return len(p.slow) > 0 && len(p.fast) > 0 && threshold.Separates(median(p.slow, costOf), median(p.fast, costOf)) &&
		median(p.slow, sample.total)-median(p.fast, sample.total) >= threshold.Gap/2
}

// isAlwaysSlow reports whether no slow sample was quick. Noise only adds time, so
// one quick sample shows that the others were slow by chance.
func (p *proof) isAlwaysSlow(threshold mining.Threshold) bool {
	return len(p.slow) > 0 && slices.Min(costs(p.slow)) >= float64(median(p.fast, costOf)+threshold.Gap/2)
}

// isFarApart reports whether each slow sample took four times as long as any of the twin.
func (p *proof) isFarApart() bool {
	return len(p.slow) > 0 && len(p.fast) > 0 && slices.Min(costs(p.slow)) >= 4*slices.Max(costs(p.fast))
}

// isFair reports whether most twins did the same job as the slow request.
func (p *proof) isFair() bool {
	if len(p.slow) == 0 {
		return false
	}
	slow := typical(p.slow)
	unfair := slices.DeleteFunc(slices.Clone(p.fast), func(s sample) bool { return isComparable(slow.Measurement, s.Measurement) })
	return 4*len(unfair) < len(p.fast)
}

// prove measures the pair afresh, and after a near miss once more.
func (p *proof) prove(b *bench, slow, fast workload.Sequence, isDear bool, threshold mining.Threshold, rng *rand.Rand) bool {
	pairs, twinsEach := 6, 1
	if isDear || (len(slow) >= longSequence && len(slow) >= 8*len(fast)) {
		pairs, twinsEach = 3, 3
	} else if len(slow) >= longSequence {
		pairs = 5
	}
	p.measure(b, slow, fast, pairs, twinsEach, rng)
	holds := func() bool { return p.p() <= maxP && p.isApart(threshold) && p.isAlwaysSlow(threshold) }
	if !holds() && !isDear && p.isAlwaysSlow(threshold) && p.p() <= 0.1 && p.isApart(mining.Threshold{Gap: threshold.Gap * 3 / 4, Ratio: 1}) {
		p.measure(b, slow, fast, pairs, twinsEach, rng)
	}
	return b.err == nil && holds() && p.isFair()
}

// isErratic reports whether the slow side is a delay of random length, such as a
// throttle's. The input may lead to that, but it does not control it. It is not asked of
// what traces or samples show to be work, which varies only with the machine.
func (t *trial) isErratic(p *proof, cause mining.Cause) bool {
	if typical(p.slow).Outcome == traces.TimedOut {
		return false
	}
	spread := func() float64 { return stats.Spread(costs(p.slow)) }
	// A black box cannot say whether it waited. But work has a floor, however busy the machine, and a random delay has none.
	isRandom := func(limit float64) bool {
		return spread() > limit && (cause.Method != nil || slices.Min(costs(p.slow)) < 0.45*float64(median(p.slow, costOf)))
	}
	if spread() <= steadySpread && stats.Spread(t.history) <= steadySpread {
		return false
	}
	for sent := len(p.slow); sent < erraticSamples && !isRandom(2*maxSpread); sent++ {
		p.slow = p.add(p.slow, t.send(t.slow.seq))
	}
	return isRandom(maxSpread)
}
