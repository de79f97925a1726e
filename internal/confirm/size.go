package confirm

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/shrink"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// axis returns the size along which a twin asks for less, with the steps of the twin and of the slow sequence.
func (c *contrast) axis(t twin) (axis experiment.Axis, fast, slow int64) {
	seq := c.slow.Sequence
	if t.Removal != shrink.NoRemoval {
		endpoint, repeats := shrink.MostRepeated(seq)
		return experiment.Axis{
			Name: "repeats of " + c.workload[endpoint].Name, Max: int64(repeats),
			At:     func(n int64) workload.Sequence { return shrink.WithRepeats(c.workload, seq, endpoint, int(n)) },
			Amount: func(n int64) float64 { return float64(n) },
			Format: func(n int64) string { return strconv.FormatInt(n, 10) },
		}, 0, int64(repeats)
	}
	fast = t.size.Min
	if !t.Omits {
		fast = t.size.StepOf(t.Edit.Apply(t.Request(seq)))
	}
	slow = t.size.Now
	if t.Adds { // the slow request leaves the size to the app, so a case that gives it stands in
		seq, slow = t.Apply(c.workload, seq), c.slowStep(t.size)
	}
	return experiment.Axis{
		Name: t.size.Name, Min: t.size.Min, Max: t.size.Max, Amount: t.size.Amount, Format: t.size.Format,
		At: func(step int64) workload.Sequence {
			return t.Map(seq, func(r workload.Request) workload.Request { return t.size.At(r, step) })
		},
	}, fast, slow
}

// slowStep returns the largest step of a size in the suspect's cases, short of the expensive ones.
func (c *contrast) slowStep(size workload.Size) int64 {
	step := size.Now
	for _, other := range c.suspect.Cases {
		hasSize := slices.ContainsFunc(c.workload[c.suspect.Endpoint].Sizes(other.Request()), func(s workload.Size) bool { return s.Place == size.Place })
		if hasSize && other.Served < c.Policy.Expensive {
			step = max(step, size.StepOf(other.Request()))
		}
	}
	return step
}

const (
	// A finding's growth is measured at once if that takes promptShare of what is left of the budget, so that its kind is known when it is announced.
	promptShare = 0.005
	// Otherwise Polish measures it, if it takes no more than growthShare.
	growthShare = 0.5
	// That of a long sequence is left out if it takes more than longGrowthShare of the run's requests. Its kind does not depend on it.
	longGrowthShare = 0.05
)

// sizedFinding is a proved contrast whose time follows a size.
type sizedFinding struct {
	*contrast
	id string
	// along is the twin that asks for less of the size that matters most.
	along twin
	// isUntraced says that tracing distorts its times.
	isUntraced bool
}

// sized returns nil if no size matters to a contrast.
func (c *contrast) sized(isUntraced bool) *sizedFinding {
	// A law needs sizes between the two ends.
	const leastSteps = 4
	twins := slices.DeleteFunc(slices.Clone(c.twins), func(t twin) bool {
		if !t.asksForLess() {
			return true
		}
		_, fast, slow := c.axis(t)
		return max(slow-fast, fast-slow) < leastSteps
	})
	if len(twins) == 0 || c.isHuge() {
		return nil
	}
	return &sizedFinding{contrast: c, along: c.best(twins), isUntraced: isUntraced}
}

// growth measures how a finding's time follows its size. known has recent samples of the slow sequence, or none.
func (p *Prover) growth(g *sizedFinding, known experiment.Samples) *result.Growth {
	arm, method := g.arm, g.method()
	if g.isUntraced {
		arm.Lab, method = p.Untraced, nil
	}
	axis, fast, slow := g.axis(g.along)
	curve := g.Curve(axis, arm, g.slow.Measurement)
	if !g.along.Adds {
		curve.Add(slow, known...)
	}
	return curve.Growth(fast, slow, method)
}

// measureGrowths completes the findings whose growth was put off, the cheapest first. Its law may change their kind.
func (p *Prover) measureGrowths(r *experiment.Runner) {
	slices.SortStableFunc(p.growths, func(a, b *sizedFinding) int {
		return cmp.Or(cmp.Compare(len(a.slow.Sequence), len(b.slow.Sequence)), cmp.Compare(a.slow.total, b.slow.total))
	})
	p.growths = slices.DeleteFunc(p.growths, func(g *sizedFinding) bool {
		i := p.find(g.id)
		if i < 0 || p.Workload.Hash(p.Findings[i].Recipe.Slow) != p.Workload.Hash(g.slow.Sequence) {
			return true // a better reproducer has taken its place
		}
		if p.isOver() || r.Err() != nil || !r.Affords(experiment.GrowthSendings/2, g.slow.Sample, growthShare) {
			return false
		}
		f := &p.Findings[i]
		g.Runner = r
		f.Growth = p.growth(g, nil)
		f.Kind = g.kind(*f)
		return true
	})
}

