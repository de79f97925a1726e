package mining

import (
	"slices"
	"time"

	"github.com/gaprof/gaprof/traces"
)

// blameTree subtracts a fast trace from a slow one, path by path, follows the extra
// time that is charged to the suspect down to its hot spot, and climbs back
// from there past helpers, closures and calls that are merely repeated.
func (t *Table) blameTree(s *Suspect, slow, fast traces.Evidence) Cause {
	path := t.hotPath(s, slow, fast)
	blamed := t.graph.climb(path)
	if blamed < 0 {
		return Cause{Unnamed: OutsideApp}
	}
	cause := Cause{Method: t.graph.methodOf(path[blamed]).Method}
	cause.Repeated = slices.ContainsFunc(path[blamed:], func(f frame) bool { return f.slow.calls >= plainRepeat*max(1, f.fast.calls) })
	cause.explain(slow, fast)
	cause.Hotspot, cause.Line = hotspot(slow.Trace, fast.Trace, cause.Method)
	if cause.InSQL {
		frames := t.graph.aboveWrappers(callersOf(slow, cause.SQL[0]))
		if len(frames) > 0 {
			cause.Line = frames[0]
		}
		if runner := t.graph.runner(path, cause); runner > blamed {
			blamed, cause.Method = runner, t.graph.methodOf(path[runner]).Method
		}
	}
	for i := range cause.SQL {
		cause.SQL[i].Callers = t.graph.aboveRunner(slow, cause.SQL[i], cause.Method)
	}
	if cause.InSQL && len(cause.SQL[0].Callers) > 0 {
		cause.Line = cause.SQL[0].Callers[0]
	}
	for _, f := range path[min(t.graph.handler(path), blamed) : blamed+1] {
		cause.Path = append(cause.Path, t.graph.methodOf(f).Method)
	}
	return cause
}

// hotPath goes down from the root while one child holds most of the extra time that is charged to the suspect.
func (t *Table) hotPath(s *Suspect, slowSeen, fastSeen traces.Evidence) (path []frame) {
	slow, fast := slowSeen.Trace, fastSeen.Trace
	contexts, twin := t.graph.locate(s.Endpoint, slow, nil), slow.Match(fast)
	slowSelf, slowTotal := slow.Times()
	fastSelf, fastTotal := fast.Times()
	extra := make([]time.Duration, len(slow.Nodes))
	for i, node := range slices.Backward(slow.Nodes) {
		if t.graph.owner(contexts[i]) == s.owner {
			extra[i] += slowSelf[i]
			if twin[i] >= 0 {
				extra[i] -= fastSelf[twin[i]]
			}
		}
		if node.Parent >= 0 {
			extra[node.Parent] += extra[i]
		}
	}
	slowSQL, fastSQL := sqlTimes(slowSeen), sqlTimes(fastSeen)
	at := -1
	for i, node := range slow.Nodes { // children come after their parents
		if int(node.Parent) != at || (at >= 0 && 2*extra[i] <= max(extra[at], 0)) {
			continue
		}
		f := frame{context: contexts[i], slow: visitOf(slow, i, slowTotal, slowSQL)}
		if twin[i] >= 0 {
			f.fast = visitOf(fast, int(twin[i]), fastTotal, fastSQL)
			f.fast.time = max(1, f.fast.time)
		}
		at, path = i, append(path, f)
	}
	return path
}

// runner returns the frame that runs a cause's one slow statement, or -1. Such a
// statement is one cause with one fix, however many functions reach it.
func (g *graph) runner(path []frame, c Cause) int {
	m := c.Line.Method
	if c.Repeated || c.RoundTrips || m == nil || m.Within != "" {
		return -1
	}
	return slices.IndexFunc(path, func(f frame) bool { return g.methodOf(f).Name == m.Name })
}

// explain says where the time under the blamed method went.
func (c *Cause) explain(slow, fast traces.Evidence) {
	extra := slow.Trace.Within(c.Method) - fast.Trace.Within(c.Method)
	var inSQL, waiting time.Duration
	for _, r := range rises(slow.Under(c.Method), fast.Under(c.Method)) {
		more := r.slow.Time - r.fast.Time
		inSQL += more
		if (shownShare*more >= extra || r.isRepeated()) && len(c.SQL) < maxStatements {
			c.SQL, c.RoundTrips = append(c.SQL, r.slow), c.RoundTrips || r.isRepeated()
		}
	}
	self, _ := slow.Trace.Times()
	for i, inside := range slow.Trace.Under(c.Method) {
		if inside {
			waiting += min(slow.Trace.Nodes[i].Wait, self[i])
		}
	}
	c.InSQL = 2*inSQL >= extra && c.SQL != nil
	c.Waiting = 2*waiting >= extra && !c.InSQL
	c.RoundTrips = c.RoundTrips || (c.Repeated && c.Waiting)
}

// IsHelper reports whether the time of a method is charged to its callers, because it is shared or lies just within a function that is.
func (t *Table) IsHelper(name string) bool {
	m := t.graph.methods[name]
	return m != nil && (m.Helper || t.graph.callers(m) > 1 || slices.ContainsFunc(m.contexts, func(id int32) bool {
		parent := t.graph.contexts[id].parent
		return parent >= 0 && t.graph.contexts[parent].method.Helper
	}))
}
