package experiment

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/stats"
	"github.com/gaprof/gaprof/traces"
)

const (
	// Superlinear is the exponent from which growth is more than the caches make of a linear cost.
	Superlinear = 1.4
	// GrowthSendings is about how many sendings Growth makes.
	GrowthSendings = 12
	// lawSizes are measured to fit a law.
	lawSizes = 4
	// An exponent's narrowInterval names its law, and its widestInterval still says something.
	narrowInterval, widestInterval = 0.7, 1.5
	// maxHalvings bounds the bisection. It finds a cliff exactly in a range of 16 million.
	maxHalvings = 24
)

// rise is the part of a curve between a fast step and a slow one.
type rise struct {
	*Curve
	method     *traces.Method
	fast, slow int64
	// isSingle says that a sending is one request, and so cheap enough to repeat.
	isSingle bool
}

// Growth says how the time in a method, or for nil the whole request's, rises from a fast step to a slow
// one: at a cliff, found by bisection, or by a law. It is nil if neither fits.
func (c *Curve) Growth(fast, slow int64, method *traces.Method) *result.Growth {
	r := rise{c, method, fast, slow, len(c.At(slow)) == 1}
	if c.points[slow] == nil {
		r.measure(slow)
	}
	if !r.measure(fast) || r.extra(slow) < c.runner.Policy.Gap/2 {
		return nil
	}
	g := &result.Growth{Parameter: c.Name}
	knee, isCliff := r.findKnee()
	switch {
	case !isCliff:
		r.fitLaw(g, knee)
	case r.divides(knee): // otherwise some values are slow and some are not, but their size does not say which
		g.Law, g.Threshold = result.Cliff, c.Format(knee)
	}
	if g.Law == "" || c.runner.err != nil {
		return nil
	}
	for _, step := range c.steps() {
		g.Points = append(g.Points, result.Point{Size: c.Amount(step), MS: result.MS(r.time(step))})
	}
	return g
}

// time is the least that a step has taken.
func (r rise) time(step int64) time.Duration { return r.points[step].Times(Within(r.method)).Least() }

func (r rise) extra(step int64) time.Duration { return r.time(step) - r.time(r.fast) }

func (r rise) work(step int64) float64 {
	if r.method == nil || r.points[step] == nil {
		return 0
	}
	return r.points[step][0].Work(r.method)
}

// findKnee bisects for the step at which an eighth of the extra time is reached. Where the times on
// both sides draw together, the rise is smooth; where they stay apart down to neighbouring values, it is a cliff.
func (r rise) findKnee() (knee int64, isCliff bool) {
	p := r.runner.Policy
	mark := max(r.extra(r.slow)/8, p.Gap/2)
	below, above := r.fast, r.slow
	jumps := func() bool { return float64(r.extra(above)) >= max(p.CliffJump*float64(r.extra(below)), float64(mark)) }
	for range maxHalvings {
		middle := below + (above-below)/2
		if middle == below || !jumps() {
			break
		}
		if !r.measure(middle) {
			return above, false
		}
		// A stall can make a fast value look slow, but never a slow one fast.
		// Counts that have risen as far show that there was none.
		isCounted := 8*(r.work(middle)-r.work(r.fast)) >= max(r.work(r.slow)-r.work(r.fast), 8*p.LeastCount)
		if r.extra(middle) >= mark && 2*r.time(middle) < r.time(above) && !isCounted {
			r.measure(middle)
		}
		if r.extra(middle) >= mark {
			above = middle
		} else {
			below = middle
		}
	}
	isStep := func() bool { return jumps() && r.time(above)-r.time(below) >= max(p.Gap/2, r.time(r.fast)) }
	// A bisection also ends at a jump if the machine slowed down on the way. So unless the counts jump too, both sides are measured anew, in turns.
	countsJump := r.work(above) >= p.CliffJump*max(1, r.work(below))
	if isStep() && r.isSingle && !countsJump {
		anew := r.runner.Interleave(2, r.arm.With(r.At(below)), r.arm.With(r.At(above)))
		r.points[below], r.points[above] = anew[0], anew[1]
	}
	return above, isStep()
}

// divides reports whether the two values just past a knee are slow too, and the one behind the fast step is fast too.
func (r rise) divides(knee int64) bool {
	direction := int64(cmp.Compare(r.slow, r.fast))
	for _, step := range []int64{knee + direction, knee + 2*direction, r.fast - direction} {
		isWithin, isSlow := step >= r.Min && step <= r.Max, step != r.fast-direction
		if isWithin && r.isSingle && r.measure(step) && (2*r.time(step) >= r.time(knee)) != isSlow {
			return false
		}
	}
	return true
}

// fitLaw measures sizes from below the knee up to the slow one, short of any plateau, and fits a power law to them.
func (r rise) fitLaw(g *result.Growth, knee int64) {
	if r.slow < r.fast || knee < 1 {
		return
	}
	steps := r.steps()
	top := steps[slices.IndexFunc(steps, func(step int64) bool { return step >= knee && 10*r.time(step) >= 9*r.time(r.slow) || step == r.slow })]
	bottom := max(float64(r.fast+1), 1, min(float64(knee)*0.9, float64(top)/2))
	// The sizes are measured a second time only if the first leaves the law in doubt.
	for round := 0; round == 0 || (round == 1 && r.isSingle && !isNarrow(g)); round++ {
		for i := range lawSizes {
			step := min(r.Max, int64(math.Round(bottom*math.Pow(float64(top)/bottom, float64(i)/(lawSizes-1)))))
			if round > 0 || r.points[step] == nil {
				r.measure(step)
			}
		}
		*g = result.Growth{Parameter: g.Parameter}
		r.fit(g, int64(math.Round(bottom)), top)
	}
}

func isNarrow(g *result.Growth) bool {
	return g.Interval != nil && g.Interval[1]-g.Interval[0] <= narrowInterval/2
}

// fit gives g the law of the points from one step to another, if they show one.
func (r rise) fit(g *result.Growth, bottom, top int64) {
	var sizes, times, counts []float64
	for _, step := range r.steps() {
		isWithin := step >= bottom && step <= top
		if isWithin && r.extra(step) > 0 && r.Amount(step) > 0 {
			sizes, times, counts = append(sizes, r.Amount(step)), append(times, float64(r.extra(step))), append(counts, max(1, r.work(step)))
		}
	}
	law, ok := stats.FitGrowth(sizes, times)
	if !ok {
		return
	}
	// Counts are exact. They serve where the times are too noisy, if they grow at least as fast as the times must, or those say next to nothing.
	counted, isCounted := stats.FitGrowth(sizes, counts)
	switch width := law.High - law.Low; {
	case width > narrowInterval && isCounted && counted.Exponent >= max(0.5, law.Low),
		width > widestInterval && isCounted && counted.Exponent >= Superlinear:
		g.Law, g.Exponent, g.Counted = counted.Law, result.Round(counted.Exponent), true
	case width <= widestInterval || law.Low > Superlinear:
		g.Law, g.Exponent, g.Interval = law.Law, result.Round(law.Exponent), []float64{result.Round(law.Low), result.Round(law.High)}
	}
}
