package locate

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/gaprof/gaprof/internal/agent/sites"
	"github.com/gaprof/gaprof/internal/agent/wire"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/source/agent"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// probeTime outlasts two sendings, and ends the counters if gaprof is killed between them.
const probeTime = 2 * time.Minute

// counted is one sending with the counters on.
type counted struct {
	counters agent.Counters
	// within is its time in the finding's method.
	within time.Duration
}

func (c counted) count(method string, site int) agent.Count {
	if sheet := c.counters[method]; sheet != nil && site < len(sheet.Counts) {
		return sheet.Counts[site]
	}
	return agent.Count{}
}

// loop counts both sides in a Go app. It returns the innermost loop that holds half of the extra time and goes round
// much more often than in the twin, or nil. A loop that only waits longer for a callee is not the cause.
func (a App) loop(ctx context.Context, f result.Finding) (innermost *result.Code) {
	if f.Method == nil || !a.canSend(f, 1) || !a.Agent.About().Counts {
		return nil
	}
	methods := hotMethods(f)
	if a.Agent.Probe(ctx, agent.Probes{Methods: methods, TTL: probeTime}) != nil {
		return nil
	}
	slow, twin := a.count(ctx, f, f.Recipe.Slow), a.count(ctx, f, f.Recipe.Fast)
	_ = a.Agent.Probe(context.WithoutCancel(ctx), agent.Probes{}) // If that fails, they expire.
	if slow == nil || twin == nil {
		return nil
	}
	var least time.Duration
	for _, method := range methods {
		sheet := slow.counters[method]
		for i := 0; sheet != nil && i < len(sheet.Sites); i++ {
			inSlow, inTwin := sheet.Counts[i], twin.count(method, i)
			holdsTime := 2*(inSlow.Whole-inTwin.Whole) >= slow.within-twin.within
			goesRound := inSlow.Count > inSlow.Starts && inSlow.Count >= 2*inTwin.Count
			isCause := sheet.Sites[i].Kind == sites.Loop && holdsTime && goesRound
			if isCause && (innermost == nil || inSlow.Whole <= least) {
				innermost, least = a.describe(sheet, i, inTwin), inSlow.Whole
			}
		}
	}
	return innermost
}

// hotMethods lists the finding's method, and the app's functions under it that hold a quarter of its extra time.
func hotMethods(f result.Finding) []string {
	names, isUnder := []string{f.Method.Name}, make([]bool, len(f.Tree))
	for i, frame := range f.Tree {
		isUnder[i] = frame.Method.Name == f.Method.Name || (frame.Parent >= 0 && isUnder[frame.Parent])
		isHot := 4*(frame.SlowMS-frame.FastMS) >= f.Slow.MethodMS-f.Fast.MethodMS
		if isUnder[i] && isHot && !frame.Library && !slices.Contains(names, frame.Method.Name) {
			names = append(names, frame.Method.Name)
		}
	}
	return names[:min(len(names), wire.MaxProbed)]
}

func (a App) count(ctx context.Context, f result.Finding, seq workload.Sequence) *counted {
	if a.prepare(ctx, f) != nil {
		return nil
	}
	record, err := a.Lab.Repeat(ctx, seq)
	if err != nil {
		return nil // The run's next request meets the same error.
	}
	last := record.Last()
	if last.Trace == nil || last.Outcome == traces.TimedOut {
		return nil
	}
	return &counted{a.Agent.Counters(last.Trace), last.Trace.Within(f.Method)}
}

func (a App) describe(sheet *agent.Sheet, loop int, twin agent.Count) *result.Code {
	site, count := sheet.Sites[loop], sheet.Counts[loop]
	counts := &result.LoopCounts{Starts: count.Starts, Iterations: count.Count, TwinIterations: twin.Count, Depth: 1}
	for outer := site.Region; outer >= 0; outer = sheet.Sites[outer].Region {
		counts.Depth++
	}
	if isLookup(sheet, loop) {
		counts.IsLookup, counts.Hits = true, count.Hits
	}
	return &result.Code{Role: result.CodeLoop, Spot: result.Spot{File: sheet.File, Line: site.Line, Source: a.mask(site.Text)}, Loop: counts}
}

// isLookup reports whether all of a loop's work lies behind a test for equality, so that a map could find the items that pass.
func isLookup(sheet *agent.Sheet, loop int) bool {
	first := slices.IndexFunc(sheet.Sites, func(s sites.Site) bool { return s.Region == loop && s.Kind == sites.True })
	if sheet.Sites[loop].Traits&sites.Conditional == 0 || first < 0 {
		return false
	}
	test, passes := sheet.Sites[first].Text, sheet.Counts[first].Count
	return strings.Contains(test, " == ") && !strings.Contains(test, "||") && sheet.Counts[loop].Hits <= passes
}
