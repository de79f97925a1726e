// Package locate takes a finding from its method to the line at which a fix starts, and gets that line's text from the
// app's agent. It runs within a search, and so sends only a few requests. The other analyses wait for `gaprof explain`.
package locate

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/source/agent"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	// budgetShare of what is left of a run, in requests and in time, may go to one finding's line.
	budgetShare = 0.1
	// leastWindow gives some thirty samples, which can tell a line with a third of the time from the rest.
	leastWindow = 300 * time.Millisecond
	// maxRepeats bounds the requests of a window.
	maxRepeats = 10
	// callShare of a function's extra time makes one of its calls the line to show.
	callShare = 1.0 / 3
)

// App is where lines are looked for.
type App struct {
	// Lab and Agent are nil where nothing is to be sent or read. A finding then has only the lines that its proof has seen.
	Lab   *measure.Lab
	Agent *agent.Client
	// Redact masks the secrets of the campaign.
	Redact func(string) string
}

// Code returns the line of a finding, or nil if it has no place in the app. It never fails: what cannot be measured or read is left out.
func (a App) Code(ctx context.Context, f result.Finding) *result.Code {
	code := a.find(ctx, f)
	if code == nil {
		return nil
	}
	a.addExcerpt(ctx, code)
	// A sampler may know only the last line of a function, which makes no call.
	if start := startOf(f.Method); code.Role == result.CodeCall && closing.MatchString(code.Source) && start != nil {
		code = start
		a.addExcerpt(ctx, code)
	}
	return code
}

func (a App) find(ctx context.Context, f result.Finding) *result.Code {
	var statement *result.Code
	if len(f.SQL) > 0 {
		statement = at(result.CodeStatement, f.SQL[0].Site)
	}
	call, own := at(result.CodeCall, f.Site), ownFunction(f)
	switch {
	case f.IsInSQL() && statement != nil:
		return statement
	case call != nil && f.Hotspot != nil && f.Hotspot.Package != "":
		return call
	case own == nil:
		return cmp.Or(call, statement)
	}
	if mention := a.mention(ctx, f); mention != nil && call == nil {
		return mention
	}
	if loop := a.loop(ctx, f); loop != nil {
		return loop
	}
	if call == nil {
		call = a.call(ctx, f, own)
	}
	return cmp.Or(call, startOf(own))
}

func startOf(function *traces.Method) *result.Code {
	if function == nil {
		return nil
	}
	return at(result.CodeFunction, &result.Site{File: function.File, Line: function.Line})
}

func at(role string, site *result.Site) *result.Code {
	if site == nil || site.File == "" || site.Line < 1 {
		return nil
	}
	return &result.Code{Role: role, Spot: result.Spot{File: site.File, Line: site.Line}}
}

// ownFunction returns the deepest function of the app that is known to hold the time, or nil.
func ownFunction(f result.Finding) *traces.Method {
	if h := f.Hotspot; h != nil && !h.Library && h.Package == "" {
		return h
	}
	return f.Method
}

// canSend reports whether a finding shows itself when it is sent alone, and the budget has room for so many sendings of each side.
func (a App) canSend(f result.Finding, times int) bool {
	needsMore := slices.Contains([]string{result.ColdCache, result.Contention, result.Regression}, f.Kind)
	if a.Lab == nil || a.Agent == nil || needsMore || f.Slow.TimedOut || !f.HasTwin() {
		return false
	}
	requests, left := a.Lab.Left()
	sendings := len(f.Recipe.Slow) + len(f.Recipe.Fast) + 2*(times-1)
	ms := float64(times) * (f.Slow.MedianMS + f.Fast.MedianMS)
	return float64(sendings) <= budgetShare*float64(requests) && ms <= budgetShare*result.MS(left)
}

// prepare resets the app if the finding needs that.
func (a App) prepare(ctx context.Context, f result.Finding) error {
	if f.Recipe.Reset {
		return a.Lab.Reset(ctx)
	}
	return nil
}

// call samples both sides, and returns the line of a function whose calls take much longer in the slow one.
func (a App) call(ctx context.Context, f result.Finding, function *traces.Method) *result.Code {
	if !a.canSend(f, 1) {
		return nil
	}
	window, canSample := a.Lab.Sampling()
	repeats := min(maxRepeats, 1+int(result.MS(max(window, leastWindow))/max(f.Slow.MedianMS, 1)))
	if !canSample || !a.canSend(f, repeats) {
		return nil
	}
	slow, slowTotal := a.timesByLine(ctx, f, f.Recipe.Slow, repeats, function)
	fast, fastTotal := a.timesByLine(ctx, f, f.Recipe.Fast, repeats, function)
	line, most := 0, time.Duration(callShare*float64(max(0, slowTotal-fastTotal)))
	for candidate, d := range slow {
		if extra := d - fast[candidate]; candidate > 0 && extra > most {
			line, most = candidate, extra
		}
	}
	return at(result.CodeCall, &result.Site{File: function.File, Line: line})
}

// timesByLine returns a function's time, and that of its callees by the line that calls them.
func (a App) timesByLine(ctx context.Context, f result.Finding, seq workload.Sequence, repeats int, function *traces.Method) (map[int]time.Duration, time.Duration) {
	if a.prepare(ctx, f) != nil {
		return nil, 0
	}
	earlier := seq.Earlier()
	profile, err := a.Lab.Profile(ctx, slices.Concat(earlier, slices.Repeat(workload.Sequence{seq.Last()}, repeats)), len(earlier))
	if err != nil || profile == nil {
		return nil, 0 // The run's next request meets the same error.
	}
	times := map[int]time.Duration{}
	for _, node := range profile.Nodes {
		if node.Parent >= 0 && profile.Nodes[node.Parent].Method.Name == function.Name {
			times[node.Line] += node.Time
		}
	}
	return times, profile.Within(function)
}
