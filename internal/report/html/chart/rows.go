package chart

import (
	"fmt"
	"html/template"
	"math"
	"slices"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
)

// rows is a chart of labelled strips on one horizontal scale. The labels are HTML, so they wrap.
type rows struct {
	canvas
	x scale
}

func newRows(class string, x scale) *rows {
	r := &rows{x: x}
	r.add(`<div class="rows %s">`, class)
	return r
}

func (r *rows) row(label, title string, draw func()) {
	r.add(`<span>%s</span><svg role="img" aria-label="%s">`, label, title)
	for _, tick := range r.x.ticks {
		r.line("grid", r.x.at(tick), 0, r.x.at(tick), 100)
	}
	draw()
	r.add(`</svg>`)
}

// box draws a box plot around the height y.
func (r *rows) box(class string, b result.Box, y float64) {
	if b.N == 0 {
		return
	}
	r.group(class, class+": "+describe(b), func() {
		r.line("whisker", r.x.at(b.Min), y, r.x.at(b.Max), y)
		r.rect("box", r.x.at(b.Q1), y-15, r.x.at(b.Q3)-r.x.at(b.Q1), 30)
		r.line("median", r.x.at(b.Median), y-15, r.x.at(b.Median), y+15)
	})
}

// dots draws values at six heights in turn, so that equal ones do not hide each other.
func (r *rows) dots(label, class string, values []float64, format func(float64) string) {
	r.row(label, fmt.Sprint(label, ": ", values), func() {
		r.group(class, label, func() {
			for i, value := range values {
				r.dot(r.x.at(value), float64(20+12*(i%6)), format(value))
			}
		})
	})
}

func (r *rows) end() template.HTML {
	r.add(`<span class="axis"></span><svg class="axis" aria-hidden="true">`)
	r.ticks(r.x, 0)
	r.add(`</svg></div>`)
	return r.html()
}

func describe(b result.Box) string {
	if b.N == 0 {
		return "no requests"
	}
	return fmt.Sprintf("%s, median %s, from %s to %s", phrase.Count(b.N, "request"), phrase.MS(b.Median), phrase.MS(b.Min), phrase.MS(b.Max))
}

// Clusters draws the slow and the fast requests of each endpoint.
func Clusters(splits []result.Split) template.HTML {
	low, high := math.MaxFloat32, 0.0
	for _, s := range splits {
		for _, b := range []result.Box{s.Slow, s.Fast} {
			if b.N > 0 {
				low, high = min(low, b.Min), max(high, b.Max)
			}
		}
	}
	r := newRows("long", decades(low, high))
	for _, s := range splits {
		r.row(s.Endpoint, "slow: "+describe(s.Slow)+"; fast: "+describe(s.Fast), func() {
			r.box("slow", s.Slow, 32)
			r.box("fast", s.Fast, 68)
		})
	}
	return r.end()
}

// Samples draws the measurements that proved a finding.
func Samples(f result.Finding) template.HTML {
	r := newRows("tall", linear(0, slices.Max(slices.Concat(f.Slow.SamplesMS, f.Fast.SamplesMS, []float64{0})), leastMS, duration))
	r.dots("slow", "slow", f.Slow.SamplesMS, phrase.MS)
	r.dots("twin", "fast", f.Fast.SamplesMS, phrase.MS)
	return r.end()
}
