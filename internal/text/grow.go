package text

import (
	"math"
	"time"

	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/stats"
	"github.com/gaprof/gaprof/traces"
)

const (
	// A pattern stops growing at targetGaps times the threshold's gap, which is 120 ms by default. That is
	// plain on a busy machine, and still cheap to prove. A number stops at numberGaps, since its next digit may take gigabytes.
	targetGaps, numberGaps = 15, 3
	// A reading of overshoot times the target is too slow to work with, so its pattern grows again from a smaller size.
	overshoot = 8
	// A pattern that is slow with fewer than steepBelow repeats may be exponential, and grows by a few repeats at a time.
	steepBelow = 100
	// Any other grows by at most maxFactor, and by less if a fourth power would take it far past the target.
	maxFactor, worstPower = 4, 4
	// maxDigits is as large as a number grows.
	maxDigits = 9
	// worstTime is the most that a pattern may be projected to take, for it to be sent at the field's full length.
	worstTime = 2 * time.Second
	// lawSizes are measured to fit a law. The largest is lawSpan times the smallest, unless the pattern is steep.
	lawSizes, lawSpan = 4, 4
	// Each is sent leastLawRounds times, and up to mostLawRounds while noise leaves open whether the cost is linear.
	leastLawRounds, mostLawRounds = 2, 4
	exponential                   = "exponential"
)

func (f *field) target(c candidate) time.Duration {
	if c.isNumber {
		return numberGaps * f.prover.Threshold.Gap
	}
	return targetGaps * f.prover.Threshold.Gap
}

// larger returns the next number of repeats to send after a reading. It is no more if the reading is slow enough.
func (f *field) larger(c candidate, r reading) int {
	n := r.repeats
	switch {
	case r.extra >= f.target(c):
		return n
	case c.isNumber:
		return min(n+1, maxDigits)
	case n < steepBelow && r.extra < probeFloor:
		return n + max(1, n/4)
	case n < steepBelow:
		return n + max(1, n/12)
	}
	factor := math.Pow(float64(overshoot*f.target(c))/float64(max(r.extra, 1)), 1.0/worstPower)
	return int(min(factor, maxFactor) * float64(n))
}

// grow sends a pattern untraced with more and more repeats, until it is slow enough or fills the field. It returns the last reading.
func (f *field) grow(c candidate, from reading) reading {
	most := f.mostRepeats(c.Pattern)
	// It starts beside the size that has been sent, which a library may have cached.
	n := from.repeats - 1
	switch {
	case from.Outcome == traces.TimedOut:
		n = min(from.repeats, c.probes()[0]) / 2
	case from.extra >= overshoot*f.target(c) && from.repeats < steepBelow:
		n = from.repeats * 2 / 3
	case from.extra >= overshoot*f.target(c):
		n = from.repeats / maxFactor
	}
	for n = max(1, n); ; {
		r := f.sendUntraced(c.Pattern, n)
		// A stall must not stop a steep pattern a step early, where it takes a fraction of the time.
		if n < steepBelow && r.extra >= f.target(c) && r.extra < overshoot*f.target(c) {
			r = f.quicker(c, r)
		}
		next := min(f.larger(c, r), most)
		if next <= n || f.runner.Err() != nil {
			return r
		}
		n = next
	}
}

// quicker sends a pattern again, and returns the reading that took less, since noise only adds time. One with no extra time came from a cache.
func (f *field) quicker(c candidate, r reading) reading {
	if again := f.sendUntraced(c.Pattern, r.repeats); again.cost < r.cost && again.extra >= max(probeFloor, f.noise(again.Status)) {
		return again
	}
	return r
}

// law is how the extra time of a pattern follows its repeats.
type law struct {
	stats.Growth
	readings []reading
	// rate is the logarithm of the factor by which each repeat multiplies the time, if the law is exponential.
	rate float64
}

// measureLaw sends sizes from a slow one down, untraced and in rounds, and keeps the least time of each. It fails if too few took any extra time.
func (f *field) measureLaw(c candidate, slow reading) (l law, ok bool) {
	var least [lawSizes]reading
	for round := 1; round <= mostLawRounds && f.runner.Err() == nil; round++ {
		for i, n := 0, slow.repeats; i < lawSizes && n >= 1; i, n = i+1, smaller(n) {
			if r := f.sendUntraced(c.Pattern, n); r.WasSent() && (round == 1 || r.cost < least[i].cost) {
				least[i] = r
			}
		}
		l, ok = fitLaw(c, least[:])
		if isPlain := ok && l.Low >= experiment.Superlinear; isPlain && round >= leastLawRounds {
			break
		}
	}
	return l, ok
}

func smaller(n int) int {
	if n < steepBelow {
		return n - max(1, n/16)
	}
	return int(float64(n) / math.Pow(lawSpan, 1.0/(lawSizes-1)))
}

// fitLaw fits readings, the largest first, as far as their extra time stands clear of noise.
func fitLaw(c candidate, readings []reading) (l law, ok bool) {
	var sizes, times []float64
	for _, r := range readings {
		if r.extra < screenFloor {
			break
		}
		l.readings, sizes, times = append(l.readings, r), append(sizes, float64(r.repeats)), append(times, float64(r.extra))
	}
	l.Growth, ok = stats.FitGrowth(sizes, times)
	if ok && (l.Law == exponential || (c.isNumber && l.Exponent >= experiment.Superlinear)) {
		l.Law, l.rate = exponential, math.Log(times[0]/times[len(times)-1])/(sizes[0]-sizes[len(sizes)-1])
	}
	return l, ok
}

// project returns the time that the law gives for more repeats than were measured, in seconds.
func (l law) project(n int) float64 {
	top := l.readings[0]
	if l.Law == exponential {
		return top.cost.Seconds() * math.Exp(l.rate*float64(n-top.repeats))
	}
	return top.cost.Seconds() * math.Pow(float64(n)/float64(top.repeats), l.Exponent)
}

// describe returns the law for a finding. Its sizes are the lengths of the text.
func (l law) describe(name string) *result.Growth {
	g := &result.Growth{Parameter: "length of " + name, Law: l.Law, Exponent: result.Round(l.Exponent), Interval: []float64{result.Round(l.Low), result.Round(l.High)}}
	for i := range l.readings {
		r := l.readings[len(l.readings)-1-i]
		g.Points = append(g.Points, result.Point{Size: float64(r.length), MS: result.MS(r.cost)})
	}
	return g
}

// worst returns samples of a pattern at the field's full length if that is safe to send, and otherwise a projection.
// The projection stops at the first size that would take a minute, since a law says little that far from its points.
func (f *field) worst(c candidate, l law, slow reading) (experiment.Samples, *result.Projection) {
	most := f.mostRepeats(c.Pattern)
	if most < slow.repeats+max(1, slow.repeats/4) {
		return nil, nil
	}
	if slow.repeats >= steepBelow && l.project(most) <= worstTime.Seconds() {
		return experiment.Samples{}.With(f.sendUntraced(c.Pattern, most).Sample).With(f.sendUntraced(c.Pattern, most).Sample), nil
	}
	n := slow.repeats + 1
	for n < most && l.project(n) < time.Minute.Seconds() {
		n++
	}
	return nil, &result.Projection{Repeats: n, Length: c.Length(n), MS: math.Round(1000 * l.project(n))}
}
