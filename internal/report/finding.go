package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/sent"
)

const (
	// longestCurl, in screen widths, is still printed.
	longestCurl = 4
	// longestRequest, in characters, is shown of a request in a sentence. Its curl line has all of it.
	longestRequest = 200
)

// Name is a finding's method or, in a black box, its endpoint.
func Name(f result.Finding) string {
	if f.Method == nil {
		return f.Endpoint
	}
	return phrase.Method(f.Method)
}

// Title names a finding in a few words, with its place.
func Title(f result.Finding) string {
	return strings.TrimSpace(Name(f) + "  " + FindingPlace(f))
}

// FindingPlace is the file and line at which a fix starts, or else those of the method. A black box has none.
func FindingPlace(f result.Finding) string {
	switch {
	case f.Code != nil:
		return SpotPlace(f.Code.Spot)
	case f.Method != nil:
		return Place(f.Method)
	}
	return ""
}

// SpotPlace is Place for a spot in the source.
func SpotPlace(s result.Spot) string { return SitePlace(&result.Site{File: s.File, Line: s.Line}) }

// CodeRole says in a sentence why a finding's line is the one to look at. The finding must have one.
func CodeRole(f result.Finding) string {
	switch code := f.Code; {
	case code.Loop != nil && f.HasTwin():
		return fmt.Sprintf("This loop makes %s, against %s in the twin.", phrase.Count(int(code.Loop.Iterations), "iteration"), phrase.Number(code.Loop.TwinIterations))
	case code.Role == result.CodeStatement && len(f.SQL) > 0:
		return statementRole(f)
	case code.Role == result.CodeFunction:
		return "The time goes to this function. No single line of it was seen to hold that."
	case Hotspot(f) != nil && Library(f.Hotspot) != "":
		return fmt.Sprintf("This call leads to %s in %s, which spends the time.", phrase.Method(f.Hotspot), Library(f.Hotspot))
	}
	return "More of the time goes to this call than to any other line."
}

func statementRole(f result.Finding) string {
	s, times := f.SQL[0], "once"
	if n := s.Calls + s.Cached; n != 1 {
		times = phrase.Number(n) + " times"
	}
	role := fmt.Sprintf("This line runs the statement %s, and waits %s for it.", times, phrase.MS(s.MS))
	if f.HasTwin() && f.Slow.Statements > f.Fast.Statements {
		role += phrase.Sprintf(" The request runs %d in all, and its twin %d.", f.Slow.Statements, f.Fast.Statements)
	}
	if isTemplate(f.Code) {
		role += " Rails may count a template's lines one short, so read the next one too."
	}
	return role
}

func isTemplate(code *result.Code) bool { return strings.HasSuffix(code.File, ".erb") }

// MinorPart warns that a finding's method or statements hold only some of its request's time, and is empty if they hold most.
func MinorPart(f result.Finding) string {
	switch ms := f.MinorPartMS(); {
	case ms == 0:
		return ""
	case f.Slow.MethodMS == 0:
		return fmt.Sprintf("Its statements wait %s of the %s. The rest is the app's own work, of which a fix may remove only some.", phrase.MS(ms), Took(f.Slow))
	default:
		return fmt.Sprintf("This method adds %s of the %s. The rest has other causes.", phrase.MS(ms), Took(f.Slow))
	}
}

// NoAdvice stands where the evidence supports no remedy.
func NoAdvice(f result.Finding) string {
	return fmt.Sprintf("The evidence points to no one fix. `gaprof explain %s` looks deeper.", f.ID)
}

// Resolved says that a finding has been accepted or fixed, and is empty otherwise.
func Resolved(f result.Finding) string {
	switch r := f.Resolution; {
	case r == nil:
		return ""
	case r.IsFixed() && r.MS > 0:
		return fmt.Sprintf("Fixed: it now takes %s, and took %s.", phrase.MS(r.MS), Took(f.WorstSide()))
	case r.IsFixed():
		return fmt.Sprintf("Fixed: it took %s.", Took(f.WorstSide()))
	case r.Why != "":
		return "Accepted: " + r.Why
	}
	return "Accepted."
}

// Cost is the time that a finding leads with: its worst, or its new one if it is fixed.
func Cost(f result.Finding) string {
	switch r := f.Resolution; {
	case r.IsFixed() && r.MS > 0:
		return "fixed, now " + phrase.MS(r.MS)
	case r != nil:
		return r.State + ", " + Took(f.WorstSide())
	}
	return Took(f.WorstSide())
}

