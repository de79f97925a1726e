package tracer

import "sync/atomic"

// Active counts the requests being traced. While it is zero, instrumented functions do not call Enter.
var Active atomic.Int32

var rootMethod = Method{name: "request"}

// Trace is the record of one request.
type Trace struct {
	timed, wantsExamples bool
	// ended is the time at which the handler returned, and 0 until then.
	ended atomic.Int64

	nodeCount, statementCount atomic.Int32
	textBytes                 atomic.Int32

	guard hostLock
	// newest heads the list of threads, which ends with the handler's.
	newest atomic.Pointer[thread]

	delayed []string
	delay   int64
	slept   []atomic.Int32

	probes *Probes
}

// thread is the part of a trace that one goroutine writes. When that goroutine
// leaves instrumented code, the thread passes to the next one with the same
// origin, so that memory follows concurrency and not the number of goroutines.
type thread struct {
	trace *Trace
	// top is the innermost open call. payer is the innermost timed one, which owes the time since mark.
	top, payer *Node
	mark       int64
	// tick is the value of ticks at mark.
	tick   uint32
	parked bool
	frames []frame
	// cycle holds the open nodes of recursive methods, one for each method.
	cycle []*Node
	// statement is the SQL statement being started, if any.
	statement *Statement

	// The first activated of the activations belong to open calls, and the rest are spare.
	activations []*Activation
	activated   int
	// loop is the innermost probed loop, which owes the time since loopMark.
	loop             *cell
	loopMark, serial int64

	// origin is the node that started the goroutine, and nil for the handler's.
	origin *Node
	// base stands for origin, or is the root of the trace.
	base, last      *Node
	spare           []Node
	chunk           int32
	older, nextIdle *thread
}

// binding ties a goroutine to a request. It is a field of the runtime's g.
type binding struct {
	thread *thread
	origin *Node
}

// Begin traces the calling goroutine, and those it starts, until End. Unless
// timed, calls are only counted. Each delayed method sleeps once, for delay nanoseconds. probes may be nil.
func Begin(timed, wantsExamples bool, delayed []string, delay int64, probes *Probes) *Trace {
	t := &Trace{timed: timed, wantsExamples: wantsExamples, delayed: delayed, delay: delay, slept: make([]atomic.Int32, len(delayed)), probes: probes}
	th := t.newThread(nil)
	th.base.calls = 1
	th.restart()
	*hostBinding() = binding{thread: th}
	Active.Add(1)
	return t
}

// End closes the trace and detaches its goroutines. It runs on the goroutine that called Begin.
func End(t *Trace) {
	*hostBinding() = binding{}
	t.ended.Store(hostNow())
	Active.Add(-1)
}

// Footprint estimates the bytes that t holds.
func Footprint(t *Trace) int {
	return int(t.nodeCount.Load())*nodeBytes + int(t.textBytes.Load())
}

func (t *Trace) reserve(nodes int32) bool {
	if t.nodeCount.Load() >= maxNodes {
		return false
	}
	t.nodeCount.Add(nodes)
	return true
}

// newThread returns nil if the trace is full.
func (t *Trace) newThread(origin *Node) *thread {
	th := &thread{trace: t, origin: origin}
	base := th.allocate()
	if base == nil {
		return nil
	}
	base.method, base.scope = &rootMethod, base
	if origin != nil {
		base.method, base.parent = origin.method, origin.parent
	}
	th.base, th.last, th.top, th.payer = base, base, base, base
	for {
		th.older = t.newest.Load()
		if t.newest.CompareAndSwap(th.older, th) {
			return th
		}
	}
}

// inherit binds a new goroutine to the node from which parent starts it.
func (b *binding) inherit(parent *binding) {
	b.origin = parent.origin
	if parent.thread != nil {
		b.origin = parent.thread.top.scope
	}
}

// attach returns the goroutine's thread, taking one if need be, or nil if it is not traced.
func (b *binding) attach() *thread {
	if th := b.thread; th != nil && th.trace.ended.Load() == 0 {
		return th
	}
	if b.origin == nil {
		return nil
	}
	return b.adopt()
}

func (b *binding) adopt() *thread {
	origin := b.origin
	t := origin.thread.trace
	if t.ended.Load() != 0 {
		*b = binding{}
		return nil
	}
	t.guard.acquire()
	th := origin.idle
	if th != nil {
		origin.idle = th.nextIdle
	}
	t.guard.release()
	if th == nil {
		th = t.newThread(origin)
		if th == nil {
			return nil
		}
	}
	th.restart()
	b.thread = th
	return th
}

// retire gives up the thread of a started goroutine that has no open call.
func (th *thread) retire() {
	if len(th.frames) > 0 || th.origin == nil {
		return
	}
	hostBinding().thread = nil
	th.trace.guard.acquire()
	th.nextIdle, th.origin.idle = th.origin.idle, th
	th.trace.guard.release()
}

// sleepIfDelayed sleeps if m is delayed and no goroutine of the request has slept for it.
func (t *Trace) sleepIfDelayed(m *Method) {
	for i, name := range t.delayed {
		if name == m.name {
			if t.slept[i].CompareAndSwap(0, 1) {
				hostSleep(t.delay)
			}
			return
		}
	}
}
