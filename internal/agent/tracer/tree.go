// Package tracer builds the call tree of a request while the request runs.
//
// It is compiled into the app as part of package runtime, where it can reach
// the current goroutine and is invisible to the race detector. So it imports
// only sync/atomic, for which the runtime has a twin, and lets no local variable
// or closure escape. Other packages reach its exported functions by linkname,
// and hold its types only as opaque pointers.
//
// Each goroutine writes its own nodes, without locks. Encode merges them by
// path, and may read them while they are written: nodes are published
// atomically and never move, so the worst it sees is a slightly stale number.
package tracer

import "sync/atomic"

const (
	// maxNodes bounds a trace at about 9 MB. Calls that would need more nodes stay with their caller.
	maxNodes  = 1 << 16
	nodeBytes = 144
	// Nodes are allocated in chunks that start small, because most goroutines need few.
	minChunk, maxChunk = 4, 64
)

// Method describes an instrumented function. Package rewrite declares the same layout in each package of the app.
type Method struct {
	name, file string
	line       int32
	// within is the length of the enclosing function's name, and 0 unless this is a closure.
	within int32
	// recursive says that the function lies on a cycle of its package's static call graph.
	recursive bool
	// helper says that the source shows the function to be shared.
	helper bool
	// id is the position in reported plus one, and 0 until the method is first encoded.
	id int32
	// cells is the number of its sites, which sites describes in the format of that package.
	cells int32
	sites string
}

// Describe returns what a profile shows of m.
func Describe(m *Method) (name, file string, line, within int) {
	return m.name, m.file, int(m.line), int(m.within)
}

// Node is one goroutine's share of a call path.
type Node struct {
	// loops and activation come first: instrumented code reaches them through the node's address.
	loops int64
	// activation is that of the latest call, and sheet has the counters. Both are nil unless the method is probed.
	activation *Activation
	sheet      *sheet

	calls, recursions int64
	self, wait        int64

	method *Method
	thread *thread
	// parent places the node in the tree. It may belong to another thread.
	parent *Node
	// scope is the node under which the callees hang: the node itself, unless it is folded.
	scope *Node
	// child and sibling list the nodes entered from this scope, for their thread alone.
	child, sibling *Node
	// next lists a thread's nodes in order of creation, for Encode.
	next       atomic.Pointer[Node]
	statements atomic.Pointer[Statement]
	// idle lists the threads started here that no goroutine uses at present. The trace's guard protects it.
	idle *thread

	// slot is scratch space for Encode.
	slot int32
	// streak counts tiny calls in a row, and skip the calls still to go untimed.
	streak, skip uint8
	// folded marks a re-entry of a method on the path. It is reported as part of the outer node.
	folded bool
}

// callee returns the node for a call of m from scope, or nil if the trace is full.
func (th *thread) callee(scope *Node, m *Method) *Node {
	for n := scope.child; n != nil; n = n.sibling {
		if n.method == m {
			return n
		}
	}
	n := th.allocate()
	if n == nil {
		return nil
	}
	n.method, n.parent, n.scope = m, scope, n
	for outer := scope; outer != nil; outer = outer.parent {
		if outer.method == m {
			n.fold(outer, scope)
			break
		}
	}
	if th.trace.probes != nil {
		n.sheet = th.trace.sheetFor(m)
	}
	n.sibling, scope.child = scope.child, n
	th.publish(n)
	return n
}

// fold makes n a re-entry of outer. True recursion goes on from the outer
// place in the tree. But a function that is re-entered only through function
// values is a dispatcher, such as the Next of a middleware chain. What it calls
// stays under scope, or a handler would lose its callees to the dispatcher above it.
func (n *Node) fold(outer, scope *Node) {
	n.folded, n.parent = true, outer.parent
	if !n.method.recursive {
		n.scope = scope
	}
}

// allocate returns a blank node, or nil if the trace is full.
func (th *thread) allocate() *Node {
	if len(th.spare) == 0 {
		size := min(max(2*th.chunk, minChunk), maxChunk)
		if !th.trace.reserve(size) {
			return nil
		}
		th.chunk, th.spare = size, make([]Node, size)
	}
	n := &th.spare[0]
	th.spare = th.spare[1:]
	n.thread = th
	return n
}

func (th *thread) publish(n *Node) {
	th.last.next.Store(n)
	th.last = n
}
