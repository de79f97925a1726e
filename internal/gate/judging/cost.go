// Package judging decides whether a request has become slower or faster than it was at another time, and maybe on
// another machine. It is arithmetic only: the gate and replay measure, and package baseline keeps what was measured.
package judging

import (
	"cmp"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
)

// Reading is what judging needs of one measurement. Unlike that, it is small enough to keep for every request of a run.
type Reading struct {
	Response
	// LatencyMS is always known. The others are 0 where they are not, and mean what they do in a Cost.
	LatencyMS, InsideMS, NetMS, CPUMS, WaitMS float64
	Work, Statements, Allocations             int64
	// Sharing is known for the samples that a gate sends itself, and not for those of its search.
	Sharing result.Sharing
}

// Read returns the reading of a measurement.
func Read(m traces.Measurement) Reading {
	r := Reading{
		Response: Response{m.Outcome, m.Status, m.Content, m.Bytes}, LatencyMS: ms(m.Time),
		Statements: experiment.Statements(m), Allocations: m.Counts.Allocations,
	}
	if m.Counts.CPU > 0 {
		r.CPUMS = ms(m.Counts.CPU)
	}
	if m.Trace == nil {
		return r
	}
	inside, _ := experiment.Served(m)
	r.InsideMS = ms(inside)
	if m.Outcome == traces.TimedOut { // its tree is only the start
		r.InsideMS, r.NetMS = r.LatencyMS, r.LatencyMS
	} else if m.Counts.CPU > 0 {
		net, _ := experiment.Unqueued(m)
		r.NetMS = ms(net)
	}
	// Waiting for a database is not taken for a wait: that is work, done elsewhere.
	self, _ := m.Trace.Times()
	for _, s := range m.SQL {
		if s.Node >= 0 {
			self[s.Node] -= s.Time
		}
	}
	var wait time.Duration
	for i, node := range m.Trace.Nodes {
		wait, r.Work = wait+max(0, min(node.Wait, self[i])), r.Work+node.Calls+node.Recursions+node.Loops
	}
	r.WaitMS = float64(wait.Microseconds()) / 1000
	return r
}

// ReadSample returns the reading of a sample, with the state of the cores beside it.
func ReadSample(s experiment.Sample) Reading {
	r := Read(s.Measurement)
	r.Sharing = s.Sharing
	return r
}

// MS is the reading's best measure of what the request cost: the one least open to noise.
func (r Reading) MS() float64 { return cmp.Or(r.NetMS, r.InsideMS, r.LatencyMS) }

// Cost is what one request cost in some measurements. Baselines store it.
type Cost struct {
	N int `json:"n"`
	// LowMS is the time that a tenth of the samples stayed under. Noise only adds time.
	LowMS    float64 `json:"low_ms"`
	MedianMS float64 `json:"median_ms"`
	// Inside says that those times are the app's own, from a call tree. LatencyMS is then the low latency.
	Inside    bool    `json:"inside,omitempty"`
	LatencyMS float64 `json:"latency_ms,omitempty"`
	// NetMS and NetMedianMS are the times without standing in line for a processor, and CPUMS is the low CPU time.
	NetMS       float64 `json:"net_ms,omitempty"`
	NetMedianMS float64 `json:"net_median_ms,omitempty"`
	CPUMS       float64 `json:"cpu_ms,omitempty"`
	// Waits says that WaitMS is known: the time spent asleep or blocked, outside SQL.
	Waits  bool    `json:"waits,omitempty"`
	WaitMS float64 `json:"wait_ms,omitempty"`
	// Work is calls and loop iterations. Like the other counts, it is 0 where it is not known.
	Work        int64 `json:"work,omitempty"`
	Statements  int64 `json:"statements,omitempty"`
	Allocations int64 `json:"allocations,omitempty"`
	Bytes       int64 `json:"bytes,omitempty"`
	// Stalls counts the samples that took far longer than the others, and StallMS is the longest of them.
	Stalls  int     `json:"stalls,omitempty"`
	StallMS float64 `json:"stall_ms,omitempty"`
	// Machine is nil if the app's machine was not gaprof's.
	Machine *result.Machine `json:"machine,omitempty"`
	// Sharing is that of the cores beside the samples that give the low times, and MedianSharing beside those that give the medians.
	Sharing       result.Sharing `json:"sharing,omitzero"`
	MedianSharing result.Sharing `json:"median_sharing,omitzero"`
}

