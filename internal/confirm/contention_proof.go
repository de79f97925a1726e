package confirm

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/goruntime"
	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/stats"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/workload"
)

// crowdPairs that do not overlap give a p of 0.001.
const crowdPairs = 6

// Crowd makes requests overlap, as measure.Lab does.
type Crowd interface {
	Overlap(ctx context.Context, seq workload.Sequence, others []workload.Sequence, times int) (measure.Overlap, error)
}

// crowdProof is fresh measurements of one sequence: slow beside others, and fast alone. It takes
// several sendings to meet the others at the right moment, so a sample of either side is the slowest of as many.
type crowdProof struct {
	proof
	crowd  Crowd
	seq    workload.Sequence
	others []workload.Sequence
	// sendings is how many the latest slow sample was chosen from.
	sendings int
	// paths are the critical paths of the slow samples that have one.
	paths     []*goruntime.Step
	neighbour measure.Record
}

// overlap appends the slowest sending to samples, and returns it too.
func (p *crowdProof) overlap(b *bench, samples *[]sample, others []workload.Sequence, times int) (o measure.Overlap, slowest *goruntime.Request) {
	if b.err == nil {
		o, b.err = p.crowd.Overlap(b.ctx, p.seq, others, times)
	}
	var best []sample
	for _, sending := range o.Sendings {
		s := p.add(nil, sample{Measurement: sending.Last(), seq: p.seq, record: sending.Record})
		if b.err == nil && s != nil && (best == nil || s[0].cost > best[0].cost) {
			best, slowest = s, sending.Request
		}
	}
	*samples = append(*samples, best...)
	return o, slowest
}

func (p *crowdProof) sendBeside(b *bench) {
	o, slowest := p.overlap(b, &p.slow, p.others, 1)
	if p.sendings = len(o.Sendings); slowest != nil {
		p.paths, p.neighbour = append(p.paths, slowest.Path()), o.Others[0]
	}
}

// measureBeside takes the two sides in an order of chance.
func (p *crowdProof) measureBeside(b *bench, rng *rand.Rand) {
	for range crowdPairs {
		isAloneFirst := p.sendings > 0 && rng.IntN(2) == 0
		if !isAloneFirst {
			p.sendBeside(b)
		}
		if p.overlap(b, &p.fast, nil, p.sendings); isAloneFirst {
			p.sendBeside(b)
		}
	}
}

// proveBeside measures afresh, and after a near miss once more. Requests are slower together
// whenever the CPUs are full, so the execution traces must also show them waiting behind others.
func (p *crowdProof) proveBeside(b *bench, threshold mining.Threshold, rng *rand.Rand) bool {
	p.measureBeside(b, rng)
	if b.err == nil && p.p() > maxP && p.p() <= 0.1 && p.isHeld(threshold) {
		p.measureBeside(b, rng)
	}
	return b.err == nil && p.p() <= maxP && p.isApart(threshold) && p.isFair() && p.isHeld(threshold)
}

// isHeld reports whether three slow samples in four were held up for half of the threshold, and
// the median one for a third of its extra time. The rest of that may be a busy machine's.
func (p *crowdProof) isHeld(threshold mining.Threshold) bool {
	held := make([]time.Duration, len(p.slow))
	for i, path := range p.paths {
		held[i] = path.Held(p.method)
	}
	slices.Sort(held)
	return len(held) > 0 && held[len(held)/4] >= threshold.Gap/2 && 3*stats.Median(held) >= median(p.slow, costOf)-median(p.fast, costOf)
}

// holder returns the line that held the slow samples up for longest.
func (p *crowdProof) holder() goruntime.Hold {
	return (&goruntime.Step{Parts: p.paths}).Holds(p.method)[0]
}

// measureContention measures a finding of contention again. The lab needs a user for each of Recipe.Beside, and one more.
func (p *proof) measureContention(b *bench, recipe result.Recipe, rng *rand.Rand) {
	crowd, ok := b.lab.(Crowd)
	if !ok {
		b.err = errors.New("a finding of contention needs a lab with several users")
		return
	}
	again := &crowdProof{proof: *p, crowd: crowd, seq: recipe.Slow, others: recipe.Beside}
	again.measureBeside(b, rng)
	*p = again.proof
}
