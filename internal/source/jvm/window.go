package jvm

import (
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/traces"
)

type state int

const (
	running state = iota
	// native is running too, but is also where a thread loses the CPU just after it has sent a response.
	native
	// carrying threads run a virtual thread, whose stack is hidden.
	carrying
	// parked threads wait for another thread, sleeping ones for time, and blocked ones for a monitor or the system.
	parked
	sleeping
	blocked
)

// pose is what a thread was seen doing.
type pose struct {
	state state
	stack []*traces.Method
	// own is nil if the app has no frame in the stack.
	own []*traces.Method
}

func (p *pose) waits() bool { return p.state >= parked }

type thread struct {
	now *pose
	// rest is where it last waited as a window began: for work, since no request was under way.
	rest *pose
}

// isIdle reports whether the thread does nothing for a request. One that rests in a sleep cannot be handed work.
func (t *thread) isIdle() bool {
	switch {
	case t.rest != nil && t.rest.state == sleeping && t.rest.own != nil:
		return true
	case t.now.own == nil:
		// The JVM's own threads wait in native methods of any name.
		return t.now.waits() || t.now.state == native
	}
	return t.now.waits() && t.rest != nil && slices.Equal(t.now.stack, t.rest.stack)
}

// window sums what threads did between a begin and an end.
type window struct {
	stacks traces.Stacks
	// busy has the threads that have run without a break since before the window, and what
	// they did in it. Those that are still at it in the end were doing something else.
	busy map[*thread]map[*pose]time.Duration
	// carried is the time in which virtual threads ran, and recorded are samples of it.
	carried  time.Duration
	recorded [][]*traces.Method
}

func begin(threads map[int64]*thread) *window {
	w := &window{busy: map[*thread]map[*pose]time.Duration{}}
	for _, t := range threads {
		if t.now.waits() {
			t.rest = t.now
		} else if t.now.state == running && t.now.own != nil {
			w.busy[t] = map[*pose]time.Duration{}
		}
	}
	return w
}

func (w *window) tick(threads map[int64]*thread, d time.Duration) {
	var workers, waiters []*pose
	for _, t := range threads {
		switch {
		case t.isIdle():
			w.release(t)
		case w.busy[t] != nil && !t.now.waits():
			w.busy[t][t.now] += d
		case t.now.state == carrying:
			w.carried += d
		case t.now.own == nil:
			w.stacks.Add(t.now.stack, d, false)
		case t.now.state == parked:
			waiters = append(waiters, t.now)
		default:
			workers = append(workers, t.now)
		}
	}
	// Work that is handed to other threads counts once, under the thread that waits for it.
	var above []*traces.Method
	if len(workers) == 0 {
		workers = waiters
	} else if len(waiters) == 1 {
		above = slices.DeleteFunc(slices.Clone(waiters[0].own), func(m *traces.Method) bool { return m.Library })
	}
	for _, p := range workers {
		w.stacks.Add(slices.Concat(above, p.own), d/time.Duration(len(workers)), p.waits())
	}
}

// release counts what a thread has done, now that it has proved not to be busy throughout.
func (w *window) release(t *thread) {
	for p, d := range w.busy[t] {
		w.add(p.stack, d)
	}
	delete(w.busy, t)
}

func (w *window) add(stack []*traces.Method, d time.Duration) {
	if own := source.OwnFrames(stack); own != nil {
		stack = own
	}
	w.stacks.Add(stack, d, false)
}

// record adds a wait of a virtual thread, or if that is zero a sample of its work.
func (w *window) record(stack []*traces.Method, wait time.Duration) {
	if wait == 0 {
		w.recorded = append(w.recorded, stack)
	} else if own := source.OwnFrames(stack); own != nil {
		w.stacks.Add(own, wait, true)
	}
}

func (w *window) end() *traces.Trace {
	for t := range w.busy {
		if t.now.state != running || t.now.own == nil {
			w.release(t)
		}
	}
	// The recorder misses up to two samples in three, so it gives only the shares.
	for _, stack := range w.recorded {
		w.add(stack, w.carried/time.Duration(len(w.recorded)))
	}
	return w.stacks.Trace()
}
