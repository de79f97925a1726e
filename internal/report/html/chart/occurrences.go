package chart

import (
	"html/template"
	"math"
	"time"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
)

// Occurrences draws a finding's times in the runs that confirmed it, evenly spaced. There must be one.
func Occurrences(history []result.Occurrence) template.HTML {
	peak := 0.0
	for _, seen := range history {
		peak = max(peak, seen.SlowMS)
	}
	last := len(history) - 1
	x := scale{label: func(n float64) string { return history[min(int(n), last)].Started.Format("2 Jan") }}
	for ticks, n := min(max(1, last), 4), 0; n <= ticks; n++ {
		x.ticks = append(x.ticks, math.Round(float64(n*max(1, last))/float64(ticks)))
	}
	p := newPlot("Times across runs", "runs, oldest first", x, linear(0, peak, leastMS, duration))
	side := func(class string, ms func(result.Occurrence) float64) {
		p.group(class, class, func() {
			var points []point
			for i, seen := range history {
				points = append(points, point{float64(i), ms(seen)})
			}
			p.path("curve thin", points)
			for i, seen := range history {
				p.dot(x.at(float64(i)), p.top(ms(seen)), phrase.MS(ms(seen))+" in run "+seen.Run+", "+seen.Started.Format(time.DateOnly))
			}
		})
	}
	side("slow", func(seen result.Occurrence) float64 { return seen.SlowMS })
	side("fast", func(seen result.Occurrence) float64 { return seen.FastMS })
	return p.end()
}
