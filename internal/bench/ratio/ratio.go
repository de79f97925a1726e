// Package ratio compares two speeds in one benchmark run. A machine's speed
// drifts, so the two take turns, and the baseline is also set against itself to show the noise.
package ratio

import (
	"testing"
	"time"

	"golang.org/x/perf/benchmath"
)

const pairs = 30

// Report measures 30 interleaved pairs, and reports the median of candidate over
// baseline with its 95% interval, beside the same for baseline over baseline.
// Each function does a round of work and returns how long it took. Run it with -benchtime 1x.
func Report(b *testing.B, name string, baseline, candidate func() time.Duration) {
	b.Helper()
	rounds := []func() time.Duration{baseline, candidate, baseline}
	baseline() // the first round of each warms caches and connections
	candidate()
	var ratios, controls []float64
	for pair := range pairs {
		var took [3]float64
		for turn := range rounds {
			i := (turn + pair) % len(rounds)
			took[i] = rounds[i]().Seconds()
		}
		ratios, controls = append(ratios, took[1]/took[0]), append(controls, took[2]/took[0])
	}
	summarize := func(values []float64) benchmath.Summary {
		return benchmath.AssumeNothing.Summary(benchmath.NewSample(values, &benchmath.DefaultThresholds), 0.95)
	}
	r, control := summarize(ratios), summarize(controls)
	b.ReportMetric(r.Center, name+"/baseline")
	b.Logf("%s: %.3fx (%.3f to %.3f); baseline against itself: %.3fx (%.3f to %.3f)", name, r.Center, r.Lo, r.Hi, control.Center, control.Lo, control.Hi)
}
