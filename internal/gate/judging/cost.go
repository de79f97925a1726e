// Package judging decides whether a request has become dearer than it was on
// another night, and maybe on another machine. It is arithmetic only: package
// gate measures, and package baseline keeps what was measured.
package judging

import (
	"math"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
)

// Cost is what one request cost in the measurements of one night.
type Cost struct {
	N int `json:"n"`
	// LowMS is the time that a tenth of the samples stayed under. Noise only adds time.
	LowMS    float64 `json:"low_ms"`
	MedianMS float64 `json:"median_ms"`
	// Inside says that the times are the app's own, from traces. Otherwise they are latencies.
	Inside bool `json:"inside,omitempty"`
	// Waits says that WaitMS is known: the time spent asleep or blocked, outside SQL.
	Waits  bool    `json:"waits,omitempty"`
	WaitMS float64 `json:"wait_ms,omitempty"`
	// Work is calls and loop iterations. It is 0 where they are not counted.
	Work       int64 `json:"work,omitempty"`
	Statements int64 `json:"statements,omitempty"`
}

// Summarise returns the cost of one or more measurements of a request. The source is nil for a black box.
// Sampled traces are estimates that include other work, and so the latency is taken instead.
func Summarise(measurements []traces.Measurement, source *result.Source) Cost {
	c := Cost{N: len(measurements)}
	c.Inside = source != nil && !source.Sampled && !slices.ContainsFunc(measurements, func(m traces.Measurement) bool { return m.Trace == nil })
	var times, waits []time.Duration
	var works, statements []int64
	for _, m := range measurements {
		if !c.Inside {
			times = append(times, m.Time)
			continue
		}
		wait, work, calls := tally(m.Evidence)
		times, waits = append(times, m.Trace.Nodes[0].Time), append(waits, wait)
		works, statements = append(works, work), append(statements, calls)
	}
	c.LowMS, c.MedianMS = ms(quantile(times, 0.1)), ms(quantile(times, 0.5))
	if c.Inside {
		c.Statements = quantile(statements, 0.5)
	}
	if c.Inside && source.Counts {
		c.Work = quantile(works, 0.5)
	}
	if c.Waits = c.Inside && source.Waits; c.Waits {
		c.WaitMS = min(c.LowMS, ms(quantile(waits, 0.1)))
	}
	return c
}

// tally sums a trace. Waiting for a database is not taken for a wait: that is work, done elsewhere.
func tally(e traces.Evidence) (wait time.Duration, work, statements int64) {
	trace := e.Trace
	self, _ := trace.Times()
	for _, s := range e.SQL {
		self[s.Node], statements = self[s.Node]-s.Time, statements+s.Calls
	}
	for i, node := range trace.Nodes {
		wait, work = wait+max(0, min(node.Wait, self[i])), work+node.Calls+node.Recursions+node.Loops
	}
	return wait, work, statements
}

func quantile[T ~int64 | ~float64](values []T, q float64) T {
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)))]
}

// ms keeps microseconds: an ordinary request can take fewer than a hundred inside the app.
func ms(d time.Duration) float64 { return float64(max(1, d.Microseconds())) / 1000 }

func round(ms float64) float64 { return math.Round(1000*ms) / 1000 }

// busyMS is the part of LowMS that depends on the machine's speed.
func (c Cost) busyMS() float64 { return max(0.001, c.LowMS-c.WaitMS) }

// at returns the cost on a machine of another speed.
func (c Cost) at(s speed) Cost {
	if !c.Waits { // it may all be sleep, which no machine shortens
		s.low, s.median = max(1, s.low), max(1, s.median)
	}
	wait := c.WaitMS * max(1, s.wait)
	c.LowMS, c.MedianMS = round(wait+(c.LowMS-c.WaitMS)*s.low), round(wait+(c.MedianMS-c.WaitMS)*s.median)
	return c
}

// Counts must rise by at least this much to mean anything. Maps and random choices move them a little.
const (
	leastWork       = 200
	leastStatements = 3
)

// doesMore reports whether c counts at least ratio times as much as before.
func (c Cost) doesMore(before Cost, ratio float64) bool {
	exceeds := func(now, then, least int64) bool { return now-then >= least && float64(now) >= ratio*float64(then) }
	return (before.Work > 0 && exceeds(c.Work, before.Work, leastWork)) || (before.Inside && exceeds(c.Statements, before.Statements, leastStatements))
}
