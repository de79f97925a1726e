package experiment

import (
	"time"

	"github.com/gaprof/gaprof/mining"
)

// Policy has the thresholds by which experiments are judged. Start from DefaultPolicy.
type Policy struct {
	// Threshold is the campaign's least distance between slow and fast.
	mining.Threshold

	// MaxP is the evidence that a proof needs. A run makes a few dozen proofs, each of a suspect that has already been slow three times.
	MaxP float64
	// NearMissP earns a second set of samples. One stall among six pairs gives about 0.03.
	NearMissP float64
	// Expensive is the time from which a request is sent as seldom as the evidence allows.
	Expensive time.Duration
	// LongSequence is the number of requests from which the same holds for a sequence.
	LongSequence int
	// CountsFrom is the time from which two samples a side can be enough where exact counts differ. Below it, a busy machine makes as much of little work.
	CountsFrom time.Duration
	// LeastCount is the least difference in a count that means anything. Caches and lazy loading move one by a few.
	LeastCount float64

	// SteadySpread passes a handful of samples as steady work. A uniformly random delay stays within it less than once in a thousand times.
	SteadySpread float64
	// RandomSpread marks a delay of random length. Fixed work stays under 0.5 on a noisy machine, and a uniform delay has 1.6.
	RandomSpread float64

	// MaxBend is how far, as a share of the whole rise, a linear cost may stray from its line. A quadratic one strays by a quarter.
	MaxBend float64
	// CliffJump is how many times slower than its neighbour a value must be to be a cliff. Doubling at each step is exponential growth.
	CliffJump float64
}

// DefaultPolicy returns the policy for a campaign's threshold.
func DefaultPolicy(threshold mining.Threshold) Policy {
	return Policy{
		Threshold: threshold,
		MaxP:      0.005, NearMissP: 0.1, Expensive: time.Second, LongSequence: 16, CountsFrom: 250 * time.Millisecond, LeastCount: 10,
		SteadySpread: 0.35, RandomSpread: 0.6,
		MaxBend: 0.2, CliffJump: 3,
	}
}

// BetweenBuilds returns the policy for comparing two builds: the same gap, and half the rise of the ratio.
// Both get the same request, so less than between two inputs is telling, and a doubling must not be marginal.
func (p Policy) BetweenBuilds() Policy {
	p.Ratio = (1 + p.Ratio) / 2
	return p
}
