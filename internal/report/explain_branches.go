package report

import (
	"strconv"
	"strings"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
)

func (p *page) predicates(e *result.Explanation) {
	if e.Predicates == nil {
		return
	}
	p.gap()
	p.line(bold, "Branches that predict slowness")
	if len(e.Predicates) == 0 {
		p.line(plain, "  None: no branch in the method, its callers or its callees tells slow runs from fast ones.")
	}
	for _, found := range e.Predicates {
		for _, b := range found.After {
			p.whole(plain, "  "+spot(b.Spot)+"  is "+b.Outcome+", and then")
		}
		p.whole(plain, "  "+spot(found.Spot)+"  is "+found.Outcome)
		p.line(faint, "    in %d of %d slow runs and %d of %d fast ones; importance %.2f, increase %.2f",
			found.True.Slow, found.Runs.Slow, found.True.Fast, found.Runs.Fast, found.Importance, found.Increase)
	}
}

func (p *page) loops(e *result.Explanation) {
	if e.Loops == nil {
		return
	}
	p.gap()
	p.line(bold, "Loops of slow runs")
	if len(e.Loops) == 0 {
		p.line(plain, "  None: no loop in the traced code holds a tenth of the time and differs from the twin's.")
	}
	for _, loop := range e.Loops {
		p.whole(plain, "  "+spot(loop.Spot))
		p.line(faint, "    %s in %s, %s in the twin; score %.2f",
			phrase.Count(int(loop.SlowIterations), "iteration"), phrase.Count(int(loop.Starts), "run"), phrase.Number(loop.FastIterations), loop.Score)
		if loop.Growth != nil {
			p.whole(faint, "    "+iterations(loop.Growth))
		}
		for _, waste := range loop.Wastes {
			kind := waste.Kind
			if waste.Spot != loop.Spot {
				kind += " at " + spot(waste.Spot)
			}
			p.whole(red, "    "+kind+": "+waste.Text)
			p.whole(plain, "    Usual fix: "+waste.Fix)
		}
	}
}

func iterations(g *result.Iterations) string {
	var points []string
	for _, at := range g.Points {
		points = append(points, phrase.Sprintf("%d at %s", at.Iterations, strconv.FormatFloat(at.Size, 'f', -1, 64)))
	}
	law := g.Law + " in "
	if g.Law == "" {
		law = "growing with "
	}
	return law + g.Parameter + ": " + strings.Join(points, ", ")
}

func spot(s result.Spot) string {
	return Place(&traces.Method{File: s.File, Line: s.Line}) + "  " + s.Source
}
