package experiment

import (
	"math"
	"slices"
)

// proveByCounts tries to prove a pair by exact counts, which do not vary with the machine. A few samples a side then show that the input,
// and not chance, causes the work. If that fails, the comparison has the fresh samples that were taken, which count for any other proof.
func (r *Runner) proveByCounts(pair Pair, otherwise plan) (_ Comparison, isProved bool) {
	p, needed := r.Policy, r.countedSamples(pair)
	isSeen := len(pair.SlowSeen) > 0 && len(pair.FastSeen) > 0
	isPromising := pair.SlowTime >= p.CountsFrom
	if isSeen {
		isPromising = pair.countsDiffer(pair.SlowSeen, pair.FastSeen, p)
	}
	if !isPromising || pair.Varies || needed > otherwise.slow {
		return Comparison{}, false
	}
	fresh := r.Interleave(max(1, needed-min(len(pair.SlowSeen), len(pair.FastSeen))), pair.Slow, pair.Fast)
	c := pair.compare(slices.Concat(pair.SlowSeen, fresh[0]), slices.Concat(pair.FastSeen, fresh[1]), p)
	isApart := c.Verdict >= Overlapping && p.Separates(c.Slow.Times(pair.Meter).Least(), c.Fast.Times(pair.Meter).Median()) &&
		c.Slow.Times(Served).Least() > c.Fast.Times(Served).Most()
	if isApart && min(len(c.Slow), len(c.Fast)) >= needed && pair.countsDiffer(c.Slow, c.Fast, p) {
		c.Verdict, c.Counted = Slower, true
		return c, true
	}
	return Comparison{Slow: fresh[0], Fast: fresh[1]}, false
}

// countedSamples returns how many samples a side needs where counts differ. An app may do counted work by chance, as when it
// refreshes a cache, so there must be so many that chance would seldom put it in them all.
func (r *Runner) countedSamples(pair Pair) int {
	least := glancePlan.slow
	if pair.SlowTime < r.Policy.CountsFrom && len(pair.Slow.Sequence) < r.Policy.LongSequence {
		least++
	}
	if pair.Chance == 0 {
		return least
	}
	return max(least, int(math.Ceil(math.Log(r.Policy.MaxP)/math.Log(pair.Chance))))
}

// isTwinBusyToo reports whether the twin has run most of the statements by which the pair was chosen. The input then does not cause them.
func (pair Pair) isTwinBusyToo(fast Samples, p Policy) bool {
	if len(pair.SlowSeen) == 0 || len(pair.FastSeen) == 0 {
		return false
	}
	many, few := Statements(pair.SlowSeen[0].Measurement), Statements(pair.FastSeen[0].Measurement)
	isChosenByThem := float64(many) >= p.Ratio*float64(few) && float64(many-few) >= p.LeastCount
	return isChosenByThem && slices.ContainsFunc(fast, func(s Sample) bool { return 2*Statements(s.Measurement) > many+few })
}

// countsDiffer reports whether some exact count is higher, by the threshold's ratio, in every slow sample than in any fast one.
func (pair Pair) countsDiffer(slow, fast Samples, p Policy) bool {
	counts := []func(Sample) float64{func(s Sample) float64 { return float64(Statements(s.Measurement)) }}
	if pair.Count != nil {
		counts = append(counts, pair.Count)
	}
	// Calls and allocations do not explain a wait, whose length may be anything.
	isWaiting := slices.ContainsFunc(slow, func(s Sample) bool { return 2*Waited(s.Measurement) > Served.Of(s) })
	if !isWaiting {
		counts = append(counts, func(s Sample) float64 { return float64(s.Counts.Allocations) })
	}
	if !isWaiting && pair.Method != nil {
		counts = append(counts, func(s Sample) float64 { return s.Work(pair.Method) })
	}
	return slices.ContainsFunc(counts, func(count func(Sample) float64) bool {
		least, most := math.Inf(1), 0.0
		for _, s := range slow {
			least = min(least, count(s))
		}
		for _, s := range fast {
			most = max(most, count(s))
		}
		return least >= p.Ratio*most && least-most >= p.LeastCount
	})
}
