// Package chart draws results as SVG. Places are percentages, so a chart fits any width while its
// text keeps its size. Colours come from the classes of the pages' style sheet.
package chart

import (
	"fmt"
	"html/template"
	"strings"
)

// Colours is how many series the style sheet can tell apart, as classes s0, s1 and so on.
const Colours = 8

// canvas collects markup.
type canvas struct{ strings.Builder }

// add writes markup. Every string among the arguments is escaped.
func (c *canvas) add(format string, args ...any) {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = template.HTMLEscapeString(text)
		}
	}
	fmt.Fprintf(c, format, args...)
}

func (c *canvas) html() template.HTML { return template.HTML(c.String()) }

func (c *canvas) line(class string, x1, y1, x2, y2 float64) {
	c.add(`<line class="%s" x1="%.2f%%" y1="%.2f%%" x2="%.2f%%" y2="%.2f%%"/>`, class, x1, y1, x2, y2)
}

func (c *canvas) rect(class string, x, y, width, height float64) {
	c.add(`<rect class="%s" x="%.2f%%" y="%.2f%%" width="%.2f%%" height="%.2f%%" rx="1.5"/>`, class, x, y, width, height)
}

func (c *canvas) dot(x, y float64, title string) {
	c.add(`<circle class="dot" cx="%.2f%%" cy="%.2f%%" r="4"><title>%s</title></circle>`, x, y, title)
}

// group gives what draw adds one colour and one tooltip.
func (c *canvas) group(class, title string, draw func()) {
	c.add(`<g class="%s"><title>%s</title>`, class, title)
	draw()
	c.add(`</g>`)
}

// ticks marks a horizontal scale.
func (c *canvas) ticks(s scale, y float64) {
	for _, tick := range s.ticks {
		c.add(`<text class="tick" x="%.2f%%" y="%.0f%%" dy="18" text-anchor="middle">%s</text>`, s.at(tick), y, s.label(tick))
	}
}

type point struct{ x, y float64 }

// plot is a canvas with two axes.
type plot struct {
	canvas
	x, y scale
}

// newPlot draws the axes. The title is for those who cannot see the chart.
func newPlot(title, across string, x, y scale) *plot {
	p := &plot{x: x, y: y}
	p.add(`<div class="plot"><svg role="img" aria-label="%s">`, title)
	for _, tick := range y.ticks {
		p.line("grid", 0, p.top(tick), 100, p.top(tick))
		p.add(`<text class="tick" x="-10" y="%.2f%%" dy="4" text-anchor="end">%s</text>`, p.top(tick), y.label(tick))
	}
	p.ticks(x, 100)
	p.add(`<text class="tick" x="50%%" y="100%%" dy="37" text-anchor="middle">%s</text>`, across)
	return p
}

// top returns a value's distance from the top.
func (p *plot) top(y float64) float64 { return 100 - p.y.at(y) }

// path joins points. It takes no percentages, so it lies in a square that is stretched over the plot.
func (p *plot) path(class string, points []point) {
	p.add(`<svg viewBox="0 0 100 100" preserveAspectRatio="none"><polyline class="%s" points="`, class)
	for _, at := range points {
		p.add("%.2f,%.2f ", p.x.at(at.x), p.top(at.y))
	}
	p.add(`"/></svg>`)
}

func (p *plot) end() template.HTML {
	p.add(`</svg></div>`)
	return p.html()
}

// Colour is the class of the nth series.
func Colour(n int) string { return fmt.Sprintf("s%d", n%Colours) }

// Bar draws a part of a whole, beside a figure that says the same.
func Bar(class string, part, whole float64) template.HTML {
	var c canvas
	c.add(`<svg class="bar %s" aria-hidden="true">`, class)
	// The least that is not nothing stays visible.
	if part > 0 && whole > 0 {
		c.rect("fill", 0, 0, min(100, max(1, 100*part/whole)), 100)
	}
	c.add(`</svg>`)
	return c.html()
}
