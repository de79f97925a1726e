package profile

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
)

// restack sums a trace's samples again, each under the stack that edit makes of its app frames.
func restack(t *traces.Trace, edit func([]*traces.Method) []*traces.Method) *traces.Trace {
	var sum source.Stacks
	self, _ := t.Times()
	stacks := make([][]*traces.Method, len(t.Nodes))
	for i, node := range t.Nodes {
		if node.Parent >= 0 {
			stacks[i] = stacks[node.Parent]
		}
		// A closure stands for the function around it, where that has called it.
		isWithin := slices.ContainsFunc(stacks[i], func(m *traces.Method) bool { return m.Name == node.Method.Within })
		if !node.Method.Library && !isWithin {
			stacks[i] = append(slices.Clip(stacks[i]), node.Method)
		}
		if self[i] > 0 {
			stack, waited := edit(stacks[i]), min(node.Wait, self[i])
			sum.Add(stack, waited, true)
			sum.Add(stack, self[i]-waited, false)
		}
	}
	return sum.Trace()
}

// own leaves only the app's frames. A library's time goes to the frame that called it, by whatever way.
func own(t *traces.Trace) *traces.Trace {
	return restack(t, func(stack []*traces.Method) []*traces.Method { return stack })
}

// Flat charges each sample to its deepest frame of the app, or to cause, which may be nil, if it lies under that.
// Samples show too few of a method's callers for a ranking to go by their paths.
func Flat(t *traces.Trace, cause *traces.Method) *traces.Trace {
	return restack(t, func(stack []*traces.Method) []*traces.Method {
		if cause != nil && slices.ContainsFunc(stack, func(m *traces.Method) bool { return m.Name == cause.Name }) {
			return []*traces.Method{cause}
		}
		return stack[max(0, len(stack)-1):]
	})
}

// Dearest lists the methods of a flat profile that hold some of its time, dearest first.
func Dearest(t *traces.Trace) []result.Member {
	members := []result.Member{}
	for _, node := range Flat(t, nil).Nodes[1:] {
		if float64(node.Time) >= leastShare*float64(t.Nodes[0].Time) {
			members = append(members, result.Member{Method: node.Method, Score: result.MS(node.Time)})
		}
	}
	slices.SortStableFunc(members, func(a, b result.Member) int { return cmp.Compare(b.Score, a.Score) })
	return members
}

// manyCallers make a function a helper even if they are all handlers.
const manyCallers = 5

// Callers has the functions of the app that have been seen to call each method, and for each whether it is a handler: one that a library calls.
type Callers map[string]map[string]bool

// Learn adds the calls of a trace.
func (c Callers) Learn(t *traces.Trace) {
	isHandler := map[string]bool{}
	for _, node := range t.Nodes[1:] {
		if t.Nodes[node.Parent].Method.Library {
			isHandler[node.Method.Name] = true
		}
	}
	t = own(t)
	for _, node := range t.Nodes {
		if node.Parent <= 0 {
			continue
		}
		if c[node.Method.Name] == nil {
			c[node.Method.Name] = map[string]bool{}
		}
		caller := t.Nodes[node.Parent].Method
		c[node.Method.Name][cmp.Or(caller.Within, caller.Name)] = isHandler[caller.Name]
	}
}

// Blame returns the deepest frame of the app that holds most of what a slow profile has over its
// twin's, which may be nil, short of a helper that several functions call. It names none for less than least.
func (c Callers) Blame(slow, twin *traces.Trace, least time.Duration) mining.Cause {
	slow = own(slow)
	_, extra := slow.Times()
	if twin != nil {
		twin = own(twin)
		_, total := twin.Times()
		for i, j := range slow.Match(twin) {
			if j >= 0 {
				extra[i] -= total[j]
			}
		}
	}
	path := descend(slow, extra, least)
	for len(path) > 1 && c.isHelper(slow.Nodes[path[len(path)-1]].Method) {
		path = path[:len(path)-1]
	}
	if len(path) == 0 {
		return mining.Cause{}
	}
	var cause mining.Cause
	for _, i := range path {
		cause.Path = append(cause.Path, slow.Nodes[i].Method)
	}
	at := path[len(path)-1]
	cause.Method, cause.Waiting = slow.Nodes[at].Method, 2*waited(slow, at) >= extra[at]
	return cause
}

// isHelper leaves the blame with a function that only a few handlers share: it is their common work, and the place to fix.
func (c Callers) isHelper(m *traces.Method) bool {
	callers := slices.Collect(maps.Values(c[m.Name]))
	return m.Helper || len(callers) >= manyCallers || (len(callers) > 1 && slices.Contains(callers, false))
}

// descend starts at the dearest of the threads' outermost frames. It goes down while
// one callee holds half of its caller's extra time, and a third of the first frame's.
func descend(t *traces.Trace, extra []time.Duration, least time.Duration) (path []int) {
	for at := 0; ; {
		next := -1
		for i, node := range t.Nodes {
			if int(node.Parent) == at && (next < 0 || extra[i] > extra[next]) {
				next = i
			}
		}
		if next < 0 || extra[next] < least || (at > 0 && (2*extra[next] <= extra[at] || 3*extra[next] <= extra[path[0]])) {
			return path
		}
		at, path = next, append(path, next)
	}
}

// waited sums the waits of a node and all below it.
func waited(t *traces.Trace, at int) time.Duration {
	sums := make([]time.Duration, len(t.Nodes))
	for i, node := range slices.Backward(t.Nodes) {
		if sums[i] += node.Wait; node.Parent >= 0 {
			sums[node.Parent] += sums[i]
		}
	}
	return sums[at]
}
