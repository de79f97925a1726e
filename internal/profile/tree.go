// Package profile prepares call trees for display: a slow one beside its twin, or the methods of one profile.
package profile

import (
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
)

// maxFrames bounds a tree for display, and leastShare of the root is the least time that one of its frames has.
const (
	maxFrames  = 250
	leastShare = 0.004
)

// Tree returns the paths of a slow trace that hold some of its time, each with its time in the twin, which may be nil.
func Tree(slow, twin *traces.Trace) []result.Frame {
	if slow == nil {
		return nil
	}
	if twin == nil {
		twin = &traces.Trace{}
	}
	match := slow.Match(twin)
	_, slowTotal := slow.Times()
	_, twinTotal := twin.Times()
	least := time.Duration(leastShare * float64(slowTotal[0]))
	if len(slowTotal) > maxFrames {
		least = max(least, slices.Sorted(slices.Values(slowTotal))[len(slowTotal)-maxFrames-1])
	}
	var frames []result.Frame
	places := make([]int, len(slow.Nodes))
	for i, node := range slow.Nodes {
		if i > 0 && slowTotal[i] <= least { // a parent has at least its child's time, so none is left out above a frame that stays
			continue
		}
		frame := result.Frame{Method: node.Method, Parent: -1, Library: node.Method.Library, SlowMS: result.MS(slowTotal[i]), SlowCalls: node.Calls + node.Recursions}
		if i > 0 {
			frame.Parent = places[node.Parent]
		}
		if j := match[i]; j >= 0 {
			frame.FastMS, frame.FastCalls = result.MS(twinTotal[j]), twin.Nodes[j].Calls+twin.Nodes[j].Recursions
		}
		places[i], frames = len(frames), append(frames, frame)
	}
	return frames
}

// Methods lists the app's methods that hold some of a profile's time, the slowest first.
func Methods(t *traces.Trace) []result.Member {
	members := []result.Member{}
	for _, r := range mining.Flatten(t) {
		if r.Score >= leastShare*result.MS(t.Nodes[0].Time) {
			members = append(members, result.Member{Method: r.Method, Score: result.Round(r.Score)})
		}
	}
	return members
}

// Traces is the reverse of Tree, as far as that keeps the paths and their times.
func Traces(frames []result.Frame) (slow, twin *traces.Trace) {
	slow, twin = &traces.Trace{}, &traces.Trace{}
	for _, frame := range frames {
		method := *frame.Method
		method.Library = frame.Library
		node := traces.Node{Method: &method, Parent: int32(frame.Parent), Time: time.Duration(frame.SlowMS * float64(time.Millisecond))}
		slow.Nodes = append(slow.Nodes, node)
		node.Time = time.Duration(frame.FastMS * float64(time.Millisecond))
		twin.Nodes = append(twin.Nodes, node)
	}
	return slow, twin
}
