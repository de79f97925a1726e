package measure

import (
	"fmt"
	"runtime/metrics"
	"time"
)

// oneWaitIn so many may be long: a median of a dozen samples is not moved by it.
const oneWaitIn = 100

// Strain watches how long gaprof's own goroutines wait for a processor. That wait is added to the latencies that it measures.
type Strain struct{ start []uint64 }

// WatchStrain starts watching.
func WatchStrain() Strain { return Strain{schedulerLatencies().Counts} }

func schedulerLatencies() *metrics.Float64Histogram {
	sample := []metrics.Sample{{Name: "/sched/latencies:seconds"}}
	metrics.Read(sample)
	return sample[0].Value.Float64Histogram()
}

// Warning returns a warning if more than one wait in a hundred since the start
// has lasted a quarter of gap, and otherwise nothing.
func (s Strain) Warning(gap time.Duration) string {
	now := schedulerLatencies()
	var all, long uint64
	for i, count := range now.Counts {
		all += count - s.start[i]
		if now.Buckets[i] >= (gap / 4).Seconds() {
			long += count - s.start[i]
		}
	}
	if all < oneWaitIn || long*oneWaitIn <= all {
		return ""
	}
	return fmt.Sprintf("gaprof itself was short of CPU: %.0f%% of its waits for a processor lasted over %v, which inflates the latencies; lower `users`, or run it on a machine of its own",
		100*float64(long)/float64(all), gap/4)
}
