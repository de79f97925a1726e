package traces

import (
	"slices"
	"time"
)

// root stands above the stacks of all threads.
var root = &Method{Name: "request", Library: true}

// maxNodes bounds a tree of samples. Beyond it, the time of a new path stays with its caller.
const maxNodes = 1 << 16

// Stacks sums samples into a trace. The zero value is empty.
type Stacks struct {
	nodes    []Node
	children map[edge]int32
	// path and frames are buffers.
	path   []int32
	frames []Frame
}

type edge struct {
	parent int32
	name   string
}

// Add adds a stack, outermost frame first, that stands for so much time. Recursion, indirect
// too, is folded into the outermost frame of the method, so that the tree does not grow with the input.
func (s *Stacks) Add(stack []*Method, d time.Duration, waiting bool) {
	s.frames = s.frames[:0]
	for _, m := range stack {
		s.frames = append(s.frames, Frame{Method: m})
	}
	s.AddFrames(s.frames, d, waiting)
}

// AddFrames is Add for a stack that has the lines of its calls. A node keeps the line of its first sample.
func (s *Stacks) AddFrames(stack []Frame, d time.Duration, waiting bool) {
	if s.nodes == nil {
		s.nodes, s.children = []Node{{Method: root, Parent: -1}}, map[edge]int32{}
	}
	s.path = append(s.path[:0], 0)
	for i, frame := range stack {
		m := frame.Method
		// A library's frames recur in every filter chain and callback, and must not swallow the app's frames between them.
		outer := slices.IndexFunc(s.path, func(at int32) bool { return s.nodes[at].Method.Name == m.Name })
		if outer > 0 && (!m.Library || !slices.ContainsFunc(s.path[outer:], s.isApp)) {
			s.path = s.path[:outer+1]
		} else if child, ok := s.child(s.path[len(s.path)-1], m); ok {
			s.path = append(s.path, child)
			if i > 0 && s.nodes[child].Line == 0 {
				s.nodes[child].Line = stack[i-1].Line
			}
		}
	}
	for _, at := range s.path {
		s.nodes[at].Time += d
	}
	if waiting {
		s.nodes[s.path[len(s.path)-1]].Wait += d
	}
}

func (s *Stacks) isApp(at int32) bool { return !s.nodes[at].Method.Library }

func (s *Stacks) child(parent int32, m *Method) (int32, bool) {
	at, ok := s.children[edge{parent, m.Name}]
	if !ok && len(s.nodes) < maxNodes {
		at, ok = int32(len(s.nodes)), true
		s.nodes, s.children[edge{parent, m.Name}] = append(s.nodes, Node{Method: m, Parent: parent}), at
	}
	return at, ok
}

// Paths returns the stack of each node as AddFrames takes it: outermost first, and without the root.
func (t *Trace) Paths() [][]Frame {
	paths := make([][]Frame, len(t.Nodes))
	for i := 1; i < len(t.Nodes); i++ {
		node := t.Nodes[i]
		paths[i] = slices.Concat(paths[node.Parent], []Frame{{Method: node.Method}})
		if caller := len(paths[i]) - 2; caller >= 0 {
			paths[i][caller].Line = node.Line
		}
	}
	return paths
}

// Trace returns the sum. With no samples, it is a root that took no time.
func (s *Stacks) Trace() *Trace {
	s.Add(nil, 0, false)
	return &Trace{Nodes: s.nodes}
}
