package report

import (
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/sqltext"
	"github.com/gaprof/gaprof/traces"
)

// statementWidth is what a statement gets where no screen limits it, and leastStatementWidth on a narrow one.
const (
	statementWidth      = 160
	leastStatementWidth = 40
)

var diagnosisNames = map[string]string{
	result.NoIndex: "no index", result.FullSort: "a sort of the whole table", result.DeepOffset: "a deep offset",
	result.LeadingWildcard: "a leading wildcard", result.FullCount: "a count over all rows",
}

// SitePlace is Place for a line of the app.
func SitePlace(site *result.Site) string {
	return Place(&traces.Method{File: site.File, Line: site.Line})
}

// BriefStatement shows a statement by what matters.
func BriefStatement(statement string) string { return sqltext.Brief(statement, statementWidth) }

// Remedies returns the lines of a finding's advice.
func Remedies(advice string) []string {
	return strings.FieldsFunc(advice, func(r rune) bool { return r == '\n' })
}

// Library names the library of a function, with its version. It is empty for the app's own.
func Library(m *traces.Method) string { return strings.TrimSpace(m.Package + " " + m.Version) }

// Hotspot returns a finding's hotspot, unless that is its method again, or only the driver of its statement.
func Hotspot(f result.Finding) *traces.Method {
	isMethod := f.Hotspot != nil && f.Method != nil && f.Hotspot.Name == f.Method.Name
	if isMethod || f.Recipe.InSQL {
		return nil
	}
	return f.Hotspot
}

// CallSite returns the app's line that leads to a finding's hotspot. Where the finding has statements, its Site is theirs.
func CallSite(f result.Finding) *result.Site {
	if len(f.SQL) > 0 {
		return nil
	}
	return f.Site
}

// PlanSummary sets rows read against rows returned, and names the diagnoses.
func PlanSummary(p result.Planned) string {
	about := ""
	if p.Estimated {
		about = "about "
	}
	summary := "reads " + about + phrase.Count(int(p.RowsRead), "row") + " to return " + phrase.Number(p.RowsReturned)
	var names []string
	for _, d := range p.Diagnoses {
		name := diagnosisNames[d.Kind]
		if len(d.Columns) > 0 {
			name += " (" + d.Table + ": " + strings.Join(d.Columns, ", ") + ")"
		}
		names = append(names, name)
	}
	if len(names) > 0 {
		summary += ": " + strings.Join(names, "; ")
	}
	if p.Index == "" && p.IndexesTried > 0 {
		summary += "; none of " + phrase.Number(p.IndexesTried) + " indexes tried would help"
	}
	return summary
}

// timesRun counts a statement's calls, and says how many more a cache took.
func timesRun(s result.Statement) string {
	if s.Cached > 0 {
		return phrase.Sprintf("%d (and %d cached) ×", s.Calls, s.Cached)
	}
	return phrase.Number(s.Calls) + " ×"
}

// cause writes what is known of where a finding's time goes, and what to do.
func (p *page) cause(f result.Finding, all bool) {
	for i, s := range f.SQL {
		if i == 0 || all || i == secondStatement(f) {
			p.statement(s, f.Code, all)
		}
	}
	if hotspot := Hotspot(f); hotspot != nil && !isNamedByCode(f) {
		line := "    hotspot: " + phrase.Method(hotspot) + "  " + Place(hotspot)
		if library := Library(hotspot); library != "" {
			line = "    hotspot: " + phrase.Method(hotspot) + " in " + library
		}
		if site := CallSite(f); site != nil {
			line += ", called at " + SitePlace(site)
		}
		p.wrapped(plain, line)
	}
	p.advice(f.Advice)
}

// secondStatement picks the one to show beside a finding's first: the next that has an index or is repeated. It returns 0 if there is none.
func secondStatement(f result.Finding) int {
	if !f.IsInSQL() {
		return 0
	}
	const repeated = 10
	return 1 + slices.IndexFunc(f.SQL[1:], func(s result.Statement) bool { return s.Index != "" || s.Calls+s.Cached >= repeated })
}

