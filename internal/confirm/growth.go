package confirm

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/stats"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	// cliffJump is how many times dearer than its neighbour a value must be to be a cliff. Doubling at each step is exponential.
	cliffJump = 3
	// growthSizes are measured to fit a law, each twice.
	growthSizes = 4
	// An exponent's narrowInterval names its law, and its widestInterval still says something.
	narrowInterval, widestInterval = 0.7, 1.5
	// leastWork is a count that is more than a method's fixed part.
	leastWork = 1000
	// maxHalvings bounds the bisection. It finds a cliff exactly in a range of 16 million.
	maxHalvings = 24
)

// axis is a size along which a finding is measured.
type axis struct {
	name       string
	fast, slow int64
	// least and most bound a parameter.
	least, most int64
	floor       time.Duration
	at          func(size int64) workload.Sequence
	format      func(size int64) string
	// price is the number of requests in one measurement.
	price  int
	points map[int64]time.Duration
	// work has the calls and loops of method at each size, where that is known.
	method *traces.Method
	work   map[int64]float64
}

// axis returns the size that matters most to a finding, or nil if none does.
func (t *trial) axis(found []twin) *axis {
	var best *axis
	for _, tw := range found {
		a := &axis{floor: tw.cost, price: len(t.slow.seq), format: func(n int64) string { return strconv.FormatInt(n, 10) }}
		c := tw.change
		if c.drop != nil {
			endpoint, repeats := t.mostRepeated()
			a.name, a.slow = "repeats of "+t.Workload[endpoint].Name, int64(repeats)
			a.at = func(n int64) workload.Sequence { return t.withRepeats(endpoint, int(n)) }
		} else if p := t.parameter(c); p.Ordered() {
			a.name, a.fast, a.slow = p.Name, c.value, t.current(c).Values[c.parameter]
			a.least, a.most = p.Min, p.Max
			if p.Kind == workload.Number {
				a.format = p.Format
			} else {
				a.name = "length of " + p.Name
			}
			a.at = func(n int64) workload.Sequence {
				c.value = n
				return t.apply(c)
			}
		}
		if a.at != nil && max(a.slow-a.fast, a.fast-a.slow) >= 4 && (best == nil || a.floor < best.floor/2) {
			best = a
		}
	}
	return best
}

// growth finds a cliff by bisection, or else fits a law. It spends no more than a fifth of what is left of the budget.
func (t *trial) growth(found []twin, method *traces.Method) *result.Growth {
	a := t.axis(found)
	if a == nil {
		return nil
	}
	requests, left := t.Lab.Left()
	if typicalSends := 12; typicalSends*a.price > requests/5 || time.Duration(typicalSends)*t.slow.total()/2 > left/5 {
		return nil
	}
	if method == nil && a.price == 1 { // a stall in the floor would make any rise look steeper
		a.floor = min(a.floor, t.measure(a.at(a.fast)).cost)
	}
	a.points = map[int64]time.Duration{a.fast: a.floor, a.slow: t.slow.cost}
	if a.method, a.work = method, map[int64]float64{}; method != nil {
		a.work[a.slow] = t.slow.Work(method)
	}
	g := &result.Growth{Parameter: a.name}
	if knee, isCliff := t.findKnee(a); isCliff && t.staysSlow(a, knee) {
		g.Law, g.Threshold = result.Cliff, a.format(knee)
	} else if isCliff {
		return nil // some values are slow and some are not, but their size does not say which
	} else if law, ok := t.fitLaw(a, knee); ok && (law.High-law.Low <= widestInterval || law.Low > superlinear) {
		g.Law, g.Exponent, g.Interval = law.Law, result.Round(law.Exponent), []float64{result.Round(law.Low), result.Round(law.High)}
	}
	for size, cost := range a.points {
		if shown, err := strconv.ParseFloat(a.format(size), 64); err == nil {
			g.Points = append(g.Points, result.Point{Size: shown, MS: result.MS(cost)})
		} else {
			g.Points = append(g.Points, result.Point{Size: float64(size), MS: result.MS(cost)})
		}
	}
	slices.SortFunc(g.Points, func(x, y result.Point) int { return cmp.Compare(x.Size, y.Size) })
	if g.Law == "" || t.err != nil {
		return nil
	}
	return g
}

