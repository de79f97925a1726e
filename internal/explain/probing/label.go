package probing

import (
	"context"
	"slices"
	"time"

	"github.com/gaprof/gaprof/workload"
)

const (
	// A heavy run does heavyShare of the slow sequence's work, where the twin does not.
	heavyShare = 0.75
	// borderShare of the way from the twin to the slow sequence, a run counts as slow. Noise stays below that, and a smaller size of the same cause above.
	borderShare = 1.0 / 3
	// votes is how many sendings settle whether a heavy sequence is fast.
	votes = 3
)

// IsSlow reports whether a run takes the finding's method a third of the way from the twin's time to the slow sequence's.
// A heavy run is judged by its median: on a busy machine, every sending of the slow sequence may have been held up, and one of its like not.
func (b *Bench) IsSlow(r Run) bool {
	if b.isHeavy(r) {
		return b.costs[r.hash].Median() >= b.border()
	}
	return r.hash != b.Runs[1].hash && b.least(r) >= b.border()
}

// isInDoubt reports whether a heavy sequence has been fast, in too few sendings to tell.
func (b *Bench) isInDoubt(r Run) bool {
	return b.isHeavy(r) && len(b.costs[r.hash]) < votes && b.least(r) < b.border()
}

// settle sends a doubtful sequence again, only for its times. The slow sequence goes first, unless another heavy one
// has proved fast: if the machine has a lull, that either lowers the border or outlasts the lull.
func (b *Bench) settle(ctx context.Context, r Run, seq workload.Sequence, until time.Time) (err error) {
	kept := b.Runs
	defer func() { b.Runs = kept }()
	isKnown := slices.ContainsFunc(kept, func(other Run) bool { return other.hash != r.hash && b.isHeavy(other) && !b.IsSlow(other) })
	if !isKnown && b.HasTime(until) {
		_, err = b.Send(ctx, b.Finding.Recipe.Slow)
	}
	for again := 1; err == nil && again < votes && b.isInDoubt(r); again++ {
		_, err = b.Send(ctx, seq)
	}
	return err
}

func (b *Bench) isHeavy(r Run) bool {
	heavy := heavyShare * b.Runs[0].work
	return r.work >= heavy && b.Runs[1].work < heavy
}

func (b *Bench) border() time.Duration {
	slow, fast := b.least(b.Runs[0]), b.least(b.Runs[1])
	return fast + time.Duration(borderShare*float64(slow-fast))
}

func (b *Bench) least(r Run) time.Duration { return b.costs[r.hash].Least() }
