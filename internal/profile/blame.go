package profile

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
)

// restack sums a trace's samples again, each under the stack that edit makes of its app frames.
func restack(t *traces.Trace, edit func(stack []*traces.Method, waits bool) []*traces.Method) *traces.Trace {
	var sum source.Stacks
	self, _ := t.Times()
	stacks := make([][]*traces.Method, len(t.Nodes))
	for i, node := range t.Nodes {
		if node.Parent >= 0 {
			stacks[i] = stacks[node.Parent]
		}
		// A closure stands for the function around it, where that has called it or handed it to a wrapper.
		if outer := holder(stacks[i], node.Method); outer >= 0 {
			stacks[i] = stacks[i][:outer+1]
		} else if !node.Method.Library {
			stacks[i] = append(slices.Clip(stacks[i]), node.Method)
		}
		if self[i] > 0 {
			waited := min(node.Wait, self[i])
			stack := edit(stacks[i], 2*waited >= self[i])
			sum.Add(stack, waited, true)
			sum.Add(stack, self[i]-waited, false)
		}
	}
	return sum.Trace()
}

// holder returns the last frame whose body holds a closure, however deep, or -1.
func holder(stack []*traces.Method, closure *traces.Method) int {
	if closure.Within == "" {
		return -1
	}
	for i, m := range slices.Backward(stack) {
		// Where Go inlines g into f, it names g's closure f.g.func1.
		isInlined := m.File == closure.File && strings.Contains(closure.Name, "."+bare(m)+".")
		if closure.Within == m.Name || strings.HasPrefix(closure.Name, m.Name+".") || isInlined {
			return i
		}
	}
	return -1
}

// bare returns a method's name without its package or class.
func bare(m *traces.Method) string { return m.Name[strings.LastIndex(m.Name, ".")+1:] }

// own leaves only the app's frames. A library's time goes to the frame that called it, by whatever way.
func own(t *traces.Trace) *traces.Trace {
	return restack(t, func(stack []*traces.Method, _ bool) []*traces.Method { return stack })
}

// Flat charges each sample to the frame that would be blamed for it, or to cause, which may be nil, if it lies under that.
// Samples show too few of a method's callers for a ranking to go by their paths.
func (c Callers) Flat(t *traces.Trace, cause *traces.Method) *traces.Trace {
	return restack(t, func(stack []*traces.Method, waits bool) []*traces.Method {
		if cause != nil && slices.ContainsFunc(stack, func(m *traces.Method) bool { return m.Name == cause.Name }) {
			return []*traces.Method{cause}
		}
		if len(stack) == 0 {
			return nil
		}
		at := c.aboveHelpers(stack)
		if loop := looper(stack, at); waits && loop >= 0 {
			at = min(at, loop)
		}
		return stack[at : at+1]
	})
}

// Dearest lists the methods of a flat profile that hold some of its time, dearest first.
func Dearest(t *traces.Trace) []result.Member {
	members := []result.Member{}
	for _, node := range Callers(nil).Flat(t, nil).Nodes[1:] {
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
// twin's, which may be nil, short of a helper that several functions call. A wait that is called in a loop is the loop's.
// It names none for less than least.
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
	if len(path) == 0 {
		return mining.Cause{}
	}
	var methods []*traces.Method
	for _, i := range path {
		methods = append(methods, slow.Nodes[i].Method)
	}
	at := c.aboveHelpers(methods)
	cause := mining.Cause{Waiting: 2*waited(slow, path[at]) >= extra[path[at]]}
	if loop := looper(methods, at); cause.Waiting && loop >= 0 {
		at, cause.RoundTrips = min(at, loop), true
	}
	cause.Method, cause.Path = methods[at], methods[:at+1]
	return cause
}

// aboveHelpers returns the last frame of a path that is no helper, or else its first.
func (c Callers) aboveHelpers(path []*traces.Method) int {
	at := len(path) - 1
	for at > 0 && c.isHelper(path[at]) {
		at--
	}
	return at
}

// looper returns the deepest frame that calls the next one within a loop, or -1. It looks at most so many layers above the one at.
func looper(path []*traces.Method, at int) int {
	const layers = 3
	for i := len(path) - 2; i >= max(0, at-layers); i-- {
		if slices.Contains(strings.Fields(path[i].Looped), bare(path[i+1])) {
			return i
		}
	}
	return -1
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
