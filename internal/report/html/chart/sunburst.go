package chart

import (
	"fmt"
	"html/template"
	"math"
	"regexp"
	"unicode/utf8"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
)

const (
	// A sunburst has a hole of this radius, and so many rings around it, within a radius of 100.
	hole, rings = 18.0, 7
	// leastRadius keeps the letters of a shallow tree from being blown up.
	leastRadius = 75
	// thinnest, in turns, is about two pixels of the first ring.
	thinnest = 0.006
)

// bareName matches the last part of a function's name, with the number of a Go closure within it.
var bareName = regexp.MustCompile(`[^.#:/]+(\.func[\d.]+)?$`)

type sunburst struct {
	canvas
	tree     []result.Frame
	children [][]int
	estimate string
	// radius holds all that has been drawn.
	radius float64
}

// Sunburst draws a tree with callees around their callers, and a legend of its first ring. estimate goes before each time.
func Sunburst(tree []result.Frame, estimate string) template.HTML {
	if len(tree) == 0 || tree[0].SlowMS <= 0 {
		return ""
	}
	s := &sunburst{tree: tree, children: callees(tree), estimate: estimate, radius: leastRadius}
	s.add(`<text text-anchor="middle" dy="2">%s%s</text>`, estimate, phrase.MS(tree[0].SlowMS))
	start := 0.0
	for n, i := range s.children[0] {
		share := tree[i].SlowMS / tree[0].SlowMS
		s.group(Colour(min(n, Colours-1)), tree[i].Method.Name, func() { s.sector(i, 0, start, share) })
		start += share
	}
	var c canvas
	c.add(`<div class="sunburst"><svg role="img" aria-label="Sunburst of all time" viewBox="%.0f %.0[1]f %.0f %.0[2]f">%s</svg><ul>`, -s.radius, 2*s.radius, s.html())
	for n, i := range s.children[0][:min(len(s.children[0]), Colours-1)] {
		c.add(`<li class="key %s"><b>%.0f%%</b> <code>%s</code></li>`, Colour(n), 100*tree[i].SlowMS/tree[0].SlowMS, tree[i].Method.Name)
	}
	c.add(`</ul></div>`)
	return c.html()
}

// sector draws a frame and its callees. Angles are in turns. Methods that only pass their time on get no ring.
func (s *sunburst) sector(i, ring int, start, share float64) {
	if ring == rings || share < thinnest {
		return
	}
	for ring > 0 && len(s.children[i]) > 0 && s.tree[s.children[i][0]].SlowMS >= passedOn*s.tree[i].SlowMS {
		i = s.children[i][0]
	}
	f, width := s.tree[i], (100-hole)/rings
	// An arc that ends where it starts is not drawn.
	inner, outer, end := hole+float64(ring)*width, hole+float64(ring+1)*width, start+min(share, 0.9999)
	isLarge, opacity := int(math.Round(min(1, share))), 0.5-0.05*float64(ring)
	s.radius = max(s.radius, outer+1)
	if ring == 0 {
		opacity = 1
	}
	s.add(`<path fill-opacity="%.2f" d="M%sA%.2f %.2f 0 %d 1 %sL%sA%.2f %.2f 0 %d 0 %sZ"><title>%s: %s%s</title></path>`,
		opacity, polar(outer, start), outer, outer, isLarge, polar(outer, end), polar(inner, end), inner, inner, isLarge, polar(inner, start),
		f.Method.Name, s.estimate, phrase.MS(f.SlowMS))
	if ring > 0 {
		s.label(i, (inner+outer)/2, start, share)
	}
	whole := max(f.SlowMS, total(s.tree, s.children[i]))
	for _, child := range s.children[i] {
		part := share * s.tree[child].SlowMS / whole
		s.sector(child, ring+1, start, part)
		start += part
	}
}

// label writes a frame's name along its ring, the right way up. A long name loses its package and its type, and one
// that still does not fit is left to the sector's title: the end of a word would say nothing.
func (s *sunburst) label(i int, radius, start, share float64) {
	// A letter is about this wide.
	const letter = 3.1
	half := min(share, 0.45) / 2
	name, room := phrase.Method(s.tree[i].Method), int(4*math.Pi*half*radius/letter)-1
	if utf8.RuneCountInString(name) > room {
		name = bareName.FindString(name)
	}
	if name == "" || utf8.RuneCountInString(name) > room {
		return
	}
	middle, sweep := start+share/2, 1
	if middle > 0.25 && middle < 0.75 {
		half, sweep = -half, 0
	}
	s.add(`<path class="guide" id="ring-%d" d="M%sA%.2f %.2f 0 0 %d %s"/>`, i, polar(radius, middle-half), radius, radius, sweep, polar(radius, middle+half))
	s.add(`<text dy="1.7" text-anchor="middle"><textPath href="#ring-%d" startOffset="50%%">%s</textPath></text>`, i, name)
}

func polar(radius, turn float64) string {
	sin, cos := math.Sincos(2 * math.Pi * turn)
	return fmt.Sprintf("%.2f %.2f", radius*sin, -radius*cos)
}
