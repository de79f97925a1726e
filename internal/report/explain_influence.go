package report

import (
	"fmt"
	"strings"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
)

// shownCalls is how many methods from the end of a call path fit a line or two.
const shownCalls = 6

func (p *page) influence(e *result.Explanation) {
	in := e.Influence
	if in == nil {
		return
	}
	p.gap()
	measure := map[string]string{result.AppTime: "time in the app", result.Latency: "latency"}[in.Measure]
	p.line(bold, "Influence: %s in ms, from %s", measure, phrase.Count(in.Experiments, "experiment"))
	p.formula("  T = ", in.Model)
	p.modelError(in.Error)
	rows := [][]string{{"  parameter", "adds up to", "tried"}}
	for _, effect := range in.Parameters {
		adds := "none seen"
		if effect.MaxMS > 0 {
			adds = phrase.MS(effect.MaxMS)
		}
		rows = append(rows, []string{"  " + effect.Name, adds, effect.Values})
	}
	if len(rows) > 1 {
		p.table("lrl", true, rows)
	}
	for _, names := range in.Interactions {
		p.whole(plain, "  Interaction: "+strings.Join(names, " × "))
	}
	for _, limit := range in.Limits {
		p.whole(faint, "  "+limit)
	}
	p.hotspots(e.Hotspots)
}

// formula writes a model on one line if it fits, and else a term on each.
func (p *page) formula(lead string, m result.Model) {
	if text := lead + m.Formula; len([]rune(text)) <= max(p.Width, 80) {
		p.whole(plain, text)
		return
	}
	for _, t := range m.Terms {
		if t.MaxMS > 0 {
			p.whole(plain, lead+t.Text)
			lead = fmt.Sprintf("%*s", len(lead), "+ ")
		}
	}
}

func (p *page) modelError(e *result.ModelError) {
	if e == nil {
		p.whole(red, "  Its error is not known: too few fresh points were measured.")
		return
	}
	seen := 0
	for _, point := range e.Points {
		if point.Seen {
			seen++
		}
	}
	text := fmt.Sprintf("  Off by %.1f%% on average at %s", e.Percent, phrase.Count(len(e.Points), "fresh point"))
	if seen > 0 {
		text += fmt.Sprintf(", %d of them with values that the fit had seen", seen)
	}
	p.whole(plain, text+".")
	p.whole(faint, fmt.Sprintf("  Times below 1 ms count as 1 ms (else %.1f%%). Two sendings differ by %.1f%%.", e.PlainPercent, e.NoisePercent))
}

func (p *page) hotspots(all []result.Hotspot) {
	if len(all) < 2 {
		return
	}
	p.gap()
	p.line(bold, "Hotspots: the same by method")
	for _, h := range all {
		switch {
		case h.Method == nil:
			p.line(plain, "  the rest of the request")
		case h.Method.Line == 0:
			p.line(plain, "  %s", phrase.Method(h.Method))
		default:
			p.line(plain, "  %s  %s", phrase.Method(h.Method), Place(h.Method))
		}
		p.formula("    = ", h.Model)
	}
}

func (p *page) chain(e *result.Explanation) {
	if e.Chain == nil {
		return
	}
	p.gap()
	p.line(bold, "Chain: the calls that differ from the twin's")
	for _, path := range e.Chain.Paths {
		p.callPath(path)
	}
	for _, trail := range e.Chain.Trails {
		p.gap()
		p.line(plain, "  The way of %s", trail.Parameter)
		var rows [][]string
		for _, step := range trail.Steps {
			rows = append(rows, []string{"    " + Place(&traces.Method{File: step.File, Line: step.Line}), step.Role, step.Text})
		}
		p.table("lll", false, rows)
		if trail.Lost != "" {
			p.whole(faint, "    The trail is lost: "+trail.Lost+".")
		}
	}
}

func (p *page) callPath(path result.CallPath) {
	var names []string
	for i, m := range path.Methods {
		switch {
		case i == path.Fork:
			names = append(names, "["+phrase.Method(m)+"]")
		case i >= len(path.Methods)-shownCalls:
			names = append(names, phrase.Method(m))
		case len(names) == 0 || names[len(names)-1] != "…":
			names = append(names, "…")
		}
	}
	p.whole(plain, "  "+strings.Join(names, " → "))
	text := fmt.Sprintf("    %s against %s", phrase.MS(path.SlowMS), phrase.MS(path.FastMS))
	if path.SlowCalls > 0 {
		text += phrase.Sprintf(", %s against %d", phrase.Count(int(path.SlowCalls), "call"), path.FastCalls)
	}
	if path.Fork >= 0 {
		text += "; they part at the method in brackets"
	}
	p.whole(faint, text)
}
