package chart

import (
	"fmt"
	"html/template"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
)

const (
	// frameHeight is in pixels, with the gap below it.
	frameHeight = 23
	// narrowest, in percent, is about a pixel.
	narrowest = 0.1
	// longChain methods in a row that only pass their time on are drawn as one.
	longChain = 5
)

// Flame is a call tree to draw.
type Flame struct {
	Tree []result.Frame
	// HasTwin colours the frames by the time that the twin does not spend, and not by all of it.
	HasTwin bool
	// Blamed, if not nil, is outlined.
	Blamed *traces.Method
	// Estimate goes before each time: "~" for sampled ones.
	Estimate string
}

type flameCanvas struct {
	Flame
	canvas
	children [][]int
	extra    []float64
	depth    int
}

// SVG draws the root at the top, and each frame as wide as its time in the slow request.
func (f Flame) SVG() template.HTML {
	if len(f.Tree) == 0 || f.Tree[0].SlowMS <= 0 {
		return ""
	}
	c := &flameCanvas{Flame: f, children: callees(f.Tree), extra: Extra(f.Tree)}
	c.frame(0, 0, 0, 100)
	var whole canvas
	whole.add(`<svg class="flame" role="group" aria-label="Flame graph" height="%d">%s</svg>`, (c.depth+1)*frameHeight, c.html())
	return whole.html()
}

func (c *flameCanvas) frame(i, depth int, x, width float64) {
	c.depth = max(c.depth, depth)
	f, chain := c.Tree[i], c.chain(i)
	name, title := phrase.Method(f.Method), c.title(f)
	if len(chain) >= longChain {
		name, title = fmt.Sprintf("%s › %d more › %s", name, len(chain)-2, phrase.Method(c.Tree[chain[len(chain)-1]].Method)), ""
		for _, link := range chain {
			title, i = title+c.title(c.Tree[link])+"\n", link
		}
	}
	c.add(`<svg class="frame %s" tabindex="0" role="button" x="%.3f%%" y="%d" width="%.3f%%" height="%d"><title>%s</title><rect width="100%%" height="100%%" rx="3"/>`,
		c.class(i), x, depth*frameHeight, width, frameHeight-1, title)
	if c.HasTwin && f.FastMS > 0 {
		c.rect("twin", 0, 86, min(100, 100*f.FastMS/f.SlowMS), 14)
	}
	c.add(`<text x="6" y="15">%s <tspan dx="4">%s%s</tspan></text></svg>`, name, c.Estimate, phrase.MS(f.SlowMS))
	whole := max(f.SlowMS, total(c.Tree, c.children[i]))
	for _, child := range c.children[i] {
		if share := width * c.Tree[child].SlowMS / whole; share >= narrowest {
			c.frame(child, depth+1, x, share)
			x += share
		}
	}
}

// chain returns the frames from i down that pass nearly all of i's time on. The blamed method and its caller are never among them.
func (c *flameCanvas) chain(i int) (chain []int) {
	least := passedOn * c.Tree[i].SlowMS
	for len(c.children[i]) > 0 && !c.isBlamed(i) {
		next := c.children[i][0]
		if c.Tree[next].SlowMS < least || c.isBlamed(next) {
			break
		}
		chain, i = append(chain, i), next
	}
	return chain
}

func (c *flameCanvas) isBlamed(i int) bool {
	return c.Blamed != nil && c.Tree[i].Method.Name == c.Blamed.Name
}

func (c *flameCanvas) class(i int) (class string) {
	f, all := c.Tree[i], c.Tree[0].SlowMS-c.Tree[0].FastMS
	switch {
	case all > 0 && c.extra[i] >= all/4:
		class = "hot"
	case all > 0 && c.extra[i] >= all/20:
		class = "warm"
	case c.HasTwin && f.SlowMS >= 2*f.FastMS && f.SlowMS-f.FastMS >= all/50:
		class = "mild"
	}
	if f.Library {
		class += " library"
	}
	if c.isBlamed(i) {
		class += " blamed"
	}
	return class
}

func (c *flameCanvas) title(f result.Frame) string {
	cost := func(ms float64, calls int64) string {
		if calls == 0 {
			return c.Estimate + phrase.MS(ms)
		}
		return c.Estimate + phrase.MS(ms) + " in " + phrase.Count(int(calls), "call")
	}
	title := f.Method.Name + ": " + cost(f.SlowMS, f.SlowCalls)
	if c.HasTwin {
		title += "; twin " + cost(f.FastMS, f.FastCalls)
	}
	return title
}
