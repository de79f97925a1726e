package confirm

import (
	"cmp"
	"slices"

	"github.com/gaprof/gaprof/internal/curl"
	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/profile"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
)

// draft has as much of a finding as tells one cause from another.
func (p *Prover) draft(c *contrast) result.Finding {
	cause := c.cause
	f := result.Finding{
		Endpoint: p.Workload[c.suspect.Endpoint].Name, Method: cause.Method, Unnamed: string(cause.Unnamed), Hotspot: cause.Hotspot, Site: siteOf(cause.Line),
		Path: append([]*traces.Method{}, cause.Path...), Parameters: append([]string{}, slices.Sorted(slices.Values(c.keys))...), SQL: statements(cause.SQL),
		Recipe: result.Recipe{Slow: c.slow.Sequence, Reset: c.arm.Reset, InSQL: cause.InSQL, Useful: c.slow.Outcome == traces.Useful},
	}
	if len(c.twins) > 0 {
		f.Recipe.Key, f.Recipe.Choice = c.twin.Key, c.twin.Choice(p.Workload, c.slow.Sequence)
	}
	switch {
	case c.slow.Outcome == traces.TimedOut:
		f.Kind = result.Timeout
	case cause.RoundTrips:
		f.Kind = result.RepeatedCalls
	}
	return f
}

func siteOf(frame traces.Frame) *result.Site {
	if frame.Method == nil || frame.Line == 0 {
		return nil
	}
	return &result.Site{File: frame.Method.File, Line: frame.Line}
}

func statements(all []traces.Statement) []result.Statement {
	shown := []result.Statement{}
	for _, s := range all {
		statement := result.Statement{Statement: s.Text, Calls: s.Calls, Cached: s.Cached, Rows: s.Rows, MS: result.MS(s.Time)}
		if len(s.Callers) > 0 {
			statement.Site = siteOf(s.Callers[0])
		}
		shown = append(shown, statement)
	}
	return shown
}

// complete gives a draft its measurements. proof has the evidence from inside the app, and shown the times to report.
func (p *Prover) complete(f *result.Finding, c *contrast, proof, shown experiment.Comparison) {
	fill(f, proof, shown, p.Target)
	fitStatements(f.SQL, result.MS(c.slow.Time), f.Slow)
	if c.slowProfile != nil && f.Tree == nil {
		f.Tree = fitTree(profile.Tree(c.slowProfile, c.fastProfile), *f)
	}
	if c.cause.Sampled {
		// The ranking gets them as fitted to the medians, since a stall may have stretched the one window.
		slow, fast := profile.Traces(fitTree(profile.Tree(c.slowProfile, c.fastProfile), *f))
		p.table.CreditProfile(f.Recipe.Slow, slow, c.cause.Method)
		p.table.CreditProfile(f.Recipe.Fast, fast, c.cause.Method)
	}
}

// fill gives a finding its two sides, its tree and its curl line.
func fill(f *result.Finding, proof, shown experiment.Comparison, target curl.Target) {
	slow, fast := proof.Slow.Typical(experiment.Latency), proof.Fast.Typical(experiment.Latency)
	f.Slow, f.Fast = side(proof.Slow, shown.Slow, proof.Method, target), side(proof.Fast, shown.Fast, proof.Method, target)
	f.P, f.Counted, f.Curl = proof.P, proof.Counted, f.Slow.Curl
	f.Recipe.Slow, f.Recipe.Fast = slow.Sequence, fast.Sequence
	f.Tree = fitTree(profile.Tree(slow.Trace, fast.Trace), *f)
	if len(f.Recipe.Worst) == 0 {
		f.Worst = new(f.Slow)
	}
}

// side takes its times from the shown samples, and its counts and the method's share of the time from the traced ones.
func side(traced, shown experiment.Samples, method *traces.Method, target curl.Target) result.Side {
	s, inside := shown.Side(nil), traced.Side(method)
	share := min(1, s.MedianMS/max(inside.MedianMS, 0.01))
	s.MethodMS, s.CPUMS = min(s.MedianMS, result.Round(share*inside.MethodMS)), result.Round(share*inside.CPUMS)
	s.Work, s.Allocations, s.Statements = inside.Work, inside.Allocations, inside.Statements
	typical := shown.Typical(experiment.Latency)
	s.Curl = target.Line(typical.Record.Visit.Transcript(), typical.Record.Cookies)
	return s
}

// fitStatements scales statements from the sending that they were seen in to a side's median, so that no part is longer than its whole.
func fitStatements(all []result.Statement, seenInMS float64, whole result.Side) {
	sum := 0.0
	for _, s := range all {
		sum += s.MS
	}
	share := min(1, whole.MedianMS/max(seenInMS, 0.01), cmp.Or(whole.MethodMS, whole.MedianMS)/max(sum, 0.01))
	for i := range all {
		all[i].MS = float64(int64(100*share*all[i].MS)) / 100
	}
}

// fitTree scales the frames of a tree in the same way.
func fitTree(frames []result.Frame, f result.Finding) []result.Frame {
	if len(frames) == 0 {
		return nil
	}
	slow, fast := min(1, f.Slow.MedianMS/max(frames[0].SlowMS, 0.01)), min(1, f.Fast.MedianMS/max(frames[0].FastMS, 0.01))
	for i := range frames {
		frames[i].SlowMS, frames[i].FastMS = result.Round(slow*frames[i].SlowMS), result.Round(fast*frames[i].FastMS)
	}
	return frames
}

// Refresh gives a finding of another run the samples, statements and lines of new measurements
// of its two sequences. It fails if they do not show its method, which may have been renamed.
func Refresh(f result.Finding, slow, fast experiment.Samples, target curl.Target) (result.Finding, bool) {
	var method *traces.Method
	if len(slow) > 0 && slow[0].Trace != nil {
		method = f.Method
	}
	fresh := experiment.Compare(slow, fast, method, experiment.DefaultPolicy(mining.Threshold{}))
	typical := fresh.Slow.Typical(experiment.Latency)
	if fresh.Verdict == experiment.Unmeasured || experiment.Within(method).Of(typical) == 0 {
		return f, false
	}
	if method != nil {
		f.Method, f.Path = moved(f.Method, typical.Trace), slices.Clone(f.Path)
		for i, m := range f.Path {
			f.Path[i] = moved(m, typical.Trace)
		}
	}
	fill(&f, fresh, fresh, target)
	if typical.SQL != nil {
		f.SQL = recount(f.SQL, slices.Concat(typical.SQL, typical.Calls))
		fitStatements(f.SQL, result.MS(typical.Time), f.Slow)
	}
	return f, true
}

// moved returns a method with the file and line that it has in a trace.
func moved(m *traces.Method, trace *traces.Trace) *traces.Method {
	if i := slices.IndexFunc(trace.Nodes, func(n traces.Node) bool { return n.Method.Name == m.Name }); i >= 0 {
		return trace.Nodes[i].Method
	}
	return m
}

// recount keeps what was worked out about statements, such as their plans, and takes their counts and times from a new sending.
func recount(old []result.Statement, seen []traces.Statement) []result.Statement {
	counted := slices.Clone(old)
	for i := range counted {
		c := &counted[i]
		c.Calls, c.Cached, c.Rows, c.MS = 0, 0, 0, 0
		for _, s := range seen {
			if s.Text == c.Statement {
				c.Calls, c.Cached, c.Rows, c.MS = c.Calls+s.Calls, c.Cached+s.Cached, c.Rows+s.Rows, c.MS+result.MS(s.Time)
			}
		}
	}
	return counted
}
