package report

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
)

// These keep a report within the 65,536 characters of a comment on GitHub.
const (
	markdownRows    = 20
	markdownDetails = 10
	markdownCell    = 160
	markdownCurl    = 1500
)

// Markdown writes a run for a pull request, under its gate's verdict unless gate is nil.
func Markdown(w io.Writer, run *result.Run, gate *result.Gate) error {
	m := &markdown{}
	warnings := run.Warnings
	if gate != nil {
		m.gate(gate)
		warnings = gate.Warnings
	}
	m.block("## %s: %s", prose(run.Campaign), phrase.Count(len(run.Findings), "finding"))
	m.block("Run %s sent %s in %.0f s, with seed %d.", code(run.ID), phrase.Count(run.Requests.Sent, "request"), run.Seconds, run.Seed)
	switch {
	case run.Status != result.Done:
		m.block("**The run is %s.** %s", run.Status, prose(run.Reason))
	case AllClear(run) != "":
		m.block("In %s with a useful response, %s.", phrase.Count(run.Requests.Useful, "request"), prose(AllClear(run)))
	}
	for _, gap := range coverageGaps(run) {
		m.block("- %s", prose(gap))
	}
	var rows [][]string
	for _, f := range run.Findings {
		rows = append(rows, []string{code(f.ID), code(Title(f)), code(f.Endpoint), prose(Kind(f)), Cost(f), Took(f.Slow), phrase.MS(f.Fast.MedianMS)})
	}
	m.table([]string{"Finding", "Where", "Endpoint", "Kind", "Worst", "Slow", "Twin"}, rows)
	if run.Login != "" && rows != nil && len(run.Login) <= markdownCurl {
		m.block("Before you send their curl lines, log in:")
		m.fenced("sh", run.Login)
	}
	for _, f := range run.Findings[:min(len(run.Findings), markdownDetails)] {
		m.finding(f)
	}
	m.notes("Unconfirmed, for lack of budget", run.Unconfirmed)
	m.notes("Slow, but no finding", run.Notes)
	m.slowest(run.Slowest)
	for _, warning := range warnings[:min(len(warnings), markdownDetails)] {
		m.block("> Warning: %s", prose(warning))
	}
	_, err := io.WriteString(w, strings.TrimSuffix(m.String(), "\n"))
	return err
}

type markdown struct{ strings.Builder }

func (m *markdown) block(format string, args ...any) {
	m.WriteString(strings.TrimRight(fmt.Sprintf(format, args...), " ") + "\n\n")
}

func (m *markdown) table(header []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	lines := []string{"| " + strings.Join(header, " | ") + " |", strings.Repeat("|---", len(header)) + "|"}
	for _, row := range rows[:min(len(rows), markdownRows)] {
		for i := range row {
			row[i] = strings.ReplaceAll(row[i], "|", `\|`) // even within code
		}
		lines = append(lines, "| "+strings.Join(row, " | ")+" |")
	}
	m.block("%s", strings.Join(lines, "\n"))
	if len(rows) > markdownRows {
		m.block("And %d more.", len(rows)-markdownRows)
	}
}

func (m *markdown) gate(g *result.Gate) {
	m.block("## %s", prose(gateHeadline(g)))
	m.block("%s. %s", prose(gateOrigin(g)), prose(g.Reason))
	var rows [][]string
	for _, c := range g.Cases {
		verdict := "**" + c.Verdict + "**"
		if g.Pinned {
			verdict = "pinned"
		} else if c.Verdict == result.Pass {
			verdict = c.Verdict
		}
		if c.Verdict != result.Pass || c.Kind != result.WholeEndpoint {
			rows = append(rows, []string{verdict, code(c.Finding), code(caseTitle(c)), fineMS(c.Before), fineMS(c.After), fineMS(c.Limit), prose(c.Reason)})
		}
	}
	m.table([]string{"Verdict", "Case", "Where", "Before", "After", "Limit", "Reason"}, rows)
}

func (m *markdown) finding(f result.Finding) {
	m.block("### %d. %s", f.Rank, code(Title(f)))
	if resolved := Resolved(f); resolved != "" {
		m.block("**%s**", prose(resolved))
	}
	if f.Resolution.IsFixed() {
		return
	}
	if len(f.Slow.Requests) > 0 {
		m.block("%s for %s, and %s %s. %s", Took(f.Slow), code(cmp.Or(SlowText(f), sequence(f.Slow.Requests))), phrase.MS(f.Fast.MedianMS), prose(f.Difference), MinorPart(f))
		if remarks := TextRemarks(f); remarks != "" {
			m.block("%s", prose(remarks))
		}
	}
	m.damage(f)
	m.code(f)
	m.cause(f)
	lines := f.Curl
	if f.Fast.Curl != "" {
		lines += "\n# Its twin, the nearest request that is fast:\n" + f.Fast.Curl
	}
	if len(Clean(lines)) > markdownCurl {
		lines = fmt.Sprintf("gaprof replay %s --curl   # prints its long curl line, and with --twin the twin's", f.ID)
	}
	if lines != "" {
		m.fenced("sh", lines)
	}
}

func (m *markdown) notes(title string, notes []result.Note) {
	var rows [][]string
	for _, n := range notes {
		rows = append(rows, []string{code(cmp.Or(n.ID, "-")), code(caseTitle(result.Case{Method: n.Method, Endpoint: n.Endpoint})), phrase.MS(n.MS), prose(strings.TrimSpace(Resolved(NoteAsFinding(n)) + " " + strings.TrimSuffix(n.Text+". "+n.Advice, ". ")))})
	}
	if rows != nil {
		m.block("### %s", title)
		m.table([]string{"Id", "Where", "Time", "Why"}, rows)
	}
}

var (
	backticks = regexp.MustCompile("`+")
	markup    = regexp.MustCompile("[\\\\`*_\\[\\]<>&~$#!]")
	// linking has what makes a mention, a reference or a link even when it is escaped.
	linking = regexp.MustCompile(`@|#|:/|(?i)www`)
)

// prose makes text from the user or the app mean only itself.
func prose(text string) string {
	text = markup.ReplaceAllString(phrase.Clip(Clean(strings.Join(strings.Fields(text), " ")), 3*markdownCell), `\$0`)
	return linking.ReplaceAllString(text, "$0\u2060")
}

func code(text string) string {
	text = phrase.Clip(Clean(text), markdownCell)
	if strings.Contains(text, "`") {
		text = " " + text + " "
	}
	return fence(text) + text + fence(text)
}

// fence returns more backticks than text has in a row.
func fence(text string) string {
	longest := ""
	for _, run := range backticks.FindAllString(text, -1) {
		longest = max(longest, run)
	}
	return longest + "`"
}
