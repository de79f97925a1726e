package experiment

import (
	"cmp"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/stats"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// Sample is one sending of a sequence. Its measurement is that of the last request.
type Sample struct {
	traces.Measurement
	Sequence workload.Sequence
	Record   measure.Record
	// Sharing is known if the runner had Cores.
	Sharing result.Sharing
}

// SampleOf returns the sample that a lab's record holds.
func SampleOf(seq workload.Sequence, record measure.Record) Sample {
	return Sample{Measurement: record.Last(), Sequence: seq, Record: record}
}

// WasSent is false if the last request was skipped, or the runner had stopped.
func (s Sample) WasSent() bool { return s.Outcome != traces.Skipped }

// Occupied is how long the request kept the app from other experiments. After a time-out, that is longer than its latency.
func (s Sample) Occupied() time.Duration { return max(s.Time, Served.Of(s)) }

// Meter reads the time that an experiment is about from a measurement. It returns false if the measurement lacks that part.
type Meter func(traces.Measurement) (time.Duration, bool)

// Of returns a sample's time, or zero if it has none.
func (m Meter) Of(s Sample) time.Duration {
	if d, ok := m(s.Measurement); ok {
		return d
	}
	return 0
}

// Latency is the time that a client waits.
var Latency Meter = func(m traces.Measurement) (time.Duration, bool) { return m.Time, true }

// Served is the time inside the app where an exact tree gives it, since that is free of the network's jitter. Otherwise it is the latency.
var Served Meter = func(m traces.Measurement) (time.Duration, bool) {
	if m.Trace != nil {
		return m.Trace.Nodes[0].Time, true
	}
	return m.Time, true
}

// Unqueued is Served without the time spent standing in line for a processor, where the measurement can tell:
// it is at most the CPU time and the waits. It overlooks blocking system calls.
var Unqueued Meter = func(m traces.Measurement) (time.Duration, bool) {
	served, _ := Served(m)
	if m.Trace == nil || m.Counts.CPU == 0 {
		return served, true
	}
	return min(served, m.Counts.CPU+Waited(m)), true
}

// Waited is the time for which a request's exact tree shows it blocked.
func Waited(m traces.Measurement) (total time.Duration) {
	for i := 0; m.Trace != nil && i < len(m.Trace.Nodes); i++ {
		total += m.Trace.Nodes[i].Wait
	}
	return total
}

// Within measures the time in a method and its callees. For nil, it is Served.
func Within(method *traces.Method) Meter {
	if method == nil {
		return Served
	}
	return func(m traces.Measurement) (time.Duration, bool) { return m.Within(method) }
}

// Samples are sendings of one arm.
type Samples []Sample

// With adds a sample, unless it was not sent.
func (s Samples) With(sample Sample) Samples {
	if !sample.WasSent() {
		return s
	}
	return append(s, sample)
}

// Having returns the samples that a meter can read.
func (s Samples) Having(meter Meter) Samples {
	return slices.DeleteFunc(slices.Clone(s), func(sample Sample) bool {
		_, ok := meter(sample.Measurement)
		return !ok
	})
}

// Times returns the times of the samples that a meter can read, in the order measured.
func (s Samples) Times(meter Meter) (times Times) {
	for _, sample := range s {
		if d, ok := meter(sample.Measurement); ok {
			times = append(times, d)
		}
	}
	return times
}

// Typical returns the sample of median time, and of two in the middle the quicker. It is the zero Sample if there are none.
func (s Samples) Typical(meter Meter) Sample {
	if len(s) == 0 {
		return Sample{}
	}
	sorted := slices.SortedFunc(slices.Values(s), func(a, b Sample) int { return cmp.Compare(meter.Of(a), meter.Of(b)) })
	return sorted[(len(sorted)-1)/2]
}

// Times are the times of one arm. Each estimator is zero if there are none.
type Times []time.Duration

// Median is what a user typically waits. Proofs and reports go by it.
func (t Times) Median() time.Duration { return stats.Median(t) }

// Least is the best estimate of the work done, since noise only adds time. Curves and models go by it.
func (t Times) Least() time.Duration { return t.Quantile(0) }

// Most is the longest time.
func (t Times) Most() time.Duration { return t.Quantile(1) }

// Quantile returns the time that a share of the samples stayed under. A low one is nearly as free of
// noise as Least, and unlike Least it does not fall as samples are added, so it can be compared between days.
func (t Times) Quantile(share float64) time.Duration {
	if len(t) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(t))[min(len(t)-1, int(share*float64(len(t))))]
}

// Spread is the width of the middle four fifths, over the median.
func (t Times) Spread() float64 {
	if t.Median() == 0 {
		return 0
	}
	return stats.Spread(t.floats())
}

// PGreater is the one-sided Mann-Whitney p for "these tend to be longer than the others".
func (t Times) PGreater(others Times) float64 { return stats.PGreater(t.floats(), others.floats()) }

func (t Times) floats() []float64 {
	values := make([]float64, len(t))
	for i, d := range t {
		values[i] = float64(d)
	}
	return values
}
