package mining

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// Samples have no counts, and show too few of a method's callers for the rules of climb. They have rules of their own.
const (
	// loopLayers is how far above a wait its loop may be: a repository, a query helper and a driver's wrapper.
	loopLayers = 3
	// deepestShare: blame goes no deeper than a frame with a third of the handler's extra time. Below that, few samples decide.
	deepestShare = 3
)

// Survey tells the table of a profile that belongs to no row, so that it knows which functions are shared.
func (t *Table) Survey(profile *traces.Trace) { t.callers.learn(profile) }

// addProfiles gives the ranking the sampled requests of a sequence.
func (t *Table) addProfiles(seq workload.Sequence, steps []traces.Measurement) {
	for _, m := range steps {
		if m.Profile != nil {
			t.callers.learn(m.Profile)
		}
	}
	for i, m := range steps {
		if m.Profile != nil {
			t.addProfile(seq[:i+1], m, nil)
		}
	}
}

// CreditProfile gives the ranking the profile of a finding's slow request or of its twin, with all the time under the cause charged to that.
func (t *Table) CreditProfile(seq workload.Sequence, profile *traces.Trace, cause *traces.Method) {
	t.addProfile(seq, traces.Measurement{Outcome: traces.Useful, Time: profile.Nodes[0].Time, Evidence: traces.Evidence{Profile: profile}}, cause)
}

func (t *Table) addProfile(prefix workload.Sequence, m traces.Measurement, cause *traces.Method) {
	if t.sampled == nil {
		t.sampled = NewTable(len(t.rows), t.threshold)
	}
	m.Evidence = traces.Evidence{Trace: t.callers.flat(m.Profile, cause)}
	t.sampled.addRow(prefix, m)
}

// restack sums a trace's samples again, each under the stack that edit makes of its app frames.
func restack(t *traces.Trace, edit func(stack []*traces.Method, waits bool) []*traces.Method) *traces.Trace {
	var sum traces.Stacks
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

// flat charges each sample to the frame that would be blamed for it, or to cause, which may be nil, if it lies under that.
// Samples show too few of a method's callers for a ranking to go by their paths.
func (c sampledCallers) flat(t *traces.Trace, cause *traces.Method) *traces.Trace {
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

// Flatten lists the app's methods in one profile, each with the milliseconds that it would be blamed for, the slowest first.
func Flatten(profile *traces.Trace) (methods []Ranked) {
	for _, node := range sampledCallers(nil).flat(profile, nil).Nodes[1:] {
		methods = append(methods, Ranked{Method: node.Method, Score: milliseconds(node.Time)})
	}
	slices.SortStableFunc(methods, highestFirst)
	return methods
}

// sampledCallers has the functions of the app that have been seen to call each method, and for each whether it is a handler: one that a library calls.
type sampledCallers map[string]map[string]bool

// learn adds the calls of a trace.
func (c sampledCallers) learn(t *traces.Trace) {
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

// blameSamples returns the deepest frame of the app that holds most of what a slow profile has over its
// twin's, which may be nil, short of a helper that several functions call. A wait that is called in a loop is the loop's.
func (t *Table) blameSamples(slowProfile, twinProfile *traces.Trace) Cause {
	t.callers.learn(slowProfile)
	slow := own(slowProfile)
	_, extra := slow.Times()
	if twinProfile != nil {
		t.callers.learn(twinProfile)
		twin := own(twinProfile)
		_, total := twin.Times()
		for i, j := range slow.Match(twin) {
			if j >= 0 {
				extra[i] -= total[j]
			}
		}
	}
	path := descend(slow, extra, max(t.threshold.Gap, extra[0])/sampledShare)
	if len(path) == 0 && extra[0] < t.threshold.Gap {
		return Cause{Unnamed: NotInSamples}
	}
	if len(path) == 0 {
		spot, _ := hotspot(slowProfile, twinProfile, nil)
		return Cause{Unnamed: OutsideApp, Hotspot: spot}
	}
	var methods []*traces.Method
	for _, i := range path {
		methods = append(methods, slow.Nodes[i].Method)
	}
	at := t.callers.aboveHelpers(methods)
	cause := Cause{Sampled: true, Waiting: 2*waited(slow, path[at]) >= extra[path[at]], sampledExtra: extra[path[0]]}
	if loop := looper(methods, at); cause.Waiting && loop >= 0 {
		at, cause.RoundTrips = min(at, loop), true
	}
	cause.Method, cause.Path = methods[at], methods[:at+1]
	cause.Hotspot, cause.Line = hotspot(slowProfile, twinProfile, cause.Method)
	return cause
}

// aboveHelpers returns the last frame of a path that is no helper, or else its first.
func (c sampledCallers) aboveHelpers(path []*traces.Method) int {
	at := len(path) - 1
	for at > 0 && c.isHelper(path[at]) {
		at--
	}
	return at
}

// looper returns the deepest frame that calls the next one within a loop, or -1. It looks at most loopLayers above the one at.
func looper(path []*traces.Method, at int) int {
	for i := len(path) - 2; i >= max(0, at-loopLayers); i-- {
		if slices.Contains(strings.Fields(path[i].Looped), bare(path[i+1])) {
			return i
		}
	}
	return -1
}

// isHelper leaves the blame with a function that only a few handlers share: it is their common work, and the place to fix.
func (c sampledCallers) isHelper(m *traces.Method) bool {
	callers := slices.Collect(maps.Values(c[m.Name]))
	return m.Helper || len(callers) >= utilityCallers || (len(callers) > 1 && slices.Contains(callers, false))
}

// descend starts at the slowest of the threads' outermost frames. It goes down while
// one callee holds half of its caller's extra time, and a third of the first frame's.
func descend(t *traces.Trace, extra []time.Duration, least time.Duration) (path []int) {
	for at := 0; ; {
		next := -1
		for i, node := range t.Nodes {
			if int(node.Parent) == at && (next < 0 || extra[i] > extra[next]) {
				next = i
			}
		}
		if next < 0 || extra[next] < least || (at > 0 && (2*extra[next] <= extra[at] || deepestShare*extra[next] <= extra[path[0]])) {
			return path
		}
		at, path = next, append(path, next)
	}
}

// waited sums the waits of a node and all below it.
func waited(t *traces.Trace, at int) time.Duration {
	sums := make([]time.Duration, len(t.Nodes))
	for i, node := range slices.Backward(t.Nodes) {
		sums[i] += node.Wait
		if node.Parent >= 0 {
			sums[node.Parent] += sums[i]
		}
	}
	return sums[at]
}
