package report

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
)

// shownAlike is how many endpoints are named for one remedy. The JSON has them all.
const shownAlike = 5

// Check writes a line for each endpoint, then what to fix, and the budget.
func Check(w io.Writer, r *result.Check, style Style) error {
	p := &page{Style: style}
	working := 0
	rows := [][]string{{"", "STATUS", "TIME", "TRACE", "ENDPOINT"}}
	for _, e := range r.Endpoints {
		rows = append(rows, checkRow(e, r.Traced))
		if e.Verdict == result.Working || e.Verdict == result.Doubtful {
			working++
		}
	}
	p.line(bold, "%s at %s: %d of %s working", r.Campaign, r.Target, working, phrase.Count(len(r.Endpoints), "endpoint"))
	p.gap()
	p.table("lrrll", true, rows)
	p.checkFixes(r.Endpoints)
	p.checkOff(r)
	if len(r.Advice) > 0 {
		p.gap()
		p.line(bold, "The campaign")
	}
	for _, advice := range r.Advice {
		p.paragraph(plain, "  ", advice)
	}
	p.checkBudget(r.Budget)
	return p.writeTo(w)
}

func checkRow(e result.Checked, traced bool) []string {
	status, took, trace := "-", "-", "-"
	if e.Status != 0 {
		status = fmt.Sprint(e.Status)
	}
	if e.Tries > 0 {
		took = phrase.MS(e.MS)
	}
	if e.TimedOut {
		took = "over " + took
	}
	if e.Trace {
		trace = "yes"
	} else if traced && e.Tries > 0 {
		trace = "no"
	}
	return []string{e.Verdict, status, took, trace, e.Endpoint}
}

// alike groups items by a key, in the order in which the keys first appear.
func alike[T any](items []T, key func(T) string) (groups [][]T) {
	for _, item := range items {
		if i := slices.IndexFunc(groups, func(group []T) bool { return key(group[0]) == key(item) }); i >= 0 {
			groups[i] = append(groups[i], item)
		} else {
			groups = append(groups, []T{item})
		}
	}
	return groups
}

func (p *page) checkFixes(endpoints []result.Checked) {
	faulty := slices.DeleteFunc(slices.Clone(endpoints), func(e result.Checked) bool { return e.Verdict == result.Working })
	for i, group := range alike(faulty, func(e result.Checked) string { return e.Fix }) {
		p.gap()
		if i == 0 {
			p.line(bold, "To fix")
		}
		for _, e := range group[:min(len(group), shownAlike)] {
			style := red
			if e.Verdict != result.Broken {
				style = plain
			}
			p.paragraph(style, "  ", e.Endpoint+": "+e.Problem)
			if e.URL != "" {
				p.paragraph(faint, "    ", e.URL+" answered: "+cmp.Or(e.Excerpt, "(no text)"))
			}
		}
		if len(group) > shownAlike {
			p.line(plain, "  and %d more", len(group)-shownAlike)
		}
		p.paragraph(plain, "    ", group[0].Fix)
	}
}

func (p *page) checkOff(r *result.Check) {
	if len(r.Off) > 0 {
		p.gap()
		p.line(bold, "Not sent")
	}
	for _, group := range alike(r.Off, func(off result.Off) string { return off.Reason }) {
		var all []string
		for _, off := range group {
			all = append(all, off.Endpoint)
		}
		p.paragraph(plain, "  ", phrase.List(all)+": "+group[0].Reason)
	}
}

func (p *page) checkBudget(b result.Budget) {
	p.gap()
	p.line(bold, "Budget")
	requests := phrase.Count(b.Least.Requests, "request")
	if b.Ample.Requests > b.Least.Requests {
		requests = phrase.Sprintf("%d to %s", b.Least.Requests, phrase.Count(b.Ample.Requests, "request"))
	}
	took := roughly(b.Least.Seconds)
	if most := roughly(b.Ample.Seconds); most != took {
		took += " to " + most
	}
	p.paragraph(plain, "  ", fmt.Sprintf("Needs about %s, for %s with parameters. At the times above that takes %s, and slow inputs add to it.",
		requests, phrase.Count(b.Searched, "endpoint"), took))
	has := fmt.Sprintf("Has %s and %s", phrase.Count(b.Has.Requests, "request"), roughly(b.Has.Seconds))
	if b.Enough {
		p.paragraph(plain, "  ", has+".")
		return
	}
	// Twice the time, for the slow inputs.
	minutes := math.Ceil(max(2*b.Ample.Seconds, b.Has.Seconds) / 60)
	p.paragraph(red, "  ", fmt.Sprintf("%s, which is too little. Set `budget: {requests: %d, time: %.0fm}`, or search fewer endpoints with --only.",
		has, max(b.Ample.Requests, b.Has.Requests), minutes))
}

func roughly(seconds float64) string {
	switch {
	case seconds < 120:
		return fmt.Sprintf("%.0f s", seconds)
	case seconds < 2*3600:
		return fmt.Sprintf("%.0f min", seconds/60)
	}
	return fmt.Sprintf("%.1f h", seconds/3600)
}

// paragraph adds indented text, broken between words to fit the screen.
func (p *page) paragraph(style, indent, text string) {
	line := indent
	for word := range strings.FieldsSeq(Clean(text)) {
		if p.Width > 0 && line != indent && len([]rune(line+word)) > p.Width {
			p.whole(style, strings.TrimRight(line, " "))
			line = indent
		}
		line += word + " "
	}
	p.whole(style, strings.TrimRight(line, " "))
}
