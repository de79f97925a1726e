package chart

import (
	"html/template"
	"slices"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/stats"
)

// Curves draws one measure of each strategy against the requests sent: the median run as a line, and all runs as a band.
func Curves(strategies []result.Strategy, measure string) template.HTML {
	title, value := "Findings by requests sent", func(s result.Step) float64 { return float64(s.Findings) }
	least, label := 1.0, number
	if measure == result.MeasureSlowest {
		title, value = "Slowest request by requests sent", func(s result.Step) float64 { return s.SlowestMS }
		least, label = leastMS, duration
	}
	var end point
	for _, s := range strategies {
		for _, curve := range s.Curves {
			for _, step := range curve.Points {
				end = point{max(end.x, float64(step.Requests)), max(end.y, value(step))}
			}
		}
	}
	p := newPlot(title, "requests sent", linear(0, end.x, 1, number), linear(0, end.y, least, label))
	for i, s := range strategies {
		if len(s.Curves) > 0 {
			low, middle, high := spread(s.Curves, end.x, value)
			slices.Reverse(low)
			p.group("series "+Colour(i), s.Name, func() {
				p.path("band", append(high, low...))
				p.path("curve", middle)
			})
		}
	}
	return p.end()
}

// spread returns the least, the median and the most that some runs had reached, at even steps. A run that has ended keeps its last value.
func spread(curves []result.Curve, requests float64, value func(result.Step) float64) (low, middle, high []point) {
	for step := range curveSteps + 1 {
		x, values := requests*float64(step)/curveSteps, make([]float64, len(curves))
		for i, curve := range curves {
			for _, at := range curve.Points {
				if float64(at.Requests) <= x {
					values[i] = value(at)
				}
			}
		}
		low, high = append(low, point{x, slices.Min(values)}), append(high, point{x, slices.Max(values)})
		middle = append(middle, point{x, stats.Median(values)})
	}
	return low, middle, high
}

// Outcomes draws how many findings each run of each strategy ended with.
func Outcomes(strategies []result.Strategy) template.HTML {
	most := 0.0
	for _, s := range strategies {
		for _, findings := range s.Findings {
			most = max(most, findings)
		}
	}
	r := newRows("", linear(0, most, 1, number))
	for i, s := range strategies {
		r.dots(s.Name, Colour(i), s.Findings, number)
	}
	return r.end()
}