// finding answers what it costs, for which input, at which line, what to do, and how to send it. Evidence follows with all.
func (p *page) finding(f result.Finding, all bool) {
	title := Title(f)
	if f.Code != nil {
		title = Name(f)
	}
	p.wrapped(bold, fmt.Sprintf("%2d. [%s] %s: %s  %s", f.Rank, f.ID, Cost(f), title, Kind(f)))
	if resolved := Resolved(f); resolved != "" {
		p.wrapped(green, "    "+resolved)
	}
	if f.Resolution.IsFixed() && !all {
		return
	}
	p.answers(f, all)
	if all {
		p.detail(f)
	}
	p.reproduction(f)
}

// answers is a finding without its heading and its commands.
func (p *page) answers(f result.Finding, all bool) {
	input := fmt.Sprintf("    input: %s takes %s", phrase.Clip(cmp.Or(SlowText(f), sequence(f.Slow.Requests)), longestRequest), Took(f.Slow))
	if f.HasTwin() {
		input += fmt.Sprintf("; %s %s", phrase.MS(f.Fast.MedianMS), f.Difference)
	}
	p.wrapped(plain, input)
	if part := MinorPart(f); part != "" {
		p.wrapped(faint, "      "+part)
	}
	if remarks := TextRemarks(f); remarks != "" {
		p.wrapped(plain, "      "+remarks)
	}
	p.damage(f, all)
	p.code(f, all)
	p.cause(f, all)
	if f.Advice == "" && f.Rank > 0 {
		p.wrapped(faint, "    advice: "+NoAdvice(f))
	}
}

// code writes a finding's line, and with all the lines around it.
func (p *page) code(f result.Finding, all bool) {
	if f.Code == nil {
		return
	}
	p.line(plain, "%s", strings.TrimRight("    line: "+SpotPlace(f.Code.Spot)+"  "+f.Code.Source, " "))
	for _, line := range f.Code.Excerpt {
		if all || (isTemplate(f.Code) && line.Line == f.Code.Line+1) {
			mark := map[bool]string{true: ">", false: " "}[line.Line == f.Code.Line]
			p.line(faint, "%s", strings.TrimRight(fmt.Sprintf("    %s %5d  %s", mark, line.Line, line.Text), " "))
		}
	}
	p.wrapped(faint, "      "+CodeRole(f))
}

// reproduction writes the curl lines with nothing beside them, so that a whole line can be copied.
func (p *page) reproduction(f result.Finding) {
	isLong := p.Width > 0 && max(len(f.Curl), len(f.Fast.Curl)) > longestCurl*p.Width
	switch {
	case isLong:
		p.wrapped(faint, fmt.Sprintf("    send: `gaprof replay %s --curl` prints its long curl line, and with `--twin` the twin's", f.ID))
	case f.Curl != "" && f.Fast.Curl != "":
		p.line(faint, "    send it, and then its twin:")
		p.whole(faint, "      "+f.Curl)
		p.whole(faint, "      "+f.Fast.Curl)
	case f.Curl != "":
		p.line(faint, "    send it:")
		p.whole(faint, "      "+f.Curl)
	}
}

func (p *page) detail(f result.Finding) {
	var names []string
	for _, m := range f.Path {
		names = append(names, phrase.Method(m))
	}
	if names != nil {
		p.line(plain, "    path: %s", strings.Join(names, " > "))
	}
	proof := fmt.Sprintf("p = %.2g", f.P)
	if f.Counted {
		proof = "proved by their counts"
	}
	p.line(plain, "    parameters: %s; %d and %d samples, %s", strings.Join(f.Parameters, ", "), f.Slow.N, f.Fast.N, proof)
}

// sequence writes the last request, decoded, and counts those before it.
func sequence(requests []result.Request) string {
	if len(requests) == 0 {
		return ""
	}
	last := requests[len(requests)-1]
	text := strings.TrimSpace(last.Method + " " + sent.Unescape(last.URL) + " " + phrase.Clip(last.Body, 60))
	if n := len(requests) - 1; n == 1 {
		text += fmt.Sprintf(" after %s %s", requests[0].Method, sent.Unescape(requests[0].URL))
	} else if n > 1 {
		text += fmt.Sprintf(" after %d requests", n)
	}
	return text
}
