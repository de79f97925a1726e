package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
)

// What fits one screen. The JSON has everything, and so has the text with all set.
const (
	shownFindings = 10
	shownRanks    = 5
	shownNotes    = 4
	// longestCurl, in screen widths, is still printed.
	longestCurl = 4
)

// Run writes a run as text.
func Run(w io.Writer, run *result.Run, style Style, all bool) error {
	p := &page{Style: style}
	if all {
		p.Width = 0
	}
	limit := func(n, usual int) int {
		if all {
			return n
		}
		return min(n, usual)
	}
	p.headline(run)
	shown := limit(len(run.Findings), shownFindings)
	for _, f := range run.Findings[:shown] {
		p.finding(f, all)
	}
	if shown < len(run.Findings) {
		p.line(faint, "    and %d more: gaprof report %s --all", len(run.Findings)-shown, run.ID)
	}
	if run.Login != "" && shown > 0 {
		p.whole(faint, "Log in for the curl lines: "+run.Login)
	}
	if shown == 0 || all {
		if shown > 0 {
			p.gap()
		}
		p.coverage(run)
	}
	if run.Profile != nil && (shown == 0 || all) {
		p.profile(run.Profile)
	}
	p.ranking(run, limit(len(run.Ranking), shownRanks))
	p.notes("Unconfirmed, for lack of budget", run.Unconfirmed, all)
	p.notes("Slow, but no finding", run.Notes, all)
	p.slowest(run.Slowest, all)
	if shown > 0 && !all {
		for _, gap := range coverageGaps(run) {
			p.line(plain, "%s", strings.ToUpper(gap[:1])+gap[1:])
		}
	}
	if caveat := run.Source.Caveat(); caveat != "" {
		p.whole(faint, caveat)
	}
	p.warnings(run.Warnings)
	return p.writeTo(w)
}

func (p *page) warnings(warnings []string) {
	for _, warning := range warnings {
		p.whole(plain, "Warning: "+warning)
	}
}

func (p *page) headline(run *result.Run) {
	what := phrase.Count(len(run.Findings), "finding")
	if claim := AllClear(run); claim != "" {
		what = claim + ","
	}
	p.line(bold, "%s: %s in %s and %.0f s (run %s, seed %d)", run.Campaign, what, phrase.Count(run.Requests.Sent, "request"), run.Seconds, run.ID, run.Seed)
	switch run.Status {
	case result.Interrupted:
		p.line(red, "Interrupted. Go on with: gaprof run --resume %s", run.ID)
	case result.Running:
		p.line(red, "Still running, or killed. If killed, go on with: gaprof run --resume %s", run.ID)
	case result.Inconclusive:
		for line := range strings.Lines("Inconclusive: " + run.Reason) {
			p.whole(red, strings.TrimSuffix(line, "\n"))
		}
	}
	p.gap()
}

// Title names a finding in a few words.
func Title(f result.Finding) string {
	if f.Method == nil {
		return f.Endpoint
	}
	return strings.TrimSpace(phrase.Method(f.Method) + "  " + Place(f.Method))
}

