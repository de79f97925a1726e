package experiment

import (
	"context"
	"slices"

	"github.com/gaprof/gaprof/internal/goruntime"
	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// Crowd makes requests overlap, as measure.Lab does.
type Crowd interface {
	Overlap(ctx context.Context, seq workload.Sequence, others []workload.Sequence, times int) (measure.Overlap, error)
}

// Contention is measurements of one sequence: slow beside others, and fast alone. It takes several
// sendings to meet the others at the right moment, so a sample of either side is the slowest of as many.
type Contention struct {
	Crowd    Crowd
	Sequence workload.Sequence
	Others   []workload.Sequence
	// Comparison has the samples so far. Set its Method first.
	Comparison
	// Paths are the critical paths of the slow samples that have one.
	Paths []*goruntime.Step
	// Neighbour is a sending of the first of Others.
	Neighbour measure.Record

	// sendings is how many the latest slow sample was chosen from.
	sendings int
}

// Holder returns the line that held the slow samples up for longest. There is one if the contention is proved.
func (c *Contention) Holder() goruntime.Hold {
	return (&goruntime.Step{Parts: c.Paths}).Holds(c.Method)[0]
}

// slowest sends the sequence beside others, and returns its slowest sending.
func (r *Runner) slowest(c *Contention, others []workload.Sequence, times int) (o measure.Overlap, slowest Sample, execution *goruntime.Request) {
	sharing := r.watched(func(ctx context.Context) (err error) {
		o, err = c.Crowd.Overlap(ctx, c.Sequence, others, times)
		return err
	})
	meter := Within(c.Method)
	for _, sending := range o.Sendings {
		s := SampleOf(c.Sequence, sending.Record)
		if r.err == nil && s.Outcome != traces.Skipped && meter.Of(s) >= meter.Of(slowest) {
			slowest, execution = s, sending.Request
		}
	}
	slowest.Sharing = sharing
	return o, slowest, execution
}

// SendBeside adds one slow sample.
func (r *Runner) SendBeside(c *Contention) {
	o, slowest, execution := r.slowest(c, c.Others, 1)
	c.Slow, c.sendings = c.Slow.With(slowest), len(o.Sendings)
	if execution != nil {
		c.Paths, c.Neighbour = append(c.Paths, execution.Path()), o.Others[0]
	}
}

// MeasureContention adds samples of both sides in random order, and compares all that it has.
func (r *Runner) MeasureContention(c *Contention) {
	for range fullPlan.slow {
		isAloneFirst := c.sendings > 0 && r.rng.IntN(2) == 0
		if !isAloneFirst {
			r.SendBeside(c)
		}
		_, alone, _ := r.slowest(c, nil, c.sendings)
		c.Fast = c.Fast.With(alone)
		if isAloneFirst {
			r.SendBeside(c)
		}
	}
	c.Comparison = Compare(c.Slow, c.Fast, c.Method, r.Policy)
}

// ProveContention measures afresh, and after a near miss once more. Requests are slower together
// whenever the CPUs are full, so the execution traces must also show them waiting behind others.
func (r *Runner) ProveContention(c *Contention) bool {
	p := r.Policy
	r.MeasureContention(c)
	if c.P > p.MaxP && c.P <= p.NearMissP && c.isHeld(p) {
		r.MeasureContention(c)
	}
	// A sending that misses the others is quick, so SometimesFast is no objection here.
	meter := Within(c.Method)
	isApart := c.Verdict > Unfair && c.P <= p.MaxP && p.Separates(c.Slow.Times(meter).Median(), c.Fast.Times(meter).Median())
	return r.err == nil && isApart && c.isHeld(p)
}

// isHeld reports whether three slow samples in four were held up for half of the threshold, and
// the median one for a third of its extra time. The rest of that may be a busy machine's.
func (c *Contention) isHeld(p Policy) bool {
	held := make(Times, max(len(c.Slow), len(c.Paths)))
	for i, path := range c.Paths {
		held[i] = path.Held(c.Method)
	}
	slices.Sort(held)
	return held.Quantile(0.25) >= p.Gap/2 && 3*held.Median() >= c.Gap(Within(c.Method))
}