// isNamedByCode reports whether the sentence about a finding's line has named its hotspot already.
func isNamedByCode(f result.Finding) bool {
	return f.Code != nil && f.Code.Role == result.CodeCall && Library(f.Hotspot) != ""
}

func (p *page) advice(advice string) {
	for _, remedy := range Remedies(advice) {
		p.wrapped(green, "    advice: "+remedy)
	}
}

// statement leaves out the statement's line if that is code, which may be nil, and so stands above it.
func (p *page) statement(s result.Statement, code *result.Code, all bool) {
	before, width := "    runs: "+timesRun(s)+" ", statementWidth
	if p.Width > 0 {
		width = max(leastStatementWidth, p.Width-len([]rune(before)))
	}
	p.line(plain, "%s%s", before, sqltext.Brief(s.Statement, width))
	if s.Site != nil && (code == nil || SitePlace(s.Site) != SpotPlace(code.Spot)) {
		p.line(faint, "%s", strings.TrimRight("      at "+SitePlace(s.Site)+"  "+s.Source, " "))
	}
	if s.Plan != "" && (all || len(s.Diagnoses) > 0) {
		p.wrapped(faint, "      It "+PlanSummary(s.Planned)+".")
	}
	if !all {
		return
	}
	for line := range strings.Lines(s.Plan) {
		p.line(faint, "        %s", strings.TrimSuffix(line, "\n"))
	}
	if s.Index != "" {
		p.whole(plain, "      "+s.Index+";")
	}
}

// wrapped adds an indented line, and breaks it between words to fit the screen.
func (p *page) wrapped(style, text string) {
	indent := text[:len(text)-len(strings.TrimLeft(text, " "))]
	if p.Width == 0 {
		p.whole(style, text)
		return
	}
	words := strings.Split(text[len(indent):], " ")
	line := indent + words[0]
	for _, word := range words[1:] {
		if len([]rune(line+" "+word)) > p.Width && len([]rune(word)) < p.Width-len(indent) {
			p.whole(style, line)
			line = indent + " "
		}
		line += " " + word
	}
	p.whole(style, line)
}

// markdownPlan bounds a plan in a comment on a pull request, in characters.
const markdownPlan = 1000

func (m *markdown) code(f result.Finding) {
	if f.Code == nil {
		return
	}
	m.block("**Line:** %s. %s", code(SpotPlace(f.Code.Spot)), prose(CodeRole(f)))
	if f.Code.Source != "" {
		m.fenced("text", f.Code.Source)
	}
}

func (m *markdown) cause(f result.Finding) {
	for _, remedy := range Remedies(f.Advice) {
		m.block("**Advice:** %s", prose(remedy))
	}
	if hotspot := Hotspot(f); hotspot != nil && !isNamedByCode(f) {
		line := "Hotspot: " + code(phrase.Method(hotspot)) + " at " + code(Place(hotspot))
		if library := Library(hotspot); library != "" {
			line = "Hotspot: " + code(phrase.Method(hotspot)) + " in " + code(library)
		}
		if site := CallSite(f); site != nil {
			line += ", called at " + code(SitePlace(site))
		}
		m.block("%s.", line)
	}
	for i, s := range f.SQL {
		line := timesRun(s) + " " + code(BriefStatement(s.Statement))
		if s.Site != nil {
			line += " at " + code(SitePlace(s.Site))
		}
		m.block("%s", line)
		if s.Plan != "" {
			m.block("It %s.", prose(PlanSummary(s.Planned)))
		}
		if s.Plan != "" && i == 0 {
			m.fenced("text", phrase.Clip(s.Plan, markdownPlan))
		}
		if s.Index != "" {
			m.fenced("sql", s.Index+";")
		}
	}
}

func (m *markdown) fenced(language, text string) {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Clean(line)
	}
	m.block("%[1]s%[2]s\n%[3]s\n%[1]s", "``"+fence(text), language, strings.Join(lines, "\n"))
}
