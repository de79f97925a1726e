package experiment

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/stats"
	"github.com/gaprof/gaprof/traces"
)

// Shape is how the time along a curve relates to the size of the response.
type Shape uint8

// The shapes of a curve.
const (
	// Unclear says that the times are too noisy to tell.
	Unclear Shape = iota
	// Linear says that the time follows the output over the whole range.
	Linear
	// Convex says that the time grows faster than the output. An overloaded machine can make a linear
	// cost look so, since it stretches long requests and spares short ones.
	Convex
	// Unrelated says that the output does not explain the time, whatever the machine: there is a step, or the counts grow faster.
	Unrelated
	// Long says that some size takes as long as Policy.Expensive, which no amount of output excuses.
	Long
)

const (
	// A curve gets points until none lies more than widestSpan of the output's range from the next, or it has tried maxPoints.
	widestSpan = 0.3
	maxPoints  = 12
	// shapeRounds is how often each point is measured before the shape is called Unclear.
	shapeRounds = 12
	// shapeShare of the time left may go to those rounds, once there have been leastRounds.
	shapeShare, leastRounds = 0.05, 2
)

// Shape measures the axis from end to end, and says whether the time follows the output. known is the step of the curve's slow sample.
func (c *Curve) Shape(method *traces.Method, known int64) Shape {
	if !c.cover(known) {
		return Long
	}
	if !c.isExplained(method) {
		return Unrelated
	}
	for rounds := 1; rounds <= shapeRounds && c.runner.err == nil; rounds++ {
		faults := c.faults()
		if faults == nil {
			return Linear
		}
		if i := slices.IndexFunc(faults, func(f fault) bool { return c.isSure(f, rounds) }); i >= 0 {
			return faults[i].shape
		}
		steps := c.steps()
		if rounds >= leastRounds && !c.runner.HasTime(time.Duration(rounds*len(steps))*c.like.Time/2, shapeShare) {
			break
		}
		c.runner.rng.Shuffle(len(steps), func(i, j int) { steps[i], steps[j] = steps[j], steps[i] })
		for _, step := range steps {
			c.measure(step)
		}
	}
	return Unclear
}

// cover measures both ends, and then halves the widest span of output. It returns false as soon as a point takes long.
func (c *Curve) cover(known int64) bool {
	tried, isShort := c.climb(known)
	if !isShort {
		return false
	}
	tried = tried[max(0, len(tried)-maxPoints/2):]
	for step, ok := c.Min, true; ok && len(tried) < maxPoints; step, ok = c.nextStep(tried) {
		tried = append(tried, step)
		slices.Sort(tried)
		if c.measure(step) && c.isLong(step) {
			return false
		}
	}
	return true
}

// climb measures steps from a known one up to the greatest, and stops at one that takes long. The greatest may never end,
// so each step is only so large that a cubic cost would stay within a few times Policy.Expensive.
func (c *Curve) climb(step int64) (tried []int64, isShort bool) {
	const leastRise, longest = 2, 4
	for took := c.like.Time; len(tried) == 0 || step < c.Max; took = cmp.Or(c.points[step].Times(Unqueued).Least(), took) {
		rise := max(leastRise, math.Cbrt(longest*float64(c.runner.Policy.Expensive)/float64(max(took, 1))))
		step = c.Min + int64(min(float64(c.Max-c.Min), rise*float64(max(1, step-c.Min))))
		tried = append(tried, step)
		if c.measure(step) && c.isLong(step) {
			return tried, false
		}
	}
	return tried, true
}

// isLong sends a step again if one stall could have made it so.
func (c *Curve) isLong(step int64) bool {
	expensive := c.runner.Policy.Expensive
	if first := c.points[step].Times(Unqueued).Least(); first >= expensive && first < 3*expensive {
		c.measure(step)
	}
	return c.points[step].Times(Unqueued).Least() >= expensive
}

// nextStep returns the step to measure after those tried, if there is one worth it.
func (c *Curve) nextStep(tried []int64) (next int64, ok bool) {
	smallest, largest := int64(math.MaxInt64), int64(0)
	for step := range c.points {
		smallest, largest = min(smallest, c.bytes(step)), max(largest, c.bytes(step))
	}
	widest := int64(widestSpan * float64(largest-smallest))
	for i, high := range tried[1:] {
		low := tried[i]
		span := max(c.bytes(high)-c.bytes(low), c.bytes(low)-c.bytes(high))
		if c.points[low] == nil { // the least size often gives an empty response
			span = c.bytes(high) - smallest + 1
		}
		if high-low > 1 && (span > widest || len(c.points) < 2) {
			widest, next, ok = span, low+(high-low)/2, true
		}
	}
	return next, ok
}