// sample measures one size, and keeps the least that it has cost.
func (t *trial) sample(a *axis, size int64) time.Duration {
	s := t.measure(a.at(size))
	if a.method != nil && s.Trace != nil {
		a.work[size] = s.Work(a.method)
	}
	cost := s.cost
	if before, ok := a.points[size]; !ok || cost < before {
		a.points[size] = cost
	}
	return cost
}

// findKnee bisects for the size at which an eighth of the extra time is reached.
// Where the times on both sides draw together, the rise is smooth; where they
// stay apart down to neighbouring values, it is a cliff.
func (t *trial) findKnee(a *axis) (knee int64, isCliff bool) {
	mark := a.floor + max((t.slow.cost-a.floor)/8, t.Threshold.Gap/2)
	below, above := a.fast, a.slow
	jumps := func() bool {
		return a.points[above]-a.floor >= cliffJump*max(a.points[below]-a.floor, (mark-a.floor)/cliffJump)
	}
	for range maxHalvings {
		middle := below + (above-below)/2
		if middle == below || !jumps() || t.err != nil {
			break
		}
		// A stall can make a fast value look slow, but never a slow one fast.
		if cost := t.sample(a, middle); cost >= mark && (2*cost >= a.points[above] || t.sample(a, middle) >= mark) {
			above = middle
		} else {
			below = middle
		}
	}
	// Work that merely doubles with each step can look like a jump on a busy machine.
	if before := a.work[below]; before >= leastWork && a.work[above] > 1.5*before && a.work[above] < cliffJump*before {
		return above, false
	}
	isStep := func() bool { return jumps() && a.points[above]-a.points[below] >= max(t.Threshold.Gap/2, a.floor) }
	// A bisection also ends at a jump if the machine slowed down on the way. So unless the counts jump too, both sides are measured anew, in turns.
	if isStep() && a.price == 1 && a.work[above] < cliffJump*max(1, a.work[below]) {
		delete(a.points, below)
		delete(a.points, above)
		for _, size := range []int64{below, above, above, below} {
			t.sample(a, size)
		}
	}
	return above, isStep()
}

// staysSlow reports whether the values just past a knee are slow too.
func (t *trial) staysSlow(a *axis, knee int64) bool {
	step := int64(cmp.Compare(a.slow, a.fast))
	for size := knee + step; size >= a.least && size <= a.most && (size-knee)*step <= 2 && a.price == 1; size += step {
		if 2*t.sample(a, size) < a.points[knee] {
			return false
		}
	}
	return true
}

// fitLaw measures sizes from below the knee up to the slow one, short of any plateau.
func (t *trial) fitLaw(a *axis, knee int64) (stats.Growth, bool) {
	if a.slow < a.fast || knee < 1 {
		return stats.Growth{}, false
	}
	top := a.slow
	for size, cost := range a.points {
		if size >= knee && size < top && 10*cost >= 9*t.slow.cost {
			top = size
		}
	}
	var sizes, times []float64
	bottom := max(float64(a.fast+1), 1, min(float64(knee)*0.9, float64(top)/2))
	for step := range growthSizes {
		size := math.Round(bottom * math.Pow(float64(top)/bottom, float64(step)/(growthSizes-1)))
		cost := t.sample(a, int64(size))
		if a.price == 1 {
			cost = min(cost, t.sample(a, int64(size)))
		}
		if cost > a.floor {
			sizes, times = append(sizes, size), append(times, float64(cost-a.floor))
		}
	}
	for size, cost := range a.points {
		if float64(size) > bottom && size < top && cost > a.floor && !slices.Contains(sizes, float64(size)) {
			sizes, times = append(sizes, float64(size)), append(times, float64(cost-a.floor))
		}
	}
	law, ok := stats.FitGrowth(sizes, times)
	if ok && law.High-law.Low <= narrowInterval {
		return law, true
	}
	// The times are too noisy. Counts are exact, and serve if they grow at least as fast as the times must.
	counts := make([]float64, len(sizes))
	for i, size := range sizes {
		counts[i] = max(1, a.work[int64(size)])
	}
	if counted, isCounted := stats.FitGrowth(sizes, counts); isCounted && ok && counted.Exponent >= max(0.5, law.Low) {
		return counted, true
	}
	return law, ok
}
