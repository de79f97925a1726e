package goruntime

import (
	"cmp"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
)

// Step is a node of a critical path, summed over the times that it was taken. A wait's parts are
// the goroutines that ended it, and theirs are what they did meanwhile (Wang et al., HangViz).
type Step struct {
	// State and Who are those of result.PathStep.
	State, Who string
	Stack      Stack
	// Start counts from that of the request.
	Start, Time time.Duration
	Count, Idle int
	// Waits has the length of each wait, and is nil for other steps. Longest is the greatest,
	// once any stall of the whole process has been taken off the end of each.
	Waits   []time.Duration
	Longest time.Duration
	// Parts are in the order in which they were first taken.
	Parts []*Step

	byKey map[[3]string]*Step
}

// Path returns the request's critical path, whose root stands for the whole request.
func (r *Request) Path() *Step {
	root := &Step{Who: result.ThisRequest}
	r.walk(root, nil, r.handler, r.from, r.to)
	root.sum()
	return root
}

// part returns the part that a span belongs to, and counts it.
func (s *Step) part(state, who string, stack Stack, start time.Duration) *Step {
	key := [3]string{state, who, cmp.Or(stack.Context(), stack.Line())}
	part := s.byKey[key]
	if part == nil {
		if s.byKey == nil {
			s.byKey = map[[3]string]*Step{}
		}
		part = &Step{State: state, Who: who, Stack: stack, Start: start}
		s.byKey[key], s.Parts = part, append(s.Parts, part)
	}
	part.Count, part.Start = part.Count+1, min(part.Start, start)
	return part
}

// sum gives each step the time of its parts.
func (s *Step) sum() time.Duration {
	for _, part := range s.Parts {
		s.Time += part.sum()
	}
	slices.SortStableFunc(s.Parts, func(a, b *Step) int { return cmp.Compare(a.Start, b.Start) })
	return s.Time
}

// walk adds what g did in a window to a step. awaited is the wait that g ended, if any.
func (r *Request) walk(step, awaited *Step, g *goroutine, from, to time.Duration) {
	if born := min(g.born(), to); born > from && g.parent != nil {
		r.walk(step, awaited, g.parent, from, born)
	} else if born > from {
		step.part(result.OnTimer, step.Who, nil, from-r.from).Time += born - from
	}
	for _, s := range g.during(from, to) {
		if awaited != nil && s.waker != nil && s.state == awaited.State && (s.state == result.OnLock || s.stack.Line() == awaited.Stack.Line()) {
			r.follow(awaited, s) // It stood in the same queue, further ahead.
			continue
		}
		if !s.isWait() {
			s.stack = nil
		}
		part := step.part(s.state, step.Who, s.stack, s.from-r.from)
		part.Idle += s.idle
		if s.isWait() {
			part.Waits, part.Longest = append(part.Waits, s.length()), max(part.Longest, s.length()-r.stall(s))
		}
		if s.waker == nil {
			part.Time += s.length()
		} else {
			r.follow(part, s)
		}
	}
}

// follow adds the goroutine that ended a wait to its step.
func (r *Request) follow(wait *Step, s span) {
	stack, who := s.wakerStack, result.Background
	if s.state == result.OnLock {
		stack = holding(s)
	}
	// A library's goroutine, such as the reader of a pooled connection, is not the request's that happened to start it.
	if served := s.waker.serves(s.to); served != nil && (served.handler == s.waker || stack.IsApps()) {
		who = result.OtherRequest
		if served == r {
			who = result.ThisRequest
		}
	}
	if turn := r.turn(s); who == result.Background && turn > s.from {
		r.walk(wait.part(result.Waking, result.OtherRequest, stack, s.from-r.from), wait, s.waker, s.from, turn)
		s.from = turn
	}
	r.walk(wait.part(result.Waking, who, stack, s.from-r.from), wait, s.waker, s.from, s.to)
}

// holding returns the stack at which a lock was released, as far as it was open while the lock
// was held. That leaves out a helper or a deferred closure that only unlocks.
func holding(wait span) Stack {
	for _, s := range slices.Backward(wait.waker.overlapping(wait.from, wait.to)) {
		// A run has the stack of its end, which may come after the release. The runtime may also stop a goroutine for a moment anywhere, in the helper too.
		isChance := (s.state == result.OnCPU || s.state == result.OnRuntime) && s.length() < time.Millisecond
		if s.stack != nil && s.to <= wait.to && !isChance {
			return wait.wakerStack.within(s.stack)
		}
	}
	return wait.wakerStack
}

// turn returns when a shared worker that ended a wait last served another request, or else the wait's start.
// One that reads from the network only hands out answers, and keeps nobody waiting.
func (r *Request) turn(wait span) time.Duration {
	if wait.state == result.OnLock || slices.ContainsFunc(wait.waker.overlapping(wait.from, wait.to), func(s span) bool { return s.state == result.OnNetwork }) {
		return wait.from
	}
	end, _ := slices.BinarySearchFunc(wait.waker.wakes, wait.to, func(w wake, at time.Duration) int { return cmp.Compare(w.at, at) })
	for _, w := range slices.Backward(wait.waker.wakes[:end]) {
		if w.at <= wait.from {
			break
		} else if w.request != r {
			return w.at
		}
	}
	return wait.from
}

// Hold is a time for which one line kept a request waiting.
type Hold struct {
	// Kind is that of the wait, and Stack where the holder ended it.
	Kind  string
	Stack Stack
	Time  time.Duration
}

// Holds returns the times that the request spent, within a method or with nil anywhere, behind
// other requests or on a lock that another goroutine held, longest first. Time in which a holder
// only lacked a processor is left out: full CPUs are no contention.
func (s *Step) Holds(within *traces.Method) []Hold {
	var holds []Hold
	s.visitHolders(within, func(wait, holder *Step) {
		i := slices.IndexFunc(holds, func(h Hold) bool { return h.Stack.Line() == holder.Stack.Line() })
		if i < 0 {
			holds, i = append(holds, Hold{Kind: wait.State, Stack: holder.Stack}), len(holds)
		}
		holds[i].Time += holder.Time - holder.starved()
	})
	slices.SortStableFunc(holds, func(a, b Hold) int { return cmp.Compare(b.Time, a.Time) })
	return holds
}

// Held returns the sum of the Holds.
func (s *Step) Held(within *traces.Method) (total time.Duration) {
	for _, hold := range s.Holds(within) {
		total += hold.Time
	}
	return total
}

func (s *Step) visitHolders(within *traces.Method, visit func(wait, holder *Step)) {
	if within != nil && s.Stack.passes(within) {
		within = nil
	}
	for _, part := range s.Parts {
		isHolder := part.State == result.Waking && (part.Who == result.OtherRequest || (part.Who == result.Background && s.State == result.OnLock))
		if !isHolder {
			part.visitHolders(within, visit)
		} else if within == nil {
			visit(s, part)
		}
	}
}

// starved returns the part of a step's time that went to the scheduler and the collector.
func (s *Step) starved() (total time.Duration) {
	if s.State == result.ForCPU || s.State == result.OnRuntime {
		return s.Time
	}
	for _, part := range s.Parts {
		total += part.starved()
	}
	return total
}
