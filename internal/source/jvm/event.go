package jvm

import (
	"fmt"
	"regexp"
	"time"

	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/traces"
)

// event is a line that Events.java writes. Its kind says which fields it has.
type event struct {
	Kind string
	// A "method" takes the next number. In the "greeting", Class is the main class.
	Class, Name, File, Origin, Looped string
	Line                              int
	LoopSafepoints                    bool
	// A "thread" keeps its State and Stack until it has others, or is "gone".
	Thread int64
	State  string
	Stack  []int
	// Nanos is what a "tick" stands for. For a "recorded" stack it is a wait, or zero for a sample of CPU time.
	Nanos time.Duration
}

// blocking matches the native methods in which a thread waits, though the JVM calls it runnable.
var blocking = regexp.MustCompile(`(?i)(wait|poll|accept|read|recv|receive|connect|select|lookup|kevent|sync|force)[^.]*$`)

// asleep matches the methods in which nothing but time wakes a thread.
var asleep = regexp.MustCompile(`^java\.lang\.Thread\.sleep`)

// reader follows the events of a session, and turns each window into a trace.
type reader struct {
	frames source.Frames
	warn   func(string)
	namer  namer
	// methods has nil for those that are left out of stacks.
	methods []*traces.Method
	threads map[int64]*thread
	// window is nil between an "end" and a "begin".
	window *window
	trace  *traces.Trace
	// virtual says that the JVM has run a virtual thread.
	virtual bool
}

func newReader(frames source.Frames, warn func(string)) *reader {
	return &reader{frames: frames, warn: warn, threads: map[int64]*thread{}}
}

func (r *reader) read(e event) error {
	stack, err := r.stack(e.Stack)
	switch {
	case err != nil:
		return err
	case e.Kind == "greeting":
		r.namer = newNamer(e.Class, r.frames)
		if !e.LoopSafepoints {
			r.warn("this JVM cannot be sampled inside counted loops, so a hot loop's caller may get the blame; start it with -XX:+UseG1GC, or on Java 8 with -XX:+UseCountedLoopSafepoints")
		}
	case e.Kind == "method":
		r.methods = append(r.methods, r.namer.method(e))
	case e.Kind == "thread":
		if r.threads[e.Thread] == nil {
			r.threads[e.Thread] = new(thread)
		}
		r.threads[e.Thread].now = poseOf(e.State, stack)
	case e.Kind == "virtual":
		r.virtual = true
	case e.Kind == "gone":
		delete(r.threads, e.Thread)
	case e.Kind == "begin":
		r.window = begin(r.threads)
	case r.window == nil:
	case e.Kind == "tick":
		r.window.tick(r.threads, e.Nanos)
	case e.Kind == "recorded":
		r.window.record(stack, e.Nanos)
	case e.Kind == "end":
		r.trace, r.window = r.window.end(), nil
	}
	return nil
}

// take returns the trace of a window that has just ended, or nil.
func (r *reader) take() (trace *traces.Trace) {
	trace, r.trace = r.trace, nil
	return trace
}

func (r *reader) stack(numbers []int) ([]*traces.Method, error) {
	stack := make([]*traces.Method, 0, len(numbers))
	for _, n := range numbers {
		if n < 0 || n >= len(r.methods) {
			return nil, fmt.Errorf("it named method %d of %d", n, len(r.methods))
		}
		if r.methods[n] != nil {
			stack = append(stack, r.methods[n])
		}
	}
	return stack, nil
}

func poseOf(state string, stack []*traces.Method) *pose {
	p := &pose{stack: stack, own: source.OwnFrames(stack)}
	if len(stack) == 0 {
		p.state = blocked
		return p
	}
	switch top := stack[len(stack)-1].Name; {
	case top == "jdk.internal.vm.Continuation.run":
		p.state = carrying
	case asleep.MatchString(top):
		p.state = sleeping
	case state == "WAITING" || state == "TIMED_WAITING":
		p.state = parked
	case state == "BLOCKED" || (state == "NATIVE" && blocking.MatchString(top)):
		p.state = blocked
	case state == "NATIVE":
		p.state = native
	}
	return p
}
