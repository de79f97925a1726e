package node

import (
	"cmp"
	"slices"

	"github.com/gaprof/gaprof/traces"
)

// timeline is a recording in the order of time.
type timeline struct {
	samples []sample
	// waits are in the order of their start.
	waits []wait
}

// sample stands for the time since the one before it.
type sample struct {
	at micros
	activity
}

type activity struct {
	state state
	// stack has the app's frames, outermost first, and then the library's that the last one called.
	stack []*traces.Method
}

type state uint8

const (
	running state = iota
	idle
	collecting
	// hooked is time in gaprof's own hooks.
	hooked
)

// wait is a promise or an operation, with the app's frames that started it.
type wait struct {
	start, end micros
	stack      []*traces.Method
}

// trace sums the samples of one window. Its begin and end are estimates, which a busy machine puts off by a millisecond or more.
// That is longer than the pause between two requests, so the app's own reading decides which waits are this request's.
func (t *timeline) trace(reading, begin, end micros) *traces.Trace {
	early := max(0, reading-begin)
	begin, end = begin+early, end+early
	var sum traces.Stacks
	first, _ := slices.BinarySearchFunc(t.samples, begin, func(s sample, at micros) int { return cmp.Compare(s.at, at) })
	next, _ := slices.BinarySearchFunc(t.waits, reading, func(w wait, at micros) int { return cmp.Compare(w.start, at) })
	var pending []wait
	paths := paths{}
	for i, from := first, begin; i < len(t.samples) && from < end; i++ {
		s, to := t.samples[i], min(t.samples[i].at, end)
		for ; next < len(t.waits) && t.waits[next].start <= to; next++ {
			w := t.waits[next]
			w.stack = paths.complete(w.stack)
			at, _ := slices.BinarySearchFunc(pending, w.end, func(w wait, end micros) int { return cmp.Compare(w.end, end) })
			pending = slices.Insert(pending, at, w)
		}
		for len(pending) > 0 && pending[0].end <= from {
			pending = pending[1:]
		}
		switch d := (to - from).duration(); {
		case s.state == idle && len(pending) > 0:
			// Of all that is pending, the process is waiting for what ends first.
			sum.Add(pending[0].stack, d, true)
		case s.state != hooked:
			sum.Add(paths.complete(s.stack), d, s.state == idle)
		}
		from = to
	}
	return sum.Trace()
}

// paths has the latest stack that led to each of the app's functions in one window.
type paths map[string][]*traces.Method

// complete gives a function that was resumed after an await, or a callback, the callers that V8 no longer shows.
func (p paths) complete(stack []*traces.Method) []*traces.Method {
	if len(stack) == 0 {
		return nil
	}
	if path, ok := p[stack[0].Name]; ok {
		stack = slices.Concat(path, stack[1:])
	} else if outer, ok := p[stack[0].Within]; ok {
		stack = slices.Concat(outer, stack)
	}
	for i, m := range slices.Backward(stack) { // in a recursion, the outermost frame wins
		if !m.Library {
			p[m.Name] = stack[:i+1]
		}
	}
	return stack
}
