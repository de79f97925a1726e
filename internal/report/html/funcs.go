package html

import (
	"fmt"
	"html/template"
	"regexp"
	"strings"
	"time"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/report"
	"github.com/gaprof/gaprof/internal/report/html/chart"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/sent"
	"github.com/gaprof/gaprof/traces"
)

var funcs = template.FuncMap{
	"ms": phrase.MS, "count": phrase.Count, "short": phrase.Method, "place": report.Place, "law": report.Law, "minorPart": report.MinorPart,
	"site": report.SitePlace, "brief": report.BriefStatement, "planned": report.PlanSummary,
	"hotspot": report.Hotspot, "callsite": report.CallSite, "library": report.Library, "remedies": report.Remedies,
	"took": report.Took, "worse": report.Worse, "unnamed": report.Unnamed,
	"number": phrase.Number, "join": strings.Join, "allClear": report.AllClear, "coverageGap": report.CoverageGap,
	"prose": prose, "span": span, "ratio": ratio, "name": report.Name, "request": request, "readable": readable, "meaning": report.Meaning,
	"kindWords": report.KindWords, "spot": report.SpotPlace, "findingPlace": report.FindingPlace, "slowText": report.SlowText, "textRemarks": report.TextRemarks, "codeRole": report.CodeRole, "noAdvice": report.NoAdvice,
	"resolved": report.Resolved, "noteAsFinding": report.NoteAsFinding, "clean": report.Clean,
	"labelled": func(label string, value any) map[string]any { return map[string]any{"Label": label, "Value": value} },
	"at": func(name, file string, line int) *traces.Method {
		return &traces.Method{Name: name, File: file, Line: line}
	},
	"float": func(n int64) float64 { return float64(n) }, "last": func(length int) int { return length - 1 },
	"strategyMeaning": strategyMeaning, "test": test, "extent": extent, "percent": func(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) },

	"bar": chart.Bar, "colour": chart.Colour, "generations": chart.Generations, "stride": chart.Stride, "ranks": chart.Ranks,
	"clusters": chart.Clusters, "samples": chart.Samples, "growth": chart.Growth, "curves": chart.Curves, "outcomes": chart.Outcomes,
	"occurrences": chart.Occurrences, "fit": chart.Fit, "iterations": chart.Iterations, "heap": chart.Heap, "bytes": phrase.Bytes,
	"histogram": chart.Histogram, "landmarks": chart.Landmarks, "sunburst": chart.Sunburst,
}

var quoted = regexp.MustCompile("`([^`\n]+)`")

// prose sets what a message has in backquotes as code.
func prose(message any) template.HTML {
	return template.HTML(quoted.ReplaceAllString(template.HTMLEscaper(message), "<code>$1</code>"))
}

// span writes seconds as a person would say them.
func span(seconds float64) string {
	d := time.Duration(seconds * float64(time.Second)).Round(time.Second)
	switch {
	case d >= time.Hour:
		return fmt.Sprintf("%d h %d min", d/time.Hour, d%time.Hour/time.Minute)
	case d >= 2*time.Minute:
		return fmt.Sprintf("%d min", d.Round(time.Minute)/time.Minute)
	}
	return fmt.Sprintf("%d s", d/time.Second)
}

// ratio says how many times as long one time is as another.
func ratio(slow, fast float64) string {
	switch {
	case fast <= 0:
		return "–"
	case slow >= 10*fast:
		return fmt.Sprintf("%.0f×", slow/fast)
	}
	return fmt.Sprintf("%.1f×", slow/fast)
}

// request writes the last request of a side for reading.
func request(side result.Side) string {
	if len(side.Requests) == 0 {
		return ""
	}
	last := side.Requests[len(side.Requests)-1]
	return strings.TrimSpace(readable(last.Method+" "+last.URL) + " " + cut(last.Body, 60))
}

// readable decodes the line of a request, and cuts it short.
func readable(line string) string { return cut(sent.Unescape(line), 240) }

// cut keeps the start of a text, with control characters spelt out.
func cut(text string, length int) string {
	if runes := []rune(text); len(runes) > length {
		text = string(runes[:length]) + "…"
	}
	return report.Clean(text)
}
