package analyze

import (
	"slices"
	"time"

	"github.com/gaprof/gaprof/traces"
)

// maxPaths bounds the call paths of one trace. A call on any other path hangs under the root, so its method keeps its time.
const maxPaths = 8192

// Why an event is dropped.
const (
	noEntry  = "a return has no entry"
	noReturn = "a call never returns"
)

var root = &traces.Method{Name: "request", Library: true}

// thread sums the events of one outermost call into a tree.
type thread struct {
	name string
	// nodes have only their own time until the trace is made.
	nodes    []traces.Node
	children map[edge]int32
	stack    []call
	// running has the node of each method on the stack. A recursion is folded into it.
	running map[*traces.Method]int32
	tally
}

type edge struct {
	parent int32
	method *traces.Method
}

// call is one that has not returned.
type call struct {
	node    int32
	recurs  bool
	line    int
	start   time.Duration
	callees time.Duration
}

// reset returns an empty thread. It reuses t, which may be nil, unless that has grown large and slow to clear.
func (t *thread) reset(name string) *thread {
	if t == nil || len(t.nodes) > 256 {
		t = &thread{children: map[edge]int32{}, running: map[*traces.Method]int32{}}
	}
	clear(t.children)
	t.name, t.nodes, t.tally = name, append(t.nodes[:0], traces.Node{Method: root, Parent: -1, Calls: 1}), tally{}
	return t
}

func (t *thread) weight() int { return len(t.nodes) + len(t.stack) + threadWeight }

// apply takes the thread's next event. With flat, it adds no path but from the root.
func (t *thread) apply(e event, flat bool) {
	t.events++
	node, isRunning := t.running[e.method]
	switch {
	case e.returns && !isRunning:
		t.drop(1, e.line, noEntry)
	case e.returns:
		for t.stack[len(t.stack)-1].node != node { // as after an exception
			t.abandon()
		}
		c := t.stack[len(t.stack)-1]
		took := max(e.at-c.start, c.callees)
		t.nodes[node].Time += took - c.callees
		t.pop(took)
	case isRunning:
		t.nodes[node].Recursions++
		t.stack = append(t.stack, call{node: node, recurs: true, line: e.line, start: e.at})
	default:
		node = t.child(e.method, flat || len(t.nodes) >= maxPaths)
		t.nodes[node].Calls++
		t.stack, t.running[e.method] = append(t.stack, call{node: node, line: e.line, start: e.at}), node
	}
}

func (t *thread) child(m *traces.Method, flat bool) int32 {
	e := edge{method: m}
	if len(t.stack) > 0 {
		e.parent = t.stack[len(t.stack)-1].node
	}
	node, ok := t.children[e]
	if !ok && flat {
		e.parent = 0
		node, ok = t.children[e]
	}
	if !ok {
		node = int32(len(t.nodes))
		t.nodes, t.children[e] = append(t.nodes, traces.Node{Method: m, Parent: e.parent}), node
	}
	return node
}

// abandon drops the innermost call. Its callees count, and its own time, which is unknown, stays with its caller.
func (t *thread) abandon() {
	c := t.stack[len(t.stack)-1]
	t.drop(1, c.line, noReturn)
	t.pop(c.callees)
}

func (t *thread) pop(took time.Duration) {
	last := len(t.stack) - 1
	if c := t.stack[last]; !c.recurs {
		delete(t.running, t.nodes[c.node].Method)
	}
	t.stack = t.stack[:last]
	if last > 0 {
		t.stack[last-1].callees += took
	}
}

// hasSwallowed reports whether an unfinished trace holds calls that look like traces of their own.
func (t *thread) hasSwallowed(outermost map[*traces.Method]bool) bool {
	return t.nodes[1].Recursions > 0 || slices.ContainsFunc(t.nodes[2:], func(n traces.Node) bool { return outermost[n.Method] })
}

// trace ends the thread's calls, and returns a copy of its tree.
func (t *thread) trace() *traces.Trace {
	for len(t.stack) > 0 {
		t.abandon()
	}
	nodes := slices.Clone(t.nodes)
	for i := len(nodes) - 1; i > 0; i-- {
		nodes[nodes[i].Parent].Time += nodes[i].Time
	}
	return &traces.Trace{Nodes: nodes}
}
