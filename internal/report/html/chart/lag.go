package chart

import (
	"fmt"
	"html/template"
	"math"
	"slices"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
)

// Histogram draws the buckets of a distribution, in room for so many. Heights are square roots, so that a thin tail shows.
func Histogram(class string, d result.Distribution, buckets int) template.HTML {
	var c canvas
	c.add(`<svg class="histogram %s" aria-hidden="true">`, class)
	most, width := slices.Max(append([]int{1}, d.Buckets...)), 100/float64(buckets)
	for i, n := range d.Buckets {
		if n > 0 {
			height := max(8, 100*math.Sqrt(float64(n)/float64(most)))
			c.rect("fill", float64(i)*width, 100-height, 0.85*width, height)
		}
	}
	c.add(`</svg>`)
	return c.html()
}

// Landmarks draws how often each is reached against how long it then takes by itself. The first ones carry their numbers.
func Landmarks(lag *result.Lag) template.HTML {
	const bad = 0.95
	low, high, most := math.MaxFloat32, 0.0, 0.0
	for _, l := range lag.Landmarks {
		ms := l.Exclusive.Quantile(bad)
		low, high, most = min(low, ms), max(high, ms), max(most, float64(l.Exclusive.N))
	}
	often := decades(1, most)
	often.label = number
	p := newPlot("How often against how bad", "requests that reached it", often, decades(low, high))
	for i, l := range slices.Backward(lag.Landmarks) {
		ms := l.Exclusive.Quantile(bad)
		x, y, title := p.x.at(float64(l.Exclusive.N)), p.top(ms), fmt.Sprintf("%s: %s in %s", l.Name, phrase.MS(ms), phrase.Count(l.Exclusive.N, "request"))
		p.group(map[bool]string{true: "slow", false: "s7"}[i < Colours], title, func() {
			p.dot(x, y, title)
			if i < Colours {
				p.add(`<text class="tick" x="%.2f%%" y="%.2f%%" dx="7" dy="4">%d</text>`, x, y, i+1)
			}
		})
	}
	return p.end()
}
