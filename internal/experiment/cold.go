package experiment

import (
	"iter"
	"math/rand/v2"

	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// Novelty gives the last request of a sequence values that it has not had, to meet a cache cold.
type Novelty struct {
	// Keys are those that the latest Next gave other values.
	Keys []string

	workload workload.Workload
	seq      workload.Sequence
	sent     map[uint64]bool
	rng      *rand.Rand
}

// NewNovelty returns a Novelty that avoids the requests that were sent already.
func NewNovelty(w workload.Workload, seq workload.Sequence, sent []workload.Request, rng *rand.Rand) *Novelty {
	n := &Novelty{workload: w, seq: seq, sent: map[uint64]bool{}, rng: rng}
	for _, r := range sent {
		n.sent[w.Hash(workload.Sequence{r})] = true
	}
	return n
}

// Next returns the sequence with new values, or nil if it finds none. It keeps the choices while it can.
func (n *Novelty) Next() workload.Sequence {
	const attempts = 100
	last := n.seq.Last()
	for attempt := range 2 * attempts {
		r, keys := n.workload[last.Endpoint].Redraw(last, attempt >= attempts, n.rng.Int64N)
		if hash := n.workload.Hash(workload.Sequence{r}); !n.sent[hash] && len(keys) > 0 {
			n.sent[hash], n.Keys = true, keys
			return n.seq.WithLast(r)
		}
	}
	return nil
}

// coldPairs sends up to so many requests that were never sent, and yields the first sending of each with its repeats.
func (r *Runner) coldPairs(arm Arm, novelty *Novelty, pairs int) iter.Seq2[Sample, Samples] {
	return func(yield func(Sample, Samples) bool) {
		for pair := range pairs {
			seq := novelty.Next()
			if seq == nil {
				return
			}
			cold := r.Send(arm.With(seq))
			// The number of repeats varies, so that a pause on every so many requests cannot keep step.
			warm := r.Interleave(1+pair%3, arm.With(seq))[0]
			if !yield(cold, warm) {
				return
			}
		}
	}
}

// ProveCold compares requests that were never sent with the same ones sent again. It stops,
// with SometimesFast, at the first that is not twice as slow the first time: a delay of chance would not always be.
func (r *Runner) ProveCold(arm Arm, novelty *Novelty, method *traces.Method) Comparison {
	var first, again Samples
	meter := Within(method)
	for cold, warm := range r.coldPairs(arm, novelty, fullPlan.slow) {
		first, again = first.With(cold), append(again, warm...)
		if meter.Of(cold) < 2*warm.Times(meter).Median() {
			c := Compare(first, again, method, r.Policy)
			c.Verdict = min(c.Verdict, SometimesFast)
			return c
		}
	}
	return Compare(first, again, method, r.Policy)
}
