package mining

import (
	"slices"
	"time"
)

const (
	// repeatFactor is how many times more calls make a loop the cause, rather than what it calls. Twice as many
	// is what one more branch or a retry gives. A call that takes so many times longer has itself become slower.
	repeatFactor = 3
	// utilityCallers make a function a utility, wherever it is called from. A defect that so many share would show in all of them.
	utilityCallers = 5
	// helperCallers make the functions within a function as shared as it is. Two may be two routes to one feature.
	helperCallers = 3
	// slowCall is the time of a call that is a cause by itself, however often it is made. The time
	// of a quicker one triples with a cache miss. It is the default gap between a finding and its twin.
	slowCall = 8 * time.Millisecond
)

// frame is one step of the path to a hot spot, in a slow request and in a fast one.
type frame struct {
	context int32
	// fast is zero if the fast request did not get there.
	slow, fast visit
}

func (f frame) isInBoth() bool { return f.fast.time > 0 }

// climb returns the index of the frame to blame for the time at the end of a
// path: the deepest one that a developer would change. It is -1 if the app has none on the path.
func (g *graph) climb(path []frame) int {
	handler := g.handler(path)
	if handler < 0 {
		return -1
	}
	at := len(path) - 1
	holdsLoop := false
	if repeated := g.repeated(path, handler); repeated >= 0 {
		at, holdsLoop = repeated-1, true
	}
	for at > handler {
		next := g.above(path, at, handler, holdsLoop)
		if next == at {
			break
		}
		at = next
	}
	return at
}

func (g *graph) methodOf(f frame) *method { return g.contexts[f.context].method }

// above returns the frame that should be blamed instead of the one at, or at itself.
func (g *graph) above(path []frame, at, handler int, holdsLoop bool) int {
	m := g.methodOf(path[at])
	if m.Library {
		return at - 1
	}
	if m.Within != "" {
		if outer := slices.IndexFunc(path[:at], func(f frame) bool { return g.methodOf(f).Name == m.Within }); outer >= handler {
			return outer
		}
	}
	callers := g.callers(m)
	switch {
	case g.keepShared:
		return at
	case callers >= utilityCallers:
		return at - 1
	case holdsLoop:
		return at
	case g.isSmallHelper(path, at, handler):
		return at - 1
	case callers > 1:
		// A function that a few handlers call, each on every request, is their shared defect and no mere helper.
		if at-1 == handler && path[at].isInBoth() {
			return at
		}
		return at - 1
	}
	// The insides of a helper are as shared as the helper, unless only the slow request enters them.
	if helper := g.sharedAbove(path, at, handler); helper >= 0 && (path[at].isInBoth() || !path[helper].isInBoth()) {
		return max(helper-1, handler)
	}
	return at
}

// isSmallHelper reports whether a frame at the end of a path is a helper by its source, or is all that such a helper calls.
// A run may have seen only one of its callers.
func (g *graph) isSmallHelper(path []frame, at, handler int) bool {
	last := len(path) - 1
	if g.methodOf(path[at]).Helper {
		return at >= last-1
	}
	isCalledOnce := at == last && path[at].slow.calls <= 1
	return isCalledOnce && at-1 > handler && g.methodOf(path[at-1]).Helper
}

// repeated returns the first frame that is slow because it is called more often, or -1.
func (g *graph) repeated(path []frame, handler int) int {
	for i := handler + 1; i < len(path); i++ {
		f, m := path[i], g.methodOf(path[i])
		if f.slow.calls < repeatFactor*max(1, f.fast.calls) {
			continue
		}
		isHandlers := i-1 == handler
		isSlower := f.isInBoth() && f.slow.perCall >= repeatFactor*f.fast.perCall
		isOwnCode := !f.slow.sql && !m.Helper && g.callers(m) == 1
		switch {
		case isSlower && (isHandlers || f.slow.perCall >= slowCall):
			// Each call has become slower too, so the cause lies further down.
		case isHandlers && !f.isInBoth() && isOwnCode:
			// The handler's loop is not new. What it calls is.
		default:
			return i
		}
	}
	return -1
}

// callers counts the functions that call a method, in all endpoints.
func (g *graph) callers(m *method) int {
	seen := map[string]bool{}
	for _, id := range m.contexts {
		if parent := g.contexts[id].parent; parent >= 0 && len(seen) < utilityCallers {
			seen[g.contexts[parent].method.function()] = true
		}
	}
	return len(seen)
}

// sharedAbove follows all the paths to a frame's method upwards, and returns the
// frame at which they part, if that has helperCallers. It is -1 otherwise.
func (g *graph) sharedAbove(path []frame, at, handler int) int {
	others := slices.Clone(g.methodOf(path[at]).contexts)
	for ; at > handler && len(others) > 1; at-- {
		ours := g.methodOf(path[at-1]).function()
		callers := map[string]bool{}
		var same []int32
		for _, id := range others {
			parent := g.contexts[id].parent
			if parent < 0 {
				continue
			}
			caller := g.contexts[parent].method.function()
			callers[caller] = true
			if caller == ours {
				same = append(same, parent)
			}
		}
		if len(callers) >= helperCallers {
			return at
		}
		others = same
	}
	return -1
}

// handler returns the frame at which a path leaves the router and its
// middleware: the first that is this endpoint's alone and on all its requests,
// or else the first that some endpoint does without. It is -1 if the app has no frame on the path.
func (g *graph) handler(path []frame) int {
	traced := 0
	for _, count := range g.traces {
		traced += min(count, 1)
	}
	first, particular := -1, -1
	for i, f := range path {
		m := g.methodOf(f)
		if m.Library {
			continue
		}
		endpoints := g.endpoints(m)
		if endpoints == 1 && !g.isOptional(f.context) {
			return i
		}
		if first < 0 {
			first = i
		}
		if particular < 0 && endpoints < traced && !g.isOptional(f.context) {
			particular = i
		}
	}
	return max(first, particular)
}

// endpoints counts those that reach a method.
func (g *graph) endpoints(m *method) int {
	if len(m.contexts) != m.counted {
		seen := map[int]bool{}
		for _, id := range m.contexts {
			seen[g.contexts[id].endpoint] = true
		}
		m.counted, m.endpoints = len(m.contexts), len(seen)
	}
	return m.endpoints
}
