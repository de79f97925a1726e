package chart

import (
	"cmp"
	"html/template"
	"math"
	"slices"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
)

// curveSteps make a curve look smooth.
const curveSteps = 80

// Growth draws a finding's time against its size, with its power law if it has one. There must be a point.
func Growth(g *result.Growth) template.HTML {
	byTime := func(a, b result.Point) int { return cmp.Compare(a.MS, b.MS) }
	floor, peak := slices.MinFunc(g.Points, byTime).MS, slices.MaxFunc(g.Points, byTime).MS
	x := linear(min(0, g.Points[0].Size), g.Points[len(g.Points)-1].Size, leastMS, number)
	p := newPlot("Time against "+g.Parameter, g.Parameter, x, linear(0, peak, leastMS, duration))
	p.group("slow", g.Law, func() {
		// The law has no factor of its own. It is drawn through the first size that is nearly the slowest, short of any plateau.
		anchor := g.Points[slices.IndexFunc(g.Points, func(at result.Point) bool { return at.MS >= 0.9*peak })]
		var points []point
		if g.Law == result.Cliff || g.Law == "exponential" || g.Exponent <= 0 || anchor.Size <= 0 {
			for _, at := range g.Points {
				points = append(points, point{at.Size, at.MS})
			}
			p.path("curve thin", points)
		} else {
			for step := range curveSteps + 1 {
				share := float64(step) / curveSteps
				points = append(points, point{share * anchor.Size, floor + (anchor.MS-floor)*math.Pow(share, g.Exponent)})
			}
			p.path("curve thin dashed", points)
		}
		for _, at := range g.Points {
			p.dot(x.at(at.Size), p.top(at.MS), number(at.Size)+": "+phrase.MS(at.MS))
		}
	})
	return p.end()
}