func (p *page) finding(f result.Finding, all bool) {
	p.line(bold, "%2d. [%s] %s  %s", f.Rank, f.ID, Title(f), Kind(f))
	slow := phrase.MS(f.Slow.MedianMS)
	if f.Kind == result.Timeout {
		slow = "over " + slow
	}
	twin := fmt.Sprintf("; %s %s", phrase.MS(f.Fast.MedianMS), f.Difference)
	room := 120
	if p.Width > 0 {
		room = max(20, p.Width-len(slow)-len(twin)-9)
	}
	p.line(plain, "    %s for %s%s", slow, phrase.Clip(sequence(f.Slow.Requests), room), twin)
	p.damage(f, all)
	p.cause(f, all)
	if all {
		p.detail(f)
	}
	if p.Width > 0 && len(f.Curl) > longestCurl*p.Width {
		p.line(faint, "    gaprof replay %s --curl   # prints its long curl line", f.ID)
	} else {
		p.whole(faint, "    "+f.Curl)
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

// Kind is a finding's kind, with its growth.
func Kind(f result.Finding) string {
	g := f.Growth
	switch {
	case g == nil:
		return f.Kind
	case g.Law == result.Cliff && f.Kind == result.Cliff:
		return fmt.Sprintf("cliff at %s=%s", g.Parameter, g.Threshold)
	case g.Law == result.Cliff:
		return fmt.Sprintf("%s, from %s = %s", f.Kind, g.Parameter, g.Threshold)
	case g.Law == "exponential":
		return fmt.Sprintf("%s, exponential in %s", f.Kind, g.Parameter)
	case len(g.Interval) < 2:
		return fmt.Sprintf("%s, %s in %s (by its calls and loops)", f.Kind, g.Law, g.Parameter)
	}
	// An interval that rounds to nothing would claim more than a few sizes can show.
	law := fmt.Sprintf("%s in %s (exponent %.1f ± %.2f)", g.Law, g.Parameter, g.Exponent, max(0.01, g.Interval[1]-g.Exponent))
	if g.Law == f.Kind {
		return law
	}
	return f.Kind + ", " + law
}

// sequence writes the last request, and counts those before it.
func sequence(requests []result.Request) string {
	last := requests[len(requests)-1]
	text := strings.TrimSpace(last.Method + " " + last.URL + " " + phrase.Clip(last.Body, 60))
	if n := len(requests) - 1; n == 1 {
		text += fmt.Sprintf(" after %s %s", requests[0].Method, requests[0].URL)
	} else if n > 1 {
		text += fmt.Sprintf(" after %d requests", n)
	}
	return text
}

func (p *page) ranking(run *result.Run, shown int) {
	if shown == 0 {
		return
	}
	p.gap()
	about := ""
	if run.Source.HasEstimates() {
		about = "~"
	}
	p.line(bold, "Ranking, by the milliseconds that inputs add (%d of %d)", shown, len(run.Ranking))
	var rows [][]string
	for _, r := range run.Ranking[:shown] {
		rows = append(rows, []string{fmt.Sprintf("%2d.", r.Rank), fmt.Sprintf("%s%.1f", about, r.Score), phrase.Method(r.Method), Place(r.Method)})
	}
	p.table("rrll", false, rows)
}

// profile lists the app's methods by the time that they and the libraries under them take.
func (p *page) profile(slowest *result.Profile) {
	p.gap()
	p.line(bold, "Slowest request: %s for %s", phrase.MS(slowest.MS), sequence(slowest.Requests))
	var rows [][]string
	for _, m := range slowest.Methods[:min(len(slowest.Methods), shownRanks)] {
		rows = append(rows, []string{"    ~" + phrase.MS(m.Score), phrase.Method(m.Method), Place(m.Method)})
	}
	p.table("rll", false, rows)
}

func (p *page) notes(title string, notes []result.Note, all bool) {
	shown := len(notes)
	if shown == 0 {
		return
	}
	p.gap()
	if shown > shownNotes && !all {
		shown = shownNotes
		title += fmt.Sprintf(" (%d of %d)", shown, len(notes))
	}
	p.line(bold, "%s", title)
	for _, n := range notes[:shown] {
		who := n.Endpoint
		if n.Method != nil {
			who = phrase.Method(n.Method) + " in " + who
		}
		if n.ID != "" {
			who = "[" + n.ID + "] " + who
		}
		p.line(plain, "    %s, %s: %s", who, phrase.MS(n.MS), strings.TrimSuffix(n.Text+", such as "+strings.Join(n.Values, " "), ", such as "))
		p.cause(result.Finding{SQL: n.SQL, Advice: n.Advice}, all)
		if all {
			p.evidence(nil, n.Curl)
		}
	}
}

// Runs writes a list of runs.
func Runs(w io.Writer, runs []result.Listed, style Style) error {
	p := &page{Style: style}
	rows := [][]string{{"RUN", "STARTED", "CAMPAIGN", "STRATEGY", "STATUS", "REQUESTS", "FINDINGS"}}
	for _, r := range runs {
		rows = append(rows, []string{
			r.ID, r.Started.Local().Format("2006-01-02 15:04"), r.Campaign, r.Strategy, r.Status, phrase.Number(r.Requests.Sent), fmt.Sprint(r.Findings),
		})
	}
	if len(runs) == 0 {
		p.line(plain, "No runs yet. Start one with `gaprof run CAMPAIGN`.")
	} else {
		p.table("lllllrr", true, rows)
	}
	return p.writeTo(w)
}
