package agent_test

import (
	"fmt"
	"testing"

	source "github.com/gaprof/gaprof/internal/source/agent"
	"github.com/gaprof/gaprof/internal/stats"
)

// BenchmarkCall measures one instrumented call inside the test app, beside a
// plain call of the same function in the same request. It reports medians.
// Other cases do so for a function with branches, and for one iteration of a tight loop with a branch.
func BenchmarkCall(b *testing.B) {
	a := start(b)
	for _, c := range []struct {
		name  string
		route string
		mode  source.Mode
		calls int
	}{
		{"off", "/cost", source.Off, 100_000},
		{"off-branches", "/cost/if", source.Off, 100_000},
		{"off-iteration", "/cost/loop", source.Off, 100_000},
		{"timed-iteration", "/cost/loop", source.Times, 100_000},
		{"counted", "/cost", source.Counts, 100_000},
		{"tiny", "/cost", source.Times, 100_000},
		{"timed", "/cost", source.Times, 16}, // The agent times this many calls before it takes a function for tiny.
	} {
		b.Run(c.name, func(b *testing.B) {
			check(b, a.client.SetMode(b.Context(), c.mode))
			var plain, probed []float64
			for id := uint64(1); b.Loop(); id++ {
				var plainTime, probedTime float64
				_, err := fmt.Sscan(a.get(fmt.Sprint(c.route, "?n=", c.calls), id), &plainTime, &probedTime)
				check(b, err)
				plain, probed = append(plain, plainTime), append(probed, probedTime)
				a.collect(id)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(stats.Median(probed)/float64(c.calls), "ns/call")
			b.ReportMetric(stats.Median(probed)/stats.Median(plain), "x-plain")
		})
	}
}
