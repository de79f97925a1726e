package mining

import (
	"slices"
	"strings"
	"time"

	"github.com/gaprof/gaprof/traces"
)

// hotspot returns the deepest function under a method that holds most of the method's extra time, and the app's last frame
// on the way there. The method may be nil for the whole request, and the twin nil for one that took no time.
func hotspot(slow, twin *traces.Trace, under *traces.Method) (*traces.Method, traces.Frame) {
	if under == nil {
		under = slow.Nodes[0].Method
	}
	// Times are summed by function, since a parser reaches its hot function by many paths.
	extra := timesUnder(slow, under)
	for name, d := range timesUnder(twin, under) {
		extra[name] -= d
	}
	isHot := func(m *traces.Method) bool { return 2*extra[m.Name] > max(extra[under.Name], 0) }
	// The hottest node is the one with the most hot functions on its path, and then the most time.
	_, total := slow.Times()
	depths, hottest := make([]int, len(slow.Nodes)), 0
	for i, inside := range slow.Under(under) {
		node := slow.Nodes[i]
		if !inside || i == 0 {
			continue
		}
		depths[i] = depths[node.Parent]
		if !isHot(node.Method) {
			continue
		}
		depths[i]++
		if depths[i] > depths[hottest] || (depths[i] == depths[hottest] && total[i] > total[hottest]) {
			hottest = i
		}
	}
	var path []traces.Node
	for at := hottest; at > 0; at = int(slow.Nodes[at].Parent) {
		path = append(path, slow.Nodes[at])
	}
	slices.Reverse(path)
	return aboveRuntime(path, isHot)
}

// aboveRuntime picks the hot spot on a path. The runtime's allocator and the insides of the standard library tell
// a reader nothing, so it is the last function of a dependency, or else the first that the app called.
func aboveRuntime(path []traces.Node, isHot func(*traces.Method) bool) (spot *traces.Method, line traces.Frame) {
	for _, node := range path {
		m := node.Method
		if line.Method != nil && spot == line.Method {
			line.Line = node.Line
		}
		switch {
		case !m.Library && m.Package == "":
			spot, line = m, traces.Frame{Method: m}
		case isHot(m) && (isDependency(m) || spot == line.Method):
			spot = m
		}
	}
	return spot, line
}

// isDependency reports whether a function is of a named library other than Go's own, whose version is that of Go.
func isDependency(m *traces.Method) bool {
	return m.Package != "" && !strings.HasPrefix(m.Version, "go1")
}

// timesUnder returns each function's time with its callees, within one method. The trace may be nil.
func timesUnder(t *traces.Trace, under *traces.Method) map[string]time.Duration {
	times := map[string]time.Duration{}
	if t == nil {
		return times
	}
	_, total := t.Times()
	inside := t.Under(under)
	for i, node := range t.Nodes {
		isNested := false
		for at := node.Parent; at >= 0 && inside[at] && !isNested; at = t.Nodes[at].Parent {
			isNested = t.Nodes[at].Method.Name == node.Method.Name
		}
		if inside[i] && !isNested {
			times[node.Method.Name] += total[i]
		}
	}
	return times
}