// Summarise returns the cost of one or more readings of a request. It takes the times inside the app if three in four have them.
func (l Limits) Summarise(readings []Reading, machine *result.Machine) Cost {
	traced := slices.DeleteFunc(slices.Clone(readings), func(r Reading) bool { return r.InsideMS == 0 })
	c := Cost{Inside: 4*len(traced) >= 3*len(readings), Machine: machine}
	elapsed := func(r Reading) float64 { return r.LatencyMS }
	if c.Inside {
		readings, c.LatencyMS = traced, quantile(traced, 0.1, elapsed)
		elapsed = func(r Reading) float64 { return r.InsideMS }
		c.NetMS = quantile(readings, 0.1, func(r Reading) float64 { return r.NetMS })
		c.NetMedianMS = quantile(readings, 0.5, func(r Reading) float64 { return r.NetMS })
		c.WaitMS = quantile(readings, 0.1, func(r Reading) float64 { return r.WaitMS })
		c.Waits, c.Work = c.NetMS > 0 || c.WaitMS > 0, quantile(readings, 0.5, func(r Reading) int64 { return r.Work })
	}
	c.N, c.LowMS, c.MedianMS = len(readings), quantile(readings, 0.1, elapsed), quantile(readings, 0.5, elapsed)
	c.CPUMS = quantile(readings, 0.1, func(r Reading) float64 { return r.CPUMS })
	c.Statements = quantile(readings, 0.5, func(r Reading) int64 { return r.Statements })
	c.Allocations = quantile(readings, 0.5, func(r Reading) int64 { return r.Allocations })
	c.Bytes = quantile(readings, 0.5, func(r Reading) int64 { return r.Bytes })
	c.Sharing, c.MedianSharing = sharingBeside(readings)
	for _, r := range readings {
		if r.MS() >= l.StallFloor(c.MS(), nil) {
			c.Stalls, c.StallMS = c.Stalls+1, max(c.StallMS, r.MS())
		}
	}
	return c
}

// CostOf returns the cost of a side of a finding, from its latencies.
func CostOf(side result.Side, machine *result.Machine) Cost {
	low := slices.Min(append([]float64{side.MedianMS}, side.SamplesMS...))
	return Cost{
		N: max(1, side.N), LowMS: max(0.01, low), MedianMS: max(0.01, side.MedianMS), CPUMS: side.CPUMS,
		Statements: side.Statements, Allocations: side.Allocations, Bytes: side.Bytes, Machine: machine,
		Sharing: sharingAround(machine), MedianSharing: sharingAround(machine),
	}
}

// MS is the best measure of the cost, as for a Reading.
func (c Cost) MS() float64 { return cmp.Or(c.NetMS, c.LowMS) }

// TypicalMS is the median of the measure of which MS is the low time.
func (c Cost) TypicalMS() float64 {
	if c.NetMS > 0 {
		return max(c.NetMS, c.NetMedianMS)
	}
	return c.MedianMS
}

// ByMedian returns a cost that is judged by its median. That suits a cold cache and
// contention, where a quick sample has missed the cause rather than the noise.
func (c Cost) ByMedian() Cost {
	c = c.outside()
	c.LowMS, c.NetMS, c.CPUMS, c.Sharing = c.MedianMS, 0, 0, c.MedianSharing
	return c
}

// outside returns the cost as a client sees it.
func (c Cost) outside() Cost {
	if !c.Inside || c.LatencyMS == 0 {
		return c
	}
	c.MedianMS += c.LatencyMS - c.LowMS
	c.LowMS, c.Inside, c.NetMS, c.Work = c.LatencyMS, false, 0, 0
	return c
}

// alike returns two costs with only the measures that both have.
func alike(a, b Cost) (Cost, Cost) {
	if a.Inside != b.Inside {
		a, b = a.outside(), b.outside()
	}
	if a.NetMS == 0 || b.NetMS == 0 {
		a.NetMS, b.NetMS = 0, 0
	}
	if a.CPUMS == 0 || b.CPUMS == 0 {
		a.CPUMS, b.CPUMS = 0, 0
	}
	return a, b
}

func quantile[T cmp.Ordered](readings []Reading, share float64, of func(Reading) T) T {
	values := make([]T, len(readings))
	for i, r := range readings {
		values[i] = of(r)
	}
	slices.Sort(values)
	return values[int(share*float64(len(values)))]
}

// ms keeps microseconds: an ordinary request can take fewer than a hundred inside the app.
func ms(d time.Duration) float64 { return float64(max(1, d.Microseconds())) / 1000 }
