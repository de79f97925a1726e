package explain

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/explain/chain"
	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/sqltext"
)

// longestStatement is how much of a statement fits a sentence.
const longestStatement = 100

// summary says which inputs matter, how they reach the method, and why that is slow. Where an
// analysis is missing, its sentence has only what the finding itself has proved.
func summary(e *result.Explanation) []string {
	f := e.Finding
	took := phrase.MS(f.Slow.MedianMS)
	if f.Slow.TimedOut {
		took = "over " + took
	}
	inputs := fmt.Sprintf("The request takes %s, and %s %s.", took, phrase.MS(f.Fast.MedianMS), f.Difference)
	if f.Difference == "" {
		inputs = fmt.Sprintf("The request takes %s, and no faster form of it is known.", took)
	}
	if e.Influence != nil {
		inputs = e.Influence.Sentence
	}
	where := "Where the time goes is not known, since no trace names a method."
	// A trail ends at the last loop or branch that a value reaches, which only builds a statement and does not run it.
	if e.Chain != nil && !f.IsInSQL() {
		where = e.Chain.Sentence
	} else if place := placeOf(f); place != "" {
		where = fmt.Sprintf("%s goes to %s.", chain.TimeOf(f), place)
	}
	if f.MinorPartMS() > 0 && f.Slow.MethodMS == 0 && placeOf(f) != "" {
		where = fmt.Sprintf("%s is spent waiting for statements, and the rest in the app; the finding names %s.", chain.TimeOf(f), placeOf(f))
	}
	return []string{inputs, where, why(e)}
}

// placeOf names the finding's method, and the line that runs the statement which takes its time.
func placeOf(f result.Finding) string {
	var places []string
	if f.Method != nil {
		places = append(places, phrase.Method(f.Method))
	}
	if f.IsInSQL() && f.SQL[0].Site != nil {
		places = append(places, fmt.Sprintf("the statement at %s:%d", path.Base(f.SQL[0].Site.File), f.SQL[0].Site.Line))
	}
	return strings.Join(places, ", for ")
}

// why picks the most specific reason that holds the time. The statements of a finding come before all else,
// since they are what it has proved. A waste then names a fix, and a mere branch only a place.
func why(e *result.Explanation) string {
	f := e.Finding
	wasteful := slices.IndexFunc(e.Loops, func(l result.Loop) bool { return len(l.Wastes) > 0 })
	switch {
	case f.IsInSQL() && f.SQL[0].Calls > 1 && len(e.Loops) > 0:
		return "The request " + runs(f.SQL[0]) + " " + e.Loops[0].Text
	case f.IsInSQL():
		return "The request " + runs(f.SQL[0])
	case wasteful >= 0:
		return e.Loops[wasteful].Text
	case mostlyWaits(e.Waits):
		return e.Waits.Summary
	case f.Code != nil && f.Code.Role == result.CodeCall:
		return theCall(f)
	case len(e.Loops) > 0:
		// The finding's own loop comes before one that scores higher.
		own := slices.IndexFunc(e.Loops, func(l result.Loop) bool { return f.Code != nil && l.File == f.Code.File && l.Line == f.Code.Line })
		return e.Loops[max(0, own)].Text
	case len(e.Predicates) > 0:
		return e.Predicates[0].Text
	case e.Allocations != nil && len(e.Allocations.Sites) > 0:
		return e.Allocations.Summary
	case len(f.SQL) > 0 && f.SQL[0].Calls > 1:
		return "The request " + runs(f.SQL[0])
	}
	return "No analysis that was made shows why."
}

func theCall(f result.Finding) string {
	call := fmt.Sprintf("The call at %s:%d", path.Base(f.Code.File), f.Code.Line)
	if f.Hotspot != nil && f.Hotspot.Package != "" {
		return fmt.Sprintf("%s leads to %s, which spends it.", call, phrase.Method(f.Hotspot))
	}
	return call + " holds more of it than any other line."
}

func runs(s result.Statement) string {
	return fmt.Sprintf("spends %s on this statement, in %s: %s.", phrase.MS(s.MS), phrase.Count(int(s.Calls), "call"), sqltext.Brief(s.Statement, longestStatement))
}

// mostlyWaits reports whether being blocked accounts for half of the time over the twin's.
func mostlyWaits(w *result.Waits) bool {
	if w == nil {
		return false
	}
	extra := 0.0
	for _, site := range w.Sites {
		extra += site.MS - site.TwinMS
	}
	return extra > 0 && 2*extra >= w.MS-w.TwinMS
}
