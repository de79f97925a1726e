package otlp

import (
	"cmp"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/gaprof/gaprof/traces"
)

// maxDepth bounds a path. Deeper spans leave their time with the last node.
const maxDepth = 200

var root = &traces.Method{Name: "request", Library: true}

// Tree is the spans of one trace, linked to their parents.
type Tree struct {
	// tops are the spans whose parent is not there, the longest first.
	tops     []Span
	children map[pcommon.SpanID][]Span
}

// Link makes a tree of spans in any order. A span that was delivered twice counts once.
func Link(spans []Span) Tree {
	byID := make(map[pcommon.SpanID]int, len(spans))
	for i, s := range spans {
		byID[s.id] = i
	}
	t := Tree{children: map[pcommon.SpanID][]Span{}}
	for i, s := range spans {
		if _, ok := byID[s.parent]; byID[s.id] == i && ok {
			t.children[s.parent] = append(t.children[s.parent], s)
		} else if byID[s.id] == i {
			t.tops = append(t.tops, s)
		}
	}
	slices.SortStableFunc(t.tops, func(a, b Span) int { return cmp.Compare(b.end-b.start, a.end-a.start) })
	return t
}

// Endpoint names what was asked for: the route of the first server that has one, or else of the outermost span.
func (t Tree) Endpoint() string {
	if len(t.tops) == 0 {
		return ""
	}
	top := t.tops[0]
	for s := top; s.role != database; s = t.children[s.id][0] {
		if s.role == server && s.name == s.route {
			return s.route
		}
		if len(t.children[s.id]) != 1 || (s.route == "" && s.role != client) { // no mere proxy
			break
		}
	}
	return cmp.Or(top.route, top.method.Name)
}

// Failed reports whether the outermost span ended in an error.
func (t Tree) Failed() bool { return len(t.tops) > 0 && t.tops[0].failed }

// Evidence returns the call tree with its statements, and how many spans it holds: all, unless some are their own ancestors.
// Siblings of one name become one node, whose time is that in which any of them was running.
func (t Tree) Evidence() (evidence traces.Evidence, spans int) {
	b := builder{Tree: t, sql: []traces.Statement{}, trace: &traces.Trace{Nodes: []traces.Node{{Method: root, Parent: -1, Calls: 1, Time: covered(t.tops)}}}}
	b.add(0, t.tops, 1)
	return traces.Evidence{Trace: b.trace, SQL: b.sql}, b.spans
}

type builder struct {
	Tree
	trace *traces.Trace
	sql   []traces.Statement
	spans int
}

// add hangs spans under a node.
func (b *builder) add(parent int32, spans []Span, depth int) {
	for _, group := range groupBy(spans, func(s Span) *traces.Method { return s.method }) {
		node := traces.Node{Method: group[0].method, Parent: parent, Calls: int64(len(group)), Time: covered(group)}
		var below []Span
		// The group grows by the spans of its name within it. Those are a recursion or, for a query, a driver under an ORM.
		for i := 0; i < len(group); i++ {
			for _, child := range b.children[group[i].id] {
				if child.method == node.Method {
					group = append(group, child)
					node.Recursions++
				} else {
					below = append(below, child)
				}
			}
		}
		if role := group[0].role; role == client || role == database {
			node.Wait = max(0, node.Time-covered(below))
		}
		at := int32(len(b.trace.Nodes))
		b.trace.Nodes, b.spans = append(b.trace.Nodes, node), b.spans+len(group)
		b.count(at, group)
		if depth < maxDepth {
			b.add(at, below, depth+1)
		}
	}
}

// count adds the statements of a node's spans. Of a query within a query, the inner one is what the database ran.
func (b *builder) count(node int32, spans []Span) {
	isQuery := func(s Span) bool { return s.statement != "" }
	queries := slices.DeleteFunc(slices.Clone(spans), func(s Span) bool { return !isQuery(s) || slices.ContainsFunc(b.children[s.id], isQuery) })
	for _, runs := range groupBy(queries, func(s Span) string { return s.statement }) {
		b.sql = append(b.sql, traces.Statement{Text: runs[0].statement, Node: node, Calls: int64(len(runs)), Time: covered(runs)})
	}
}

// groupBy keeps the order in which the keys first come.
func groupBy[K comparable](spans []Span, key func(Span) K) (groups [][]Span) {
	index := map[K]int{}
	for _, s := range spans {
		i, ok := index[key(s)]
		if !ok {
			i, groups = len(groups), append(groups, nil)
			index[key(s)] = i
		}
		groups[i] = append(groups[i], s)
	}
	return groups
}

// covered returns the time in which at least one of the spans was running.
func covered(spans []Span) (total time.Duration) {
	var reached time.Duration
	for _, s := range slices.SortedFunc(slices.Values(spans), func(a, b Span) int { return cmp.Compare(a.start, b.start) }) {
		total += max(0, s.end-max(s.start, reached))
		reached = max(reached, s.end)
	}
	return total
}
