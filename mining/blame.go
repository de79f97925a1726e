package mining

import (
	"cmp"
	"slices"
	"time"

	"github.com/gaprof/gaprof/traces"
)

// maxStatements is how many of a cause's statements are worth showing.
const maxStatements = 3

// Cause is what tells a slow trace from its twin.
type Cause struct {
	// Method is nil if no method of the app is to blame.
	Method *traces.Method
	// Path runs from the handler down to Method.
	Path []*traces.Method
	// SQL has the statements under Method that hold a good part of the extra time, dearest first.
	SQL []traces.Statement
	// InSQL and Waiting say that most of the extra time went to statements, or to being blocked otherwise.
	InSQL, Waiting bool
	// Repeated says that the method makes some call several times as often, and
	// RoundTrips that each of those is a statement or blocks: an N+1.
	Repeated, RoundTrips bool
}

// Blame subtracts a fast trace from a slow one, path by path, follows the extra
// time that is charged to the suspect down to its hot spot, and climbs back
// from there past helpers, closures and calls that are merely repeated.
func (t *Table) Blame(s *Suspect, slowSeen, fastSeen traces.Evidence) Cause {
	slow, fast := slowSeen.Trace, fastSeen.Trace
	if slow == nil || fast == nil {
		return Cause{}
	}
	contexts, twin := t.graph.locate(s.Endpoint, slow, nil), slow.Match(fast)
	slowSelf, slowTotal := slow.Times()
	fastSelf, fastTotal := fast.Times()
	extra := make([]time.Duration, len(slow.Nodes))
	for i, node := range slices.Backward(slow.Nodes) {
		if t.graph.owner(contexts[i]) == s.owner {
			if extra[i] += slowSelf[i]; twin[i] >= 0 {
				extra[i] -= fastSelf[twin[i]]
			}
		}
		if node.Parent >= 0 {
			extra[node.Parent] += extra[i]
		}
	}
	nodes := descend(slow, extra)
	slowSQL, fastSQL := sqlTimes(slowSeen), sqlTimes(fastSeen)
	path := make([]frame, len(nodes))
	for k, i := range nodes {
		if path[k] = (frame{context: contexts[i], slow: visitOf(slow, i, slowTotal, slowSQL)}); twin[i] >= 0 {
			path[k].fast = visitOf(fast, int(twin[i]), fastTotal, fastSQL)
			path[k].fast.time = max(1, path[k].fast.time)
		}
	}
	blamed := t.graph.climb(path)
	if blamed < 0 {
		return Cause{}
	}
	cause := Cause{Method: slow.Nodes[nodes[blamed]].Method}
	for _, i := range nodes[min(t.graph.handler(path), blamed) : blamed+1] {
		cause.Path = append(cause.Path, slow.Nodes[i].Method)
	}
	cause.Repeated = slices.ContainsFunc(path[blamed:], func(f frame) bool { return f.slow.calls >= 2*repeatFactor*max(1, f.fast.calls) })
	cause.explain(slowSeen, fastSeen, slowSelf)
	return cause
}

// descend goes down from the root while one child holds half of the extra time or more.
func descend(trace *traces.Trace, extra []time.Duration) []int {
	path := []int{0}
	for i, node := range trace.Nodes { // children come after their parents
		if at := path[len(path)-1]; int(node.Parent) == at && 2*extra[i] > extra[at] && extra[i] > 0 {
			path = append(path, i)
		}
	}
	return path
}

// explain says where the time under the blamed method went.
func (c *Cause) explain(slow, fast traces.Evidence, self []time.Duration) {
	extra := slow.Trace.Within(c.Method) - fast.Trace.Within(c.Method)
	before := statementsUnder(fast, c.Method)
	var inSQL, waiting time.Duration
	for _, statement := range statementsUnder(slow, c.Method) {
		var twin traces.Statement
		if i := slices.IndexFunc(before, func(s traces.Statement) bool { return s.Text == statement.Text }); i >= 0 {
			twin = before[i]
		}
		inSQL += statement.Time - twin.Time
		isRepeated := statement.Calls >= 2*repeatFactor*max(1, twin.Calls)
		if (10*(statement.Time-twin.Time) >= extra || isRepeated) && len(c.SQL) < maxStatements {
			c.SQL, c.RoundTrips = append(c.SQL, statement), c.RoundTrips || isRepeated
		}
	}
	for i, inside := range slow.Trace.Under(c.Method) {
		if inside {
			waiting += min(slow.Trace.Nodes[i].Wait, self[i])
		}
	}
	c.InSQL = 2*inSQL >= extra && c.SQL != nil
	c.Waiting = 2*waiting >= extra && !c.InSQL
	c.RoundTrips = c.RoundTrips || (c.Repeated && c.Waiting)
}

// statementsUnder sums the statements of a method and its callees by text, dearest first.
func statementsUnder(e traces.Evidence, m *traces.Method) (sums []traces.Statement) {
	for _, s := range e.Under(m) {
		if i := slices.IndexFunc(sums, func(sum traces.Statement) bool { return sum.Text == s.Text }); i >= 0 {
			sums[i].Calls, sums[i].Time = sums[i].Calls+s.Calls, sums[i].Time+s.Time
		} else {
			sums = append(sums, s)
		}
	}
	slices.SortStableFunc(sums, func(a, b traces.Statement) int { return cmp.Compare(b.Time, a.Time) })
	return sums
}

// IsHelper reports whether the time of a method is charged to its callers, because it is shared or lies just within a function that is.
func (t *Table) IsHelper(name string) bool {
	m := t.graph.methods[name]
	return m != nil && (m.Helper || t.graph.callers(m) >= 2 || slices.ContainsFunc(m.contexts, func(id int32) bool {
		parent := t.graph.contexts[id].parent
		return parent >= 0 && t.graph.contexts[parent].method.Helper
	}))
}
