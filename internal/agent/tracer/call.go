package tracer

// Two clock reads cost more than the rest of a traced call. So after tinyStreak
// calls in a row that each took less than tinyCall, a node times only one call
// in tinySkip+1, and leaves the time of the others with its caller. This is
// decided for each node of each request, and one longer call undoes it.
const (
	tinyCall   = 500 // nanoseconds: about six times the cost of timing
	tinyStreak = 16
	tinySkip   = 30 // makes the period a prime, which keeps it out of step with the app's loops
)

// ticks is a coarse clock that costs nothing to read: the runtime's monitor
// thread advances it at least every 10 ms. An untimed call during which it
// advances gets its time after all, so a slow call cannot hide among tiny ones.
var ticks uint32

// frame holds what Exit restores.
type frame struct {
	top, payer *Node
	// start is 0 for an untimed call.
	start int64
	// cycle is the length of the thread's cycle before the call.
	cycle int
}

// Enter opens a call of m. Unless it returns nil, the caller must defer Exit.
func Enter(m *Method) *Node {
	th := hostBinding().attach()
	if th == nil {
		return nil
	}
	if m.recursive {
		for _, n := range th.cycle {
			if n.method == m {
				n.recursions++
				th.push(n)
				if n.sheet != nil {
					th.activate(n)
				}
				return n
			}
		}
	}
	n := th.callee(th.top.scope, m)
	if n == nil {
		th.retire()
		return nil
	}
	n.calls++
	th.push(n)
	if n.sheet != nil {
		th.activate(n)
	}
	if m.recursive {
		th.cycle = append(th.cycle, n)
	}
	if n.calls == 1 {
		th.trace.sleepIfDelayed(m)
	}
	return n
}

// Exit closes the call for which Enter returned n.
func Exit(n *Node) {
	th := n.thread
	if th.trace.ended.Load() != 0 {
		return
	}
	if n.sheet != nil {
		th.deactivate()
	}
	f := &th.frames[len(th.frames)-1]
	if f.start != 0 {
		th.settle()
		n.judge(th.mark - f.start)
	} else if th.tick != ticks && th.trace.timed {
		th.settle()
		n.streak, n.skip = 0, 0
	}
	th.top, th.payer, th.cycle = f.top, f.payer, th.cycle[:f.cycle]
	th.frames = th.frames[:len(th.frames)-1]
	if len(th.frames) == 0 {
		th.retire()
	}
}

func (th *thread) push(n *Node) {
	f := frame{top: th.top, payer: th.payer, cycle: len(th.cycle)}
	switch {
	case !th.trace.timed:
	case len(th.frames) == 0, // The outermost call of a goroutine has no caller to leave its time with.
		n.skip == 0 && n.method != th.payer.method:
		th.settle()
		f.start, th.payer = th.mark, n
	default: // A tiny call, or direct recursion, whose time goes to the same method anyway.
		if n.skip > 0 {
			n.skip--
		}
		if th.tick != ticks {
			th.settle()
		}
	}
	th.frames = append(th.frames, f)
	th.top = n
}

// judge decides from the duration of a timed call whether to time the next ones.
func (n *Node) judge(elapsed int64) {
	switch {
	case elapsed >= tinyCall:
		n.streak, n.skip = 0, 0
	case n.streak < tinyStreak:
		n.streak++
	default:
		n.skip = tinySkip
	}
}

// settle books the time since mark. Only one node is ever charged for a moment
// of a thread, which is why folding can neither lose time nor count it twice.
func (th *thread) settle() {
	debtor := th.payer
	if th.tick != ticks {
		debtor = th.top
	}
	since := th.mark
	th.restart()
	debtor.self += th.mark - since
}

func (th *thread) restart() {
	th.mark, th.tick = hostNow(), ticks
}

// park and unpark bracket a wait. They run inside the scheduler's gopark, so
// they must not allocate, block or write a pointer.
func (th *thread) park() {
	if th.trace.timed && th.trace.ended.Load() == 0 {
		th.settle()
		th.parked = true
	}
}

func (th *thread) unpark() {
	if !th.parked || th.trace.ended.Load() != 0 {
		return
	}
	since := th.mark
	th.restart()
	th.parked = false
	th.top.self += th.mark - since
	th.top.wait += th.mark - since
}
