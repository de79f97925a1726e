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
	if shown > 0 {
		p.preface(run)
	}
	for i, f := range run.Findings[:shown] {
		if i > 0 {
			p.gap()
		}
		p.finding(f, all)
	}
	if shown < len(run.Findings) {
		p.line(faint, "    and %d more: gaprof report %s --all", len(run.Findings)-shown, run.ID)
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

// preface says what a reader needs for all findings.
func (p *page) preface(run *result.Run) {
	twin := "the nearest request that is fast"
	if run.Against != "" {
		twin = "the same request to the earlier build"
	}
	p.wrapped(faint, "Worst first. A finding's twin is "+twin+". After a fix, `gaprof replay ID` measures both again.")
	if run.Login != "" {
		p.line(faint, "Before you send their curl lines, log in:")
		p.whole(faint, "  "+run.Login)
	}
	p.gap()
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
		f := NoteAsFinding(n)
		if resolved := Resolved(f); resolved != "" {
			p.wrapped(green, "    "+resolved)
		}
		if f.Code != nil && f.Code.Role != result.CodeFunction {
			p.code(f, all)
		}
		p.cause(f, all)
		if all {
			p.evidence(nil, n.Curl)
		}
	}
}

// NoteAsFinding is Note.Finding, also for a note that was never sent again.
func NoteAsFinding(n result.Note) result.Finding {
	if n.Slow == nil {
		n.Slow = &result.Side{MedianMS: n.MS}
	}
	return n.Finding()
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
