package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
)

// Gate writes a gate's verdict.
func Gate(w io.Writer, g *result.Gate, style Style) error {
	p := &page{Style: style}
	p.whole(map[string]string{result.Pass: green, result.Regression: red, result.Inconclusive: bold}[g.Verdict], gateHeadline(g))
	p.line(faint, "%s", gateOrigin(g))
	for line := range strings.Lines(g.Reason) {
		p.whole(plain, strings.TrimSuffix(line, "\n"))
	}
	for _, c := range g.Cases {
		if c.Verdict != result.Pass {
			p.gap()
			p.line(bold, "%s: [%s] %s", capital(c.Verdict), c.Finding, caseTitle(c))
			p.whole(plain, "    "+c.Reason)
			p.line(faint, "    %s", caseFigures(c))
		}
	}
	p.passedCases(g)
	if len(g.Cases) > 0 && isAcceptable(g.Cases[0]) {
		accept := fmt.Sprintf("gaprof accept %s --run %s --why TEXT", g.Cases[0].Finding, g.Run)
		if g.File != "" {
			accept += " --baseline " + g.File
		}
		p.gap()
		p.whole(faint, "See the requests: gaprof report "+g.Run)
		p.whole(faint, "Let one pass:     "+accept)
	}
	p.warnings(g.Warnings)
	return p.writeTo(w)
}

func isAcceptable(c result.Case) bool {
	return c.Verdict != result.Pass && c.After > 0 && c.State != result.Fixed
}

// passedCases lists the findings and notes that passed or were pinned. The endpoints are too many, and the headline counts them.
func (p *page) passedCases(g *result.Gate) {
	align, rows := "llrrrll", [][]string{{"CASE", "STATE", "BEFORE", "AFTER", "LIMIT", "", ""}}
	if g.Pinned {
		align, rows = "llrll", [][]string{{"CASE", "STATE", "PINNED AT", "", ""}}
	}
	for _, c := range g.Cases {
		switch {
		case c.Verdict != result.Pass || c.Kind == result.WholeEndpoint:
		case !g.Pinned:
			rows = append(rows, []string{c.Finding, c.State, fineMS(c.Before), fineMS(c.After), fineMS(c.Limit), caseTitle(c), c.Reason})
		case c.State == result.Accepted:
			rows = append(rows, []string{c.Finding, c.State, fineMS(c.After), caseTitle(c), c.Reason})
		default:
			rows = append(rows, []string{c.Finding, c.State, fineMS(c.After), caseTitle(c), ""})
		}
	}
	if len(rows) > 1 {
		p.gap()
		p.table(align, true, rows)
	}
}

func gateHeadline(g *result.Gate) string {
	verdicts, findings, endpoints := map[string]int{}, 0, 0
	for _, c := range g.Cases {
		verdicts[c.Verdict]++
		switch {
		case c.Kind == result.WholeEndpoint:
			endpoints++
		case slices.Contains(result.FindingKinds, c.Kind):
			findings++
		}
	}
	cases := phrase.Count(findings, "finding") + " and " + phrase.Count(endpoints, "endpoint")
	if others := len(g.Cases) - findings - endpoints; others > 0 {
		cases += ", with " + phrase.Count(others, "other case")
	}
	switch {
	case g.Pinned:
		return fmt.Sprintf("%s: pinned %s", g.Campaign, cases)
	case len(g.Cases) == 0:
		return fmt.Sprintf("%s: %s", g.Campaign, g.Verdict)
	case verdicts[g.Verdict] == 0 || g.Verdict == result.Pass:
		return fmt.Sprintf("%s: %s, on %s", g.Campaign, g.Verdict, cases)
	}
	return fmt.Sprintf("%s: %s in %d of %s", g.Campaign, g.Verdict, verdicts[g.Verdict], phrase.Count(len(g.Cases), "case"))
}

func gateOrigin(g *result.Gate) string {
	if g.Baseline == "" {
		return "Started " + g.Started.Format("2006-01-02 15:04 UTC")
	}
	if g.Pinned {
		return fmt.Sprintf("Run %s, %s", g.Run, phrase.Count(g.Requests, "request"))
	}
	return fmt.Sprintf("Run %s against baseline %s, %s", g.Run, g.Baseline, phrase.Count(g.Requests, "request"))
}

func caseTitle(c result.Case) string {
	switch {
	case c.Kind == result.SomeInputs, c.Kind == result.Stalls, c.Kind == result.Errors:
		return c.Kind + " of " + c.Endpoint
	case c.Method == nil:
		return c.Endpoint
	}
	return phrase.Method(c.Method) + " in " + c.Endpoint
}

func caseFigures(c result.Case) string {
	text := fmt.Sprintf("before %s, after %s", fineMS(c.Before), fineMS(c.After))
	if c.Expected > 0 {
		text += fmt.Sprintf("; unchanged, it would take %s now", fineMS(c.Expected))
	}
	if c.Limit > 0 {
		text += "; the limit is " + fineMS(c.Limit)
	}
	return text
}

// fineMS is phrase.MS for times that may be far under one, or unknown.
func fineMS(value float64) string {
	switch {
	case value == 0:
		return "-"
	case value < 1:
		return fmt.Sprintf("%.2f ms", value)
	}
	return phrase.MS(value)
}

func capital(word string) string { return strings.ToUpper(word[:1]) + word[1:] }

// Acceptance says what was accepted. file is the baseline's, if it has one.
func Acceptance(w io.Writer, a result.Acceptance, file string, style Style) error {
	p := &page{Style: style}
	if a.Withdrawn {
		p.whole(plain, fmt.Sprintf("Withdrew the acceptance of %s of %s.", a.Finding, a.Campaign))
		p.line(faint, "The gate judges it by what was pinned.")
	} else {
		p.whole(plain, fmt.Sprintf("Accepted %s of %s: %s", a.Finding, a.Campaign, a.Why))
		p.line(faint, "The gate passes it until it gets worse than %s, as in %s.", fineMS(a.MS), cmp.Or(strings.TrimSuffix("run "+a.Run, "run "), "the baseline"))
	}
	if file != "" {
		p.line(faint, "Commit %s to keep that.", file)
	}
	if a.Note != "" {
		p.whole(bold, a.Note)
	}
	return p.writeTo(w)
}
