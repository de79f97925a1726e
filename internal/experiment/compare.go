package experiment

import (
	"slices"
	"time"

	"github.com/gaprof/gaprof/traces"
)

// Verdict is what a comparison shows.
type Verdict uint8

// The verdicts of a comparison, in the order in which they are ruled out.
const (
	// Unmeasured says that a side has no samples.
	Unmeasured Verdict = iota
	// Unfair says that the fast side did not do the same job: an error or an empty response is quick for no merit.
	Unfair
	// SometimesFast says that a sample of the slow side was quick. Noise only adds time, so the others were slow by chance.
	SometimesFast
	// TooClose says that the medians are less than the threshold apart.
	TooClose
	// Overlapping says that the samples could have fallen so by chance.
	Overlapping
	// Slower says that the slow side is proved to be slower.
	Slower
)

// Comparison is the samples of a slow arm and a fast one, and what they show.
type Comparison struct {
	Slow, Fast Samples
	// Method is where the times were taken. It is nil if whole requests were compared.
	Method  *traces.Method
	Verdict Verdict
	// P is the one-sided Mann-Whitney p of the times.
	P float64
	// Counted says that exact counts settled it, and not P.
	Counted bool
}

// Gap is the distance between the medians of the two sides.
func (c Comparison) Gap(meter Meter) time.Duration {
	return c.Slow.Times(meter).Median() - c.Fast.Times(meter).Median()
}

// Compare judges two sets of samples by their time in a method, or for nil as whole requests.
func Compare(slow, fast Samples, method *traces.Method, p Policy) Comparison {
	return Pair{Method: method, Meter: Within(method)}.compare(slow, fast, p)
}

func (pair Pair) compare(slow, fast Samples, p Policy) Comparison {
	meter := pair.Meter
	c := Comparison{Slow: slow.Having(meter), Fast: fast.Having(meter), Method: pair.Method}
	slowTimes, fastTimes := c.Slow.Times(meter), c.Fast.Times(meter)
	c.P = slowTimes.PGreater(fastTimes)
	// Work that has only moved from one method to another leaves the request as quick as it was.
	isApart := p.Separates(slowTimes.Median(), fastTimes.Median()) && c.Gap(Served) >= p.Gap/2
	switch {
	case len(c.Slow) == 0 || len(c.Fast) == 0:
		c.Verdict = Unmeasured
	case !c.isFair():
		c.Verdict = Unfair
	case slowTimes.Least() < fastTimes.Median()+p.Gap/2:
		c.Verdict = SometimesFast
	case !isApart:
		c.Verdict = TooClose
	case c.P <= p.MaxP:
		c.Verdict = Slower
	default:
		c.Verdict = Overlapping
	}
	return c
}

// isFair reports whether more than three in four of the fast samples did the job of the typical slow one.
func (c Comparison) isFair() bool {
	slow := c.Slow.Typical(Served)
	unfair := slices.DeleteFunc(slices.Clone(c.Fast), func(s Sample) bool { return s.Comparable(slow.Measurement) })
	return 4*len(unfair) < len(c.Fast)
}

// Statements counts those that a request sent to its database.
func Statements(m traces.Measurement) (count int64) {
	for _, s := range m.SQL {
		count += s.Calls
	}
	return count
}
