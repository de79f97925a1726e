package html

import (
	"fmt"
	"html/template"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/report"
	"github.com/gaprof/gaprof/internal/report/html/chart"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
)

var funcs = template.FuncMap{
	"ms": phrase.MS, "count": phrase.Count, "short": phrase.Method, "place": report.Place, "kind": report.Kind,
	"site": report.SitePlace, "brief": report.BriefStatement, "planned": report.PlanSummary,
	"hotspot": report.Hotspot, "callsite": report.CallSite, "library": report.Library, "remedies": report.Remedies,
	"took": report.Took, "worse": report.Worse, "unnamed": report.Unnamed,
	"number": phrase.Number, "join": strings.Join, "allClear": report.AllClear, "coverageGap": report.CoverageGap,
	"prose": prose, "span": span, "ratio": ratio, "name": name, "request": request, "readable": readable, "meaning": func(kind string) string { return meanings[kind] },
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

var meanings = map[string]string{
	result.Cliff:          "The time jumps at one value.",
	result.Superlinear:    "The time grows faster than the size of the input.",
	result.RepeatedCalls:  "It makes a call or runs a statement many times over.",
	result.HiddenWork:     "It does more work than its response shows.",
	result.Amplified:      "It gets many times the output, without asking for a size.",
	result.StateDependent: "It is slow only after earlier requests.",
	result.ColdCache:      "It is slow only the first time that its values are sent.",
	result.Wait:           "It spends the time blocked.",
	result.Contention:     "It is slow only while other users send requests.",
	result.Timeout:        "It takes longer than the campaign's timeout.",
	result.Regression:     "It is slower than in the earlier build.",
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

// name is a finding's method or, in a black box, its endpoint.
func name(f result.Finding) string {
	if f.Method == nil {
		return f.Endpoint
	}
	return phrase.Method(f.Method)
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
func readable(line string) string { return cut(unescape(line), 140) }

func unescape(text string) string {
	if plain, err := url.QueryUnescape(text); err == nil {
		return plain
	}
	return text
}

// cut keeps the start of a text, with control characters spelt out.
func cut(text string, length int) string {
	if runes := []rune(text); len(runes) > length {
		text = string(runes[:length]) + "…"
	}
	return report.Clean(text)
}
