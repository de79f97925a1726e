package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
)

const (
	// roughPercent is the error on fresh points past which a model's terms are as likely to be noise as causes.
	roughPercent = 25
	// gapFactor is how far a model's gap between the slow request and its twin may lie from the finding's. The
	// model has the quickest of several sendings and the finding a median, at another time and perhaps under other load.
	gapFactor = 3
	// degreeSlack is how much steeper than the finding's law another may be, and still be the same one seen at smaller sizes.
	degreeSlack = 0.75
)

// reconcile holds each part of an explanation against what its finding has proved. The finding rests on more
// measurements, so a part that says otherwise is withheld, with the reason. It may be called again as parts are added.
func reconcile(e *result.Explanation) {
	f := e.Finding
	withhold := func(analysis, reason string) {
		e.Missing = append(e.Missing, result.Missing{Analysis: analysis, Reason: "withheld, since " + reason})
	}
	var isEmptied bool
	e.Loops, isEmptied = withoutDriver(f, e.Loops, func(l result.Loop) string { return l.Method })
	if isEmptied {
		withhold("loops", "they are those of the database's driver")
	}
	e.Predicates, isEmptied = withoutDriver(f, e.Predicates, func(p result.Predicate) string { return p.Method })
	if isEmptied {
		withhold("predicates", "they are those of the database's driver")
	}
	if c := e.Chain; c != nil && len(c.Paths) > 0 && !c.Paths[0].EndsIn(f.Method) {
		e.Chain = nil
		withhold("chain", "none of its paths leads to the finding's method")
	}
	for _, loop := range e.Loops {
		if g := loop.Growth; g != nil && isSteeper(f.Growth, g.Parameter, g.Exponent) {
			g.Law, g.Exponent = "", 0
		}
	}
	if reason := modelConflict(e); reason != "" {
		e.Influence, e.Hotspots = nil, nil
		withhold("influence", reason)
	}
	if reason := waitsConflict(e); reason != "" {
		e.Waits = nil
		withhold("waits", reason)
	}
}

// withoutDriver leaves out what lies under a finding's statements: the driver's loops and branches are how the
// database does its work, and not why it is asked. A list that loses all of its items becomes nil.
func withoutDriver[T any](f result.Finding, items []T, method func(T) string) (kept []T, isEmptied bool) {
	if len(items) == 0 || !f.IsInSQL() {
		return items, false
	}
	for _, item := range items {
		if leadsTo(f, method(item)) {
			kept = append(kept, item)
		}
	}
	return kept, kept == nil
}

// leadsTo reports whether a method is the finding's, one of its callers, or a closure within one of these.
func leadsTo(f result.Finding, method string) bool {
	for _, m := range append(slices.Clip(f.Path), f.Method) {
		if m != nil && (method == m.Name || strings.HasPrefix(method, m.Name+".func")) {
			return true
		}
	}
	return false
}

// isSteeper reports whether a power of a size is clearly above the power law of that size, which may be nil.
func isSteeper(law *result.Growth, size string, degree float64) bool {
	return law.IsPowerOf(size) && degree > law.Exponent+degreeSlack
}

// modelConflict says why the model of the inputs does not describe the finding, or is empty.
func modelConflict(e *result.Explanation) string {
	in, f := e.Influence, e.Finding
	if in == nil {
		return ""
	}
	if in.Error != nil && in.Error.Percent > roughPercent {
		return fmt.Sprintf("its model is off by %.0f%% on fresh inputs; a longer --time or a quieter machine may give a better one", in.Error.Percent)
	}
	// A request that timed out may take any time longer.
	gap := in.SlowMS - in.TwinMS
	isFar := gapFactor*gap < f.ExtraMS() || (gap > gapFactor*f.ExtraMS() && !f.Slow.TimedOut)
	if f.HasTwin() && isFar {
		return fmt.Sprintf("its model puts the slow request %s above its twin, and the finding has measured %s", phrase.MS(max(0, gap)), phrase.MS(f.ExtraMS()))
	}
	law := lawOf(e)
	for _, term := range in.Terms {
		for size, degree := range term.Powers {
			if isSteeper(law, size, degree) {
				return fmt.Sprintf("its model grows faster with %s than the %s law that was measured", law.Parameter, law.Law)
			}
		}
	}
	return ""
}

// lawOf returns the finding's growth or, without one, the steepest that a loop's exact counts have shown.
func lawOf(e *result.Explanation) *result.Growth {
	law := e.Finding.Growth
	if law != nil {
		return law
	}
	for _, loop := range e.Loops {
		if g := loop.Growth; g != nil && g.Law != "" && (law == nil || g.Exponent > law.Exponent) {
			law = &result.Growth{Parameter: g.Parameter, Law: g.Law, Exponent: g.Exponent}
		}
	}
	return law
}

// waitsConflict says why the execution traces do not show the finding's time, or is empty.
func waitsConflict(e *result.Explanation) string {
	f := e.Finding
	isWork := (f.Kind == result.Superlinear || f.Kind == result.Amplified) && f.Slow.Work > 0 && !f.IsInSQL()
	switch {
	case e.Waits == nil:
	case f.Kind == result.Wait && !mostlyWaits(e.Waits):
		return "the traced requests did not wait as the finding's did"
	case isWork && mostlyWaits(e.Waits):
		return "the traced requests were held up, while the finding's time is its own work"
	}
	return ""
}