// outputTest says whether a slow request is merely a large one.
type outputTest struct {
	shape experiment.Shape
	// curve is nil if there was no size to measure along.
	curve *experiment.Curve
}

func (o outputTest) excuses() bool {
	return o.shape == experiment.Linear || o.shape == experiment.Unclear
}

// slowest returns the samples of the slowest size that the test met.
func (o outputTest) slowest() experiment.Samples {
	if o.curve == nil {
		return nil
	}
	return o.curve.Slowest()
}

const (
	// leastOutput, in bytes, is growth of the output even beside a large fixed part, such as a page's frame.
	leastOutput = 1024
	// slowerPerByte is how many times more time for each byte, with a choice that is no size, shows that the output is not what costs.
	slowerPerByte = 4
)

// testOutput measures whether the time follows the output, over the whole range of the size that brings it.
func (p *Prover) testOutput(c *contrast) outputTest {
	unrelated := outputTest{shape: experiment.Unrelated}
	if c.slow.Outcome == traces.TimedOut || experiment.Unqueued.Of(c.slow.Sample) >= p.policy.Expensive {
		return unrelated
	}
	twins := c.twins
	if !c.isWeak(c.twin) {
		twins = slices.DeleteFunc(slices.Clone(twins), c.isWeak)
	}
	perByte := func(r reading) float64 { return float64(r.total) / float64(max(1, r.Bytes)) }
	var smaller, others []twin
	for _, t := range twins {
		fast := t.reading
		switch {
		case t.asksForLess() && c.slow.Bytes >= min(2*fast.Bytes, fast.Bytes+leastOutput):
			smaller = append(smaller, t)
		case t.asksForLess(), c.slow.Bytes >= amplification*fast.Bytes, perByte(c.slow) >= slowerPerByte*perByte(fast):
			others = append(others, t)
		}
	}
	// One quick sample beside a stalled one must not make a finding of a large response.
	if others != nil && (smaller == nil || slices.ContainsFunc(others, c.staysFast)) {
		return unrelated
	}
	if smaller == nil { // a choice has no sizes between its two
		if slices.ContainsFunc(twins, func(t twin) bool { return !experiment.FollowsOutput(c.slow.Sample, t.reading.Sample) }) {
			return unrelated
		}
		return outputTest{shape: experiment.Linear}
	}
	axis, _, step := c.axis(c.best(smaller))
	test := outputTest{curve: c.Curve(axis, c.arm, c.slow.Measurement)}
	test.shape = test.curve.Shape(c.method(), step)
	hasCPU := c.slow.Trace != nil && c.slow.Counts.CPU > 0
	if test.shape == experiment.Convex && !hasCPU && p.Overloaded != nil && p.Overloaded() {
		test.shape = experiment.Unclear
	}
	return test
}

// staysFast sends a twin and the slow sequence again in turns, and reports whether their least times are still apart.
func (c *contrast) staysFast(t twin) bool {
	const rounds = 3
	again := c.Interleave(rounds, c.arm.With(c.slow.Sequence), c.arm.With(t.Apply(c.workload, c.slow.Sequence)))
	return c.Policy.Separates(again[0].Times(c.meter).Least(), again[1].Times(c.meter).Least())
}

// excuse notes a request whose time follows its output, or may. It covers the cases that are no slower than their output explains.
func (p *Prover) excuse(c *contrast, test outputTest) verdict {
	largest := c.slow.Sample
	if slowest := test.slowest(); slowest != nil {
		largest = slowest.Typical(experiment.Latency)
	}
	kind, text := result.Proportional, "in proportion to its output"
	if test.curve != nil {
		text += " over the whole range of " + test.curve.Name
	}
	if test.shape == experiment.Unclear {
		kind, text = result.Unproved, "grows with its output, but the times were too noisy to tell whether in proportion"
	}
	expected := func(bytes int64) time.Duration {
		if test.curve != nil {
			return test.curve.Predict(bytes)
		}
		return time.Duration(float64(c.slow.total) * float64(bytes) / float64(max(1, c.slow.Bytes)))
	}
	return verdict{ruling: explained, note: p.newNote(c.reproducer, kind, text, largest, c.cause), covers: func(other mining.Case) bool {
		return other.Served < p.policy.Expensive && !p.Threshold.Separates(other.Served, expected(other.Bytes))
	}}
}
