// Package traces describes what one request cost in the app under test: its call trees,
// statements and counts, the arithmetic on those, and the Source that delivers them.
// It knows neither how requests are chosen (ga) nor how costs are judged (mining).
package traces

import "time"

// Method is a function of the app. Its Name identifies it, within a run and across runs.
type Method struct {
	Name string `json:"name"`
	File string `json:"file"`
	Line int    `json:"line"`
	// Package and Version name the library that the function belongs to, where that is known.
	Package string `json:"library,omitempty"`
	Version string `json:"version,omitempty"`
	// Within names the function whose body holds this one, if it is a closure.
	Within string `json:"-"`
	// Helper marks a function that its source shows to be shared, whatever callers a run has seen.
	Helper bool `json:"-"`
	// Looped has the bare names that its source calls within loops, with spaces between. Samplers give it, for want of counts.
	Looped string `json:"-"`
	// Library marks code that the app's developers would not change. It is never blamed.
	Library bool `json:"-"`
}

// Node is one call path of a request, summed over all the calls that took it.
type Node struct {
	// Method is never nil. It is shared between traces and must not be changed.
	Method *Method
	// Parent is the index of the calling node, and -1 at the root.
	Parent int32
	// Line is where the parent calls it, or 0 if that is not known. It is not stored.
	Line int
	// Calls counts entries from the parent.
	Calls int64
	// Recursions counts entries made while the method was already on the stack.
	// They are folded into the outermost node, so a tree does not grow with its input.
	Recursions int64
	// Loops counts iterations of the loops in the method's own body.
	Loops int64
	// Time includes callees on the same goroutine or thread.
	Time time.Duration
	// Wait is the time spent blocked in this node itself: asleep, or on a lock, channel or socket.
	Wait time.Duration
}

// Work returns the node's calls and loop iterations.
func (n Node) Work() float64 { return float64(n.Calls + n.Recursions + n.Loops) }

// Trace is the call tree of one request.
type Trace struct {
	// Nodes starts with the root, a Library method, and lists parents before their children.
	// Work that a request starts concurrently hangs under the node that started it.
	Nodes []Node
}

// Times returns each node's time without and with its callees. Concurrent
// children can outlast their parent. The overhang is then taken from the
// ancestor that waited for them, so that no time is counted twice.
func (t *Trace) Times() (self, total []time.Duration) {
	both := make([]time.Duration, 2*len(t.Nodes))
	self, total = both[:len(t.Nodes):len(t.Nodes)], both[len(t.Nodes):]
	for i := len(t.Nodes) - 1; i >= 0; i-- {
		node := &t.Nodes[i]
		self[i] = max(0, node.Time-total[i])
		total[i] += self[i]
		if node.Parent >= 0 {
			total[node.Parent] += total[i]
		}
	}
	return self, total
}

// Match returns, for each node of t, the index of the node of other that has
// the same call path, or -1.
func (t *Trace) Match(other *Trace) []int32 {
	type edge struct {
		parent int32
		name   string
	}
	children := make(map[edge]int32, len(other.Nodes))
	for i, node := range other.Nodes {
		children[edge{node.Parent, node.Method.Name}] = int32(i)
	}
	match := make([]int32, len(t.Nodes))
	for i, node := range t.Nodes {
		match[i] = -1
		parent := int32(-1)
		if node.Parent >= 0 {
			parent = match[node.Parent]
			if parent < 0 {
				continue
			}
		}
		if j, ok := children[edge{parent, node.Method.Name}]; ok {
			match[i] = j
		}
	}
	return match
}

// Under marks the nodes of a method, and all below them.
func (t *Trace) Under(m *Method) []bool {
	inside := make([]bool, len(t.Nodes))
	for i, node := range t.Nodes {
		inside[i] = node.Method.Name == m.Name || (node.Parent >= 0 && inside[node.Parent])
	}
	return inside
}

// Within returns the time in a method and its callees. Concurrent work does not take it past the request's own.
func (t *Trace) Within(m *Method) (total time.Duration) {
	self, _ := t.Times()
	for i, inside := range t.Under(m) {
		if inside {
			total += self[i]
		}
	}
	return min(total, t.Nodes[0].Time)
}
