package chart

import (
	"fmt"
	"html/template"
	"strings"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
)

// Fit draws a model's predictions against fresh measurements.
func Fit(points []result.FreshPoint) template.HTML {
	peak := 0.0
	for _, at := range points {
		peak = max(peak, at.PredictedMS, at.MeasuredMS)
	}
	both := linear(0, peak, leastMS, duration)
	p := newPlot("Measured against predicted time", "predicted; a point on the line measured the same", both, both)
	p.group("s0", "fresh points", func() {
		p.line("whisker dashed", 0, 100, 100, 0)
		for _, at := range points {
			title := fmt.Sprintf("%s: predicted %s, measured %s", strings.Join(at.Values, " "), phrase.MS(at.PredictedMS), phrase.MS(at.MeasuredMS))
			p.dot(both.at(at.PredictedMS), p.top(at.MeasuredMS), title)
		}
	})
	return p.end()
}

// Iterations draws a loop's iterations against a size. There must be a point.
func Iterations(g *result.Iterations) template.HTML {
	var points []point
	peak := 0.0
	for _, at := range g.Points {
		points, peak = append(points, point{at.Size, float64(at.Iterations)}), max(peak, float64(at.Iterations))
	}
	x := linear(min(0, points[0].x), points[len(points)-1].x, leastMS, number)
	p := newPlot("Iterations against "+g.Parameter, "iterations against "+g.Parameter, x, linear(0, peak, 1, number))
	p.group("slow", g.Law, func() {
		p.path("curve thin", points)
		for _, at := range points {
			p.dot(x.at(at.x), p.top(at.y), number(at.x)+": "+number(at.y))
		}
	})
	return p.end()
}

// Heap draws what each mark holds after so many replays, with a cursor for each moment. There must be a moment.
func Heap(heap result.Heap) template.HTML {
	last, peak := len(heap.Moments)-1, 0.0
	for _, moment := range heap.Moments {
		for _, live := range moment.Live {
			peak = max(peak, float64(live.Bytes))
		}
	}
	y := linear(0, max(peak, 1000), 1, func(bytes float64) string { return phrase.Bytes(int64(bytes)) })
	p := newPlot("Live memory over replays", "replays", linear(0, float64(heap.Moments[last].Replays), 1, number), y)
	for i, mark := range heap.Marks {
		var points []point
		for _, moment := range heap.Moments {
			points = append(points, point{float64(moment.Replays), float64(moment.Live[i].Bytes)})
		}
		p.group("series "+Colour(i), mark.Name, func() { p.path("curve", points) })
	}
	for i, moment := range heap.Moments {
		x := p.x.at(float64(moment.Replays))
		p.add(`<g class="%s" data-moment="%d">`, map[bool]string{true: "now"}[i == last], i)
		p.line("cursor dashed", x, 0, x, 100)
		p.add(`</g>`)
	}
	return p.end()
}
