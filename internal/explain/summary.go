package explain

import (
	"fmt"
	"slices"
	"strings"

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
	inputs := fmt.Sprintf("The request takes %s, and %s %s.", phrase.MS(f.Slow.MedianMS), phrase.MS(f.Fast.MedianMS), f.Difference)
	if e.Influence != nil {
		inputs = e.Influence.Sentence
	}
	where := "Where the time goes is not known, since no trace names a method."
	if e.Chain != nil {
		where = e.Chain.Sentence
	} else if f.Method != nil {
		where = fmt.Sprintf("The extra time goes to %s.", phrase.Method(f.Method))
	}
	return []string{inputs, where, why(e)}
}

// why picks the most specific reason that holds the time: a waste names a fix, and a mere branch only a place.
func why(e *result.Explanation) string {
	f := e.Finding
	wasteful := slices.IndexFunc(e.Loops, func(l result.Loop) bool { return len(l.Wastes) > 0 })
	switch {
	case wasteful >= 0:
		return e.Loops[wasteful].Text
	case f.Recipe.InSQL && f.SQL[0].Calls > 1 && len(e.Loops) > 0:
		return strings.TrimSuffix(e.Loops[0].Text, ".") + "; the request " + runs(f.SQL[0])
	case f.Recipe.InSQL:
		return "The request " + runs(f.SQL[0])
	case mostlyWaits(e.Waits):
		return e.Waits.Summary
	case len(e.Loops) > 0:
		return e.Loops[0].Text
	case len(e.Predicates) > 0:
		return e.Predicates[0].Text
	case e.Allocations != nil && len(e.Allocations.Sites) > 0:
		return e.Allocations.Summary
	}
	return "No analysis that was made shows why."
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
