package report

import (
	"fmt"
	"strings"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
)

// What fits one screen.
const (
	shownSlowest = 5
	shownAlso    = 3
)

// Took writes a side's time. A time-out took at least its limit.
func Took(side result.Side) string {
	if side.TimedOut {
		return "over " + phrase.MS(side.MedianMS)
	}
	return phrase.MS(side.MedianMS)
}

// Worse returns a finding's worst request, or nil if that is its smallest one again.
func Worse(f result.Finding) *result.Side {
	if f.Worst == nil || f.Worst.MedianMS <= f.Slow.MedianMS || sequence(f.Worst.Requests) == sequence(f.Slow.Requests) {
		return nil
	}
	return f.Worst
}

var unnamedReasons = map[string]string{
	"not-sampled":    "the time lies outside the statements, and no sampler watched the request",
	"not-in-samples": "the sampler saw little of the extra time, which may be spent in another process",
	"outside-app":    "libraries or the runtime spend the time, with no function of the app above them; `traces.app` says which code is the app's",
}

// Unnamed says why a finding names no method, although something was seen inside the app. It is empty otherwise.
func Unnamed(f result.Finding) string { return unnamedReasons[f.Unnamed] }

// damage writes a finding's worst request and its other ones.
func (p *page) damage(f result.Finding, all bool) {
	if worst := Worse(f); worst != nil {
		p.wrapped(red, fmt.Sprintf("    worst: %s takes %s", phrase.Clip(sequence(worst.Requests), longestRequest), Took(*worst)))
	}
	for i, side := range f.Also {
		if i == shownAlso && !all {
			p.line(faint, "    and %s with the same cause", phrase.Count(len(f.Also)-i, "more request"))
			break
		}
		p.line(plain, "    also: %s for %s", Took(side), sequence(side.Requests))
	}
	if why := Unnamed(f); why != "" {
		p.wrapped(faint, "    no method: "+why)
	}
}

func (p *page) slowest(requests []result.Slowest, all bool) {
	if len(requests) == 0 {
		return
	}
	title, shown := "Slowest requests, each sent again", requests
	if len(requests) > shownSlowest && !all {
		title, shown = fmt.Sprintf("%s (%d of %d)", title, shownSlowest, len(requests)), requests[:shownSlowest]
	}
	p.gap()
	p.line(bold, "%s", title)
	width := 0
	for _, s := range shown {
		width = max(width, len(Took(s.Side)))
	}
	for _, s := range shown {
		p.line(plain, "    [%s] %*s  %s", s.ID, width, Took(s.Side), sequence(s.Requests))
		if all {
			p.evidence(s.SQL, s.Curl)
		}
	}
}

// evidence writes the statements and the curl line of a request that is no finding.
func (p *page) evidence(statements []result.Statement, curl string) {
	for _, s := range statements {
		p.statement(s, nil, true)
	}
	if curl != "" {
		p.whole(faint, "    "+curl)
	}
}

func (m *markdown) damage(f result.Finding) {
	if worst := Worse(f); worst != nil {
		m.block("At worst %s, for %s.", Took(*worst), code(sequence(worst.Requests)))
	}
	var also []string
	for _, side := range f.Also[:min(len(f.Also), shownAlso)] {
		also = append(also, code(sequence(side.Requests))+" ("+Took(side)+")")
	}
	if also != nil {
		m.block("The same cause slows %s, such as %s.", phrase.Count(len(f.Also), "other request"), strings.Join(also, ", "))
	}
	if why := Unnamed(f); why != "" {
		m.block("No method is named: %s.", prose(why))
	}
}

func (m *markdown) slowest(requests []result.Slowest) {
	var rows [][]string
	for _, s := range requests {
		rows = append(rows, []string{code(s.ID), code(sequence(s.Requests)), Took(s.Side)})
	}
	if rows != nil {
		m.block("### Slowest requests, each sent again")
		m.table([]string{"Id", "Request", "Time"}, rows)
	}
}

// slowestText is the list for a report that has no place for it but text.
func slowestText(run *result.Run) string {
	p := &page{}
	p.slowest(run.Slowest, true)
	return strings.TrimSpace(p.String())
}
