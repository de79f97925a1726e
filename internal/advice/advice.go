// Package advice says what to do about a finding. Each piece of advice follows from evidence that the finding holds,
// and a finding whose evidence points to no remedy gets none. A remedy keeps the app's results as they are, unless
// it says what it gives up, as a limit does. It sends nothing.
package advice

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/sent"
)

// maxStatements get advice. The rest are still listed with the finding.
const maxStatements = 2

// For returns a line for each remedy, or nothing. frameworks are those that the app's agent names.
func For(f result.Finding, frameworks []string) string {
	terms := termsOf(frameworks)
	var pieces []string
	for i, s := range f.SQL {
		piece := forStatement(s, terms)
		if piece == "" && i == 0 {
			piece = forRows(s)
		}
		if piece != "" && len(pieces) < maxStatements && !slices.Contains(pieces, piece) {
			pieces = append(pieces, piece)
		}
	}
	if len(pieces) > 0 {
		return strings.Join(pieces, "\n")
	}
	if f.Kind == result.Regression {
		return ""
	}
	return cmp.Or(forLookup(f), forShape(f))
}

// forShape goes by how the cost follows the input.
func forShape(f result.Finding) string {
	g := f.Growth
	switch {
	case g != nil && (f.Kind == result.Superlinear || g.Law == "exponential"):
		return forGrowth(f)
	case g != nil && g.Law == result.Cliff && f.Method != nil && !f.Recipe.InSQL:
		return forCliff(f)
	case f.Kind == result.Amplified && len(f.Parameters) > 0:
		return forOutput(f)
	case f.Kind == result.Wait && f.Code != nil && f.Code.Role != result.CodeFunction:
		return forWait(f.Code)
	case f.Kind == result.HiddenWork && f.Recipe.Choice != "" && isExtraStep(f):
		return fmt.Sprintf("Only some choices, such as %s=%s, make the request call %s: compute no more in it than the response needs, or %s.",
			f.Recipe.Key, f.Recipe.Choice, phrase.Method(f.Method), keepResult)
	}
	return ""
}

func forCliff(f result.Finding) string {
	g := f.Growth
	if isExtraStep(f) {
		return fmt.Sprintf("From %s=%s on, the request calls %s, which its twin does without: %s, or refuse such values of %[1]s.",
			g.Parameter, g.Threshold, phrase.Method(f.Method), keepResult)
	}
	return fmt.Sprintf("The time jumps where %s reaches %s: look for what %s does only from there on, or keep %[1]s below that.",
		g.Parameter, g.Threshold, phrase.Method(f.Method))
}

// forOutput names the parameter that the twin changes. The others only say how many rows get its addition.
func forOutput(f result.Finding) string {
	sizes := fmt.Sprintf("The response is %s, and its twin's %s", phrase.Bytes(f.Slow.Bytes), phrase.Bytes(f.Fast.Bytes))
	limit, to := fmt.Sprintf("limit or paginate what %s adds", cmp.Or(f.Recipe.Key, phrase.List(f.Parameters))), " to it"
	if lastPath(f.Slow) != lastPath(f.Fast) { // The twin is another record, to which nothing is added.
		limit, to = "limit or paginate what it lists", ""
	}
	// A library that runs more statements in the slow request is the way to the database, and its results are no cache's to keep.
	isComputing := len(f.SQL) == 0 && f.Slow.Statements <= f.Fast.Statements
	isLibraryCall := f.Hotspot != nil && f.Hotspot.Package != "" && f.Site != nil
	if !isLibraryCall || !isComputing {
		return fmt.Sprintf("%s: %s%s.", sizes, limit, to)
	}
	return fmt.Sprintf("%s. Most of the extra time goes to %s, through the call%s: store or cache that call's results, or %s.",
		sizes, phrase.Method(f.Hotspot), at(f.Site), limit)
}

func lastPath(side result.Side) string {
	if len(side.Requests) == 0 {
		return ""
	}
	return sent.Path(side.Requests[len(side.Requests)-1])
}

func forGrowth(f result.Finding) string {
	g, hotspot := f.Growth, f.Hotspot
	growth := fmt.Sprintf("The time is %s in %s", g.Law, g.Parameter)
	switch {
	case hotspot == nil || f.Recipe.InSQL:
		return growth + ": put an upper limit on it."
	case hotspot.Package != "" && f.Text != nil:
		library := strings.TrimSpace(hotspot.Package + " " + hotspot.Version)
		return fmt.Sprintf("%s, and goes to %s: try a later version of that, or refuse such texts before the call%s.", growth, library, at(f.Site))
	case hotspot.Package != "":
		library := strings.TrimSpace(hotspot.Package + " " + hotspot.Version)
		return fmt.Sprintf("%s, and goes to %s: put an upper limit on it before the call%s.", growth, library, at(f.Site))
	case f.Code != nil && f.Code.Loop != nil:
		return fmt.Sprintf("%s: replace %s with an algorithm that grows more slowly, or put an upper limit on %s.", growth, loopAt(f.Code), g.Parameter)
	}
	return fmt.Sprintf("%s: change the algorithm of %s, or put an upper limit on %s.", growth, phrase.Method(hotspot), g.Parameter)
}

// at names a line by its file alone. The finding has the whole path.
func at(site *result.Site) string {
	if site == nil {
		return ""
	}
	return fmt.Sprintf(" at %s:%d", path.Base(site.File), site.Line)
}
