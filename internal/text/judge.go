package text

import (
	"math"
	"strings"
	"time"

	"github.com/gaprof/gaprof/internal/stats"
	"github.com/gaprof/gaprof/traces"
)

const (
	// A pattern is screened with at most screenRepeats, in at most screenLength bytes. A quadratic cost that
	// matters at 16 KB is then a millisecond, and a cubic one still ends within seconds.
	screenRepeats, screenLength = 2048, 4096
	// probeFloor and screenFloor are the least extra times that are looked into. A short text has no excuse for any.
	probeFloor, screenFloor = 700 * time.Microsecond, 300 * time.Microsecond
	// A screened pattern must cost aboveOthers times the field's median for each byte, since parsing anything takes time.
	aboveOthers = 2
	// busyWork is the calls and loops for each byte that a parser which reads its text once stays under.
	busyWork = 20
	// leastExponent is the least power of the length with which the extra time must rise. Caches and the heap bend a linear cost less.
	leastExponent = 1.3
	// probeRise is how much the extra time of a short text must rise with a few more repeats.
	// One that is slow already must rise by leastRise, or it has merely taken a slow branch of the app.
	probeRise, leastRise = 1.5, 1.15
)

// probes returns the numbers of repeats to send first. Each is too few to hang an app that the one before did not slow,
// as far as a few requests can ensure that: a cost that doubles with each repeat takes milliseconds at 22.
func (c candidate) probes() []int {
	isPlainRun := c.B == "" && len(c.A) == 1 && (!isMark(rune(c.A[0])) || strings.TrimSpace(c.A) == "")
	switch {
	case c.isNumber:
		return []int{5, 6, 7}
	case isPlainRun: // it matches many parts of one regular expression, which gives the slow exponentials and the fourth powers
		return []int{26, 160}
	case c.mayBranch && !isDigits(c.A):
		return []int{11, 19}
	}
	return []int{22}
}

// examine takes a candidate as far as its measurements justify.
func (f *field) examine(c candidate) {
	fixed, first := f.probe(c)
	n := min(screenRepeats, c.Repeats(max(screenLength, c.Length(0)+screenLength/2)), f.mostRepeats(c.Pattern))
	switch probes := c.probes(); {
	case first != nil:
		f.pursue(c, *first)
	case !c.isNumber && n > probes[len(probes)-1]:
		f.screen(c, n, fixed)
	}
}

// probe sends a candidate with few repeats. It returns the reading at which its cost runs away, if there
// is one, and otherwise the extra time that it has at any size, as when it takes another branch of the app.
func (f *field) probe(c candidate) (fixed time.Duration, runaway *reading) {
	most := f.mostRepeats(c.Pattern)
	for _, n := range c.probes() {
		n = min(n, most)
		r := f.send(c.Pattern, n)
		floor := max(probeFloor, f.noise(r.Status))
		if r.extra < floor {
			f.noteProbe(r)
			continue
		}
		// The second size differs from the first, since a library may have cached that.
		step := max(1, n/8)
		low, high := r, r
		if r.extra >= f.target(c) || n+step > most {
			low = f.send(c.Pattern, max(1, n-step))
		} else {
			high = f.send(c.Pattern, n+step)
		}
		isRising := low.extra >= floor && float64(high.extra) >= probeRise*float64(low.extra)
		isRising = isRising || (high.extra >= f.target(c) && float64(high.extra) >= leastRise*float64(low.extra))
		if isRising || high.Outcome == traces.TimedOut {
			return 0, &low
		}
		f.noteProbe(low)
		fixed = min(low.extra, high.extra)
	}
	return fixed, nil
}

// screen sends a candidate at a size at which a quadratic cost shows, and then at another if it stands out.
func (f *field) screen(c candidate, n int, fixed time.Duration) {
	send := func(n int) reading {
		r := f.send(c.Pattern, n)
		r.extra = max(0, r.extra-fixed)
		return r
	}
	r := send(n)
	standsOut := f.standsOut(r)
	f.noteScreened(c.Pattern, r)
	if !standsOut {
		return
	}
	low, high := r, r
	if larger := min(f.larger(c, r), f.mostRepeats(c.Pattern)); larger >= 2*n {
		high = send(larger)
	} else if r.Outcome != traces.TimedOut {
		low = send(n / 4)
	}
	// A stall at the smaller size would hide the rise.
	if !rises(low, high) && high.extra >= f.prover.Threshold.Gap {
		low = send(low.repeats - 1)
	}
	if rises(low, high) {
		f.pursue(c, high)
		return
	}
	// The lesser of the two is the better estimate of a linear cost.
	own := &f.screened[len(f.screened)-1]
	own.timePerByte = min(float64(low.extra)/float64(low.length), float64(high.extra)/float64(high.length))
}

// standsOut reports whether a screened pattern costs far more than the field's others, in time or in counts.
func (f *field) standsOut(r reading) bool {
	times, counts := []float64{0}, []float64{0}
	for _, other := range f.screened {
		times, counts = append(times, other.timePerByte), append(counts, other.workPerByte)
	}
	length := float64(r.length)
	isSlow := r.extra >= max(screenFloor, f.noise(r.Status)) && float64(r.extra) >= aboveOthers*stats.Median(times)*length
	return isSlow || r.work >= max(busyWork, aboveOthers*stats.Median(counts))*length
}

// rises reports whether the cost grows faster than the text, in time or in counts.
func rises(low, high reading) bool {
	least := math.Pow(float64(high.repeats)/float64(low.repeats), leastExponent)
	inTime := float64(high.extra) >= least*float64(max(low.extra, screenFloor))
	inCounts := high.work >= busyWork*float64(high.length) && high.work >= least*low.work
	return high.Outcome == traces.TimedOut || inTime || inCounts
}
