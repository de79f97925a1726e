package experiment

import (
	"cmp"
	"slices"
	"time"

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
	shapeRounds = 5
)

// Shape measures the axis from end to end, and says whether the time follows the output.
func (c *Curve) Shape(method *traces.Method) Shape {
	if !c.cover() {
		return Long
	}
	for round := 1; c.runner.err == nil; round++ {
		// One sample a point can show that a curve is straight, but not that it is bent.
		if shape := c.judge(method); shape == Linear || round > 2 && shape != Unclear {
			return shape
		}
		if round == shapeRounds {
			break
		}
		for _, step := range c.steps() {
			c.measure(step)
		}
	}
	return Unclear
}

// cover measures both ends, and then halves the widest span of output. It returns false as soon as a point takes long.
func (c *Curve) cover() bool {
	var tried []int64
	for step, ok := c.Min, true; ok && len(tried) < maxPoints; step, ok = c.nextStep(tried) {
		tried = append(tried, step)
		slices.Sort(tried)
		if c.measure(step) && c.isLong(step) {
			return false
		}
	}
	return true
}

// isLong sends a step again if one stall could have made it so.
func (c *Curve) isLong(step int64) bool {
	least := func() time.Duration { return c.points[step].Times(Unqueued).Least() }
	expensive := c.runner.Policy.Expensive
	if least() >= expensive && least() < 3*expensive {
		c.measure(step)
	}
	return least() >= expensive
}

// nextStep returns the step to measure after those tried, if there is one worth it.
func (c *Curve) nextStep(tried []int64) (next int64, ok bool) {
	if !slices.Contains(tried, c.Max) {
		return c.Max, true
	}
	var most int64
	for step := range c.points {
		most = max(most, c.bytes(step))
	}
	least := most
	for step := range c.points {
		least = min(least, c.bytes(step))
	}
	widest := int64(widestSpan * float64(most-least))
	for i, high := range tried[1:] {
		low := tried[i]
		span := max(c.bytes(high)-c.bytes(low), c.bytes(low)-c.bytes(high))
		if c.points[low] == nil { // the least size often gives an empty response
			span = c.bytes(high) - least + 1
		}
		if high-low > 1 && (span > widest || len(c.points) < 2) {
			widest, next, ok = span, low+(high-low)/2, true
		}
	}
	return next, ok
}

func (c *Curve) bytes(step int64) int64 { return c.points[step].Typical(Latency).Bytes }

// reading is one quantity at one point. Noise leaves its true value between low and high.
type reading struct{ bytes, low, high float64 }

func (c *Curve) readings(of func(Samples) (low, high float64)) (all []reading) {
	for _, step := range c.steps() {
		low, high := of(c.points[step])
		all = append(all, reading{float64(c.bytes(step)), low, high})
	}
	slices.SortStableFunc(all, func(a, b reading) int { return cmp.Compare(a.bytes, b.bytes) })
	return all
}

func timed(meter Meter) func(Samples) (low, high float64) {
	return func(s Samples) (low, high float64) {
		return float64(s.Times(meter).Least()), float64(s.Times(meter).Median())
	}
}

// judge names the shape of the points so far.
func (c *Curve) judge(method *traces.Method) Shape {
	p := c.runner.Policy
	times, unqueued := c.readings(timed(Served)), c.readings(timed(Unqueued))
	if len(times) < 2 || times[0].bytes == times[len(times)-1].bytes {
		return Unrelated
	}
	if method != nil && c.isWorkConvex(method) {
		return Unrelated
	}
	// A bend matters if it is a good part of the rise and as large as the threshold, or if it is most of the rise.
	tolerance := func(all []reading) float64 {
		rise := all[len(all)-1].low - all[0].low
		return max(p.MaxBend*rise, min(float64(p.Gap), rise/2), float64(p.Gap)/4)
	}
	stepped, _ := bend(times)
	above, below := bend(unqueued)
	switch {
	case stepped >= tolerance(times), above+below >= tolerance(unqueued) && above >= below/2:
		return Unrelated
	case above+below >= tolerance(unqueued), jumpsAcrossGap(unqueued):
		return Convex
	}
	if isStraight(unqueued, tolerance(unqueued), 0) && isStraight(times, tolerance(times), 1) {
		return Linear
	}
	return Unclear
}

// isStraight judges by the least time of each point. With an ignoreBelow of 1, only points above the line count.
func isStraight(all []reading, tolerance, ignoreBelow float64) bool {
	all = slices.Clone(all)
	for i := range all {
		all[i].high = all[i].low
	}
	above, below := bend(all)
	return above+(1-ignoreBelow)*below < tolerance
}

// isWorkConvex reports whether the exact counts under a method grow faster than the output.
func (c *Curve) isWorkConvex(method *traces.Method) bool {
	work := c.readings(func(s Samples) (low, high float64) { return s[0].Work(method), s[0].Work(method) })
	_, below := bend(work)
	rise := work[len(work)-1].low - work[0].low
	return rise > work[0].low && below >= c.runner.Policy.MaxBend*rise
}

// bend returns how far some point surely lies above the line between the two ends, and how far some point surely lies below it.
func bend(all []reading) (above, below float64) {
	first, last := all[0], all[len(all)-1]
	for _, point := range all[1 : len(all)-1] {
		share := (point.bytes - first.bytes) / (last.bytes - first.bytes)
		above = max(above, point.low-(first.high+share*(last.high-first.high)))
		below = max(below, first.low+share*(last.low-first.low)-point.high)
	}
	return above, below
}

// jumpsAcrossGap covers a wide span of output that has no point within it, as between two choices. A
// linear cost with a fixed part takes no longer for each byte at the span's upper end than at its lower.
func jumpsAcrossGap(all []reading) bool {
	whole := all[len(all)-1].bytes - all[0].bytes
	for i, upper := range all[1:] {
		lower := all[i]
		if upper.bytes-lower.bytes > whole/2 && outgrows(upper, lower) {
			return true
		}
	}
	return false
}

// outgrows allows half as much again for each byte, for the caches and the garbage collector.
func outgrows(upper, lower reading) bool {
	return upper.low/max(1, upper.bytes) > 1.5*lower.high/max(1, lower.bytes)
}

// FollowsOutput reports whether a slow sample is half as large again as a fast one or more, and takes no longer
// for each byte. It is the test for two requests that have no sizes between them.
func FollowsOutput(slow, fast Sample) bool {
	read := func(s Sample) reading {
		return reading{float64(s.Bytes), float64(Unqueued.Of(s)), float64(Unqueued.Of(s))}
	}
	return 2*slow.Bytes >= 3*fast.Bytes && !outgrows(read(slow), read(fast))
}

// Predict returns the time that the line through a Linear curve's ends gives a response of some size.
func (c *Curve) Predict(bytes int64) time.Duration {
	all := c.readings(timed(Served))
	first, last := all[0], all[len(all)-1]
	return time.Duration(first.high + (float64(bytes)-first.bytes)/max(1, last.bytes-first.bytes)*(last.high-first.high))
}
