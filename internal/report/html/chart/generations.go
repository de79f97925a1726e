package chart

import (
	"cmp"
	"fmt"
	"html/template"
	"math"
	"slices"

	"github.com/gaprof/gaprof/internal/result"
)

// mostBoxes leaves each box a few pixels on a laptop's screen.
const mostBoxes = 150

// Stride is how many generations share one box: the one with the slowest request stands for them.
func Stride(history []result.Generation) int { return max(1, (len(history)+mostBoxes-1)/mostBoxes) }

func generationScale(history []result.Generation) scale {
	return linear(0, float64(history[len(history)-1].Number+1), 1, number)
}

// Generations draws the latency of each generation as a box plot. There must be one.
func Generations(history []result.Generation) template.HTML {
	var shown []result.Generation
	low, high := math.MaxFloat32, 0.0
	for some := range slices.Chunk(history, Stride(history)) {
		if g := slices.MaxFunc(some, func(a, b result.Generation) int { return cmp.Compare(a.MS.Max, b.MS.Max) }); g.MS.N > 0 {
			shown, low, high = append(shown, g), min(low, g.MS.Min), max(high, g.MS.Max)
		}
	}
	p := newPlot("Latency by generation, as box plots", "generation", generationScale(history), decades(low, high))
	half := min(1.5, 0.33*p.x.at(float64(Stride(history))))
	for _, g := range shown {
		x, b := p.x.at(float64(g.Number)), g.MS
		p.group("s0", fmt.Sprintf("generation %d: %s", g.Number, describe(b)), func() {
			p.line("whisker", x, p.top(b.Min), x, p.top(b.Max))
			p.rect("box", x-half, p.top(b.Q3), 2*half, p.top(b.Q1)-p.top(b.Q3))
			p.line("median", x-half, p.top(b.Median), x+half, p.top(b.Median))
		})
	}
	return p.end()
}

// lowestRank is the last that has a line of its own. All others share the one below it.
const lowestRank = 10

// Ranks draws how the first methods of a ranking rose to their places, or nothing without two earlier rankings.
func Ranks(history []result.Generation, ranking []result.Ranked) template.HTML {
	ranked := slices.DeleteFunc(slices.Clone(history), func(g result.Generation) bool { return len(g.Ranking) == 0 })
	if len(ranked) < 2 {
		return ""
	}
	y := scale{label: func(rank float64) string {
		if -rank > lowestRank {
			return "lower"
		}
		return number(-rank)
	}}
	for rank := lowestRank + 1; rank > 0; rank-- {
		y.ticks = append(y.ticks, -float64(rank))
	}
	p := newPlot("Rank of each method by generation", "generation", generationScale(history), y)
	for i, r := range ranking[:min(len(ranking), Colours)] {
		var points []point
		for _, g := range ranked {
			points = append(points, point{float64(g.Number), -float64(cmp.Or(slices.Index(g.Ranking, r.Method.Name)+1, lowestRank+1))})
		}
		p.group("series "+Colour(i), r.Method.Name, func() {
			last := points[len(points)-1]
			p.path("curve", points)
			p.dot(p.x.at(last.x), p.top(last.y), r.Method.Name)
		})
	}
	return p.end()
}
