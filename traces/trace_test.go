package traces

import (
	"slices"
	"testing"
	"time"
)

func node(name string, parent int32, d time.Duration) Node {
	return Node{Method: &Method{Name: name}, Parent: parent, Time: d}
}

func TestTimesCountNothingTwice(t *testing.T) {
	// The handler waits for a goroutine that its quick callee started.
	trace := Trace{Nodes: []Node{node("root", -1, 100), node("handler", 0, 90), node("spawn", 1, 5), node("worker", 2, 70)}}
	self, total := trace.Times()
	if !slices.Equal(self, []time.Duration{10, 20, 0, 70}) || !slices.Equal(total, []time.Duration{100, 90, 70, 70}) {
		t.Errorf("self %v, total %v", self, total)
	}
}

func TestMatchGoesByPath(t *testing.T) {
	slow := Trace{Nodes: []Node{node("root", -1, 0), node("a", 0, 0), node("helper", 1, 0), node("b", 0, 0), node("helper", 3, 0)}}
	fast := Trace{Nodes: []Node{node("root", -1, 0), node("b", 0, 0), node("helper", 1, 0)}}
	if got := slow.Match(&fast); !slices.Equal(got, []int32{0, -1, -1, 1, 2}) {
		t.Error(got)
	}
}