// bytes is the size of a step's first response, or 0 if it has none.
func (c *Curve) bytes(step int64) int64 {
	if c.points[step] == nil {
		return 0
	}
	return c.points[step][0].Bytes
}

// Predict returns the time that the line through a Linear curve's ends gives a response of some size.
func (c *Curve) Predict(bytes int64) time.Duration {
	return time.Duration(c.line(func(s Samples) float64 { return float64(s.Times(Served).Median()) }).chord(float64(bytes)))
}

// FollowsOutput reports whether a slow sample is half as large again as a fast one or more, and takes no longer
// for each byte. It is the test for two requests that have no sizes between them.
func FollowsOutput(slow, fast Sample) bool {
	read := func(s Sample) point { return point{float64(s.Bytes), float64(Unqueued.Of(s))} }
	return 2*slow.Bytes >= 3*fast.Bytes && outgrowth(read(slow), read(fast)) <= 0
}

// line returns one quantity of each step, by rising output.
func (c *Curve) line(of func(Samples) float64) (l line) {
	for _, step := range c.steps() {
		l = append(l, point{float64(c.bytes(step)), of(c.points[step])})
	}
	slices.SortStableFunc(l, func(a, b point) int { return cmp.Compare(a.bytes, b.bytes) })
	return l
}

// fault is a way in which a curve may not be linear.
type fault struct {
	shape Shape
	meter Meter
	// size measures it on a line. It matters from tolerance on.
	size      func(line) float64
	tolerance float64
}

// faults returns those that the least times of the points show.
func (c *Curve) faults() (all []fault) {
	served, unqueued := c.line(least(Served)), c.line(least(Unqueued))
	// Standing in line for a processor lifts no point above the line, so the whole time counts for that.
	stepped, _ := served.extremes()
	above, below := unqueued.extremes()
	bent := Convex
	if 2*unqueued.residual(above) >= -unqueued.residual(below) {
		bent = Unrelated
	}
	for _, f := range []fault{
		{Unrelated, Served, func(l line) float64 { return l.residual(stepped) }, c.tolerance(served)},
		{bent, Unqueued, func(l line) float64 { return l.residual(above) - l.residual(below) }, c.tolerance(unqueued)},
		{Convex, Unqueued, line.jumpAcrossGap, float64(c.runner.Policy.Gap) / 4},
	} {
		if f.size(c.line(least(f.meter))) >= f.tolerance {
			all = append(all, f)
		}
	}
	return all
}

// tolerance is the bend that matters: a good part of the rise and as large as the threshold, or else most of the rise.
func (c *Curve) tolerance(l line) float64 {
	gap := float64(c.runner.Policy.Gap)
	return max(c.runner.Policy.MaxBend*l.rise(), min(gap, l.rise()/2), gap/4)
}

func least(meter Meter) func(Samples) float64 {
	return func(s Samples) float64 { return float64(s.Times(meter).Least()) }
}

// isSure reports whether a fault shows in round after round, beyond what noise makes of a straight line.
// Each round is set against itself, so that a slow spell of the machine falls on the line and its points alike.
func (c *Curve) isSure(f fault, rounds int) bool {
	var sizes []float64
	for back := range rounds {
		l := c.line(func(s Samples) float64 { return float64(f.meter.Of(s[max(0, len(s)-1-back)])) })
		// The fault was picked because it looked largest, so it has to be surely above half of what matters, and not just above zero.
		sizes = append(sizes, f.size(l)-c.tolerance(l)/2)
	}
	// A run tests a few curves, each several times over, and a false finding costs more than further rounds.
	return stats.PPositive(sizes) <= c.runner.Policy.MaxP/10
}

// isExplained reports whether the output varies at all, and the exact counts under a method grow no faster than it.
func (c *Curve) isExplained(method *traces.Method) bool {
	work := c.line(func(s Samples) float64 {
		if method == nil {
			return 0
		}
		return s[0].Work(method)
	})
	if len(work) < 2 || work[0].bytes == work[len(work)-1].bytes {
		return false
	}
	_, below := work.extremes()
	return work.rise() <= work[0].y || -work.residual(below) < c.runner.Policy.MaxBend*work.rise()
}
