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
	return compareBy(Within(method), slow, fast, method, p)
}

func compareBy(meter Meter, slow, fast Samples, method *traces.Method, p Policy) Comparison {
	c := Comparison{Slow: slow.Having(meter), Fast: fast.Having(meter), Method: method}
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
	case slowTimes.Least() > fastTimes.Most() && c.countsDiffer(p):
		c.Verdict, c.Counted = Slower, true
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

// countsDiffer reports whether some exact count is higher, by the threshold's ratio, in every slow sample than in any fast one.
// Counts do not vary with the machine, so two samples a side show that the input, and not chance, causes the work.
func (c Comparison) countsDiffer(p Policy) bool {
	if len(c.Slow) < 2 || len(c.Fast) < 2 || c.Slow.Times(Latency).Least() < p.CountsFrom {
		return false
	}
	counts := []func(Sample) float64{
		func(s Sample) float64 { return float64(s.Counts.Allocations) },
		func(s Sample) float64 { return float64(Statements(s.Measurement)) },
	}
	if c.Method != nil {
		counts = append(counts, func(s Sample) float64 { return s.Work(c.Method) })
	}
	return slices.ContainsFunc(counts, func(count func(Sample) float64) bool {
		least, most := count(c.Slow[0]), 0.0
		for _, s := range c.Slow {
			least = min(least, count(s))
		}
		for _, s := range c.Fast {
			most = max(most, count(s))
		}
		return least >= p.Ratio*most && least-most >= p.LeastCount
	})
}

// Statements counts those that a request sent to its database.
func Statements(m traces.Measurement) (count int64) {
	for _, s := range m.SQL {
		count += s.Calls
	}
	return count
}
