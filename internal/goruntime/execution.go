package goruntime

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/exp/trace"

	"github.com/gaprof/gaprof/internal/agent/wire"
	"github.com/gaprof/gaprof/internal/result"
)

// Execution has the requests that began and ended within an execution trace, by their wire.TraceHeader.
type Execution map[string]*Request

// Request is the time in which a goroutine ran a handler.
type Request struct {
	handler *goroutine
	// Times count from the start of the trace. to is zero if the request outlasted it.
	from, to time.Duration
	// pulse is the goroutine that logged wire.MarkPulse, if any.
	pulse *goroutine
}

// Time is how long the handler took.
func (r *Request) Time() time.Duration { return r.to - r.from }

type goroutine struct {
	// spans follow each other without gaps.
	spans []span
	// parent is nil if the goroutine is older than the trace, or a timer has started it.
	parent   *goroutine
	byTimer  bool
	requests []*Request
	// wakes are those that it gave to requests.
	wakes []wake
}

type wake struct {
	at      time.Duration
	request *Request
}

// span is a time that a goroutine spent in one state, which is one of result.PathStep.
type span struct {
	state    string
	from, to time.Duration
	// stack is where it waited, or where it was preempted.
	stack Stack
	// waker ended the wait, at wakerStack. It is nil for timers and the network.
	waker      *goroutine
	wakerStack Stack
	// idle counts the wake-ups after which the wait went on.
	idle int
}

// serves returns the open request that the goroutine handles at a moment, or that started it.
func (g *goroutine) serves(at time.Duration) *Request {
	for moment := at; g != nil; g = g.parent {
		i, _ := slices.BinarySearchFunc(g.requests, moment, func(r *Request, moment time.Duration) int { return int(min(max(r.from-moment, -1), 1)) })
		if i > 0 && (g.requests[i-1].to == 0 || g.requests[i-1].to >= at) {
			return g.requests[i-1]
		}
		moment = g.born()
	}
	return nil
}

func (g *goroutine) born() time.Duration {
	if len(g.spans) == 0 {
		return 0
	}
	return g.spans[0].from
}

// ReadExecution reads an execution trace that has the agent's marks.
func ReadExecution(data []byte, dirs Dirs) (e Execution, err error) {
	defer func() {
		// The reader trusts the tables of a trace, and panics if one lacks an entry.
		if fault := recover(); fault != nil {
			e, err = nil, fmt.Errorf("the execution trace is garbled: %v", fault)
		}
	}()
	reader, err := trace.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("cannot read the execution trace (%w); the app's Go may be newer than this gaprof", err)
	}
	h := &history{dirs: dirs, goroutines: map[trace.GoID]*goroutine{}, stacks: map[trace.Stack]Stack{}, tagged: Execution{}}
	for {
		event, err := reader.ReadEvent()
		if errors.Is(err, io.EOF) {
			return h.tagged, nil
		} else if err != nil {
			return nil, fmt.Errorf("the execution trace is garbled: %w", err)
		}
		h.add(event)
	}
}

// history builds the goroutines from the events.
type history struct {
	dirs       Dirs
	start      trace.Time
	goroutines map[trace.GoID]*goroutine
	stacks     map[trace.Stack]Stack
	pulse      *goroutine
	tags       map[*Request]string
	tagged     Execution
}

func (h *history) add(event trace.Event) {
	if h.start == 0 {
		h.start, h.tags = event.Time(), map[*Request]string{}
	}
	switch now := event.Time().Sub(h.start); event.Kind() {
	case trace.EventLog:
		h.mark(h.goroutine(event.Goroutine()), event.Log(), now)
	case trace.EventStateTransition:
		if change := event.StateTransition(); change.Resource.Kind == trace.ResourceGoroutine {
			h.move(event, change, now)
		}
	}
}

// goroutine returns nil for trace.NoGoroutine.
func (h *history) goroutine(id trace.GoID) *goroutine {
	if h.goroutines[id] == nil && id != trace.NoGoroutine {
		h.goroutines[id] = &goroutine{}
	}
	return h.goroutines[id]
}

func (h *history) stack(handle trace.Stack) Stack {
	stack, ok := h.stacks[handle]
	if !ok {
		for frame := range handle.Frames() {
			stack = append(stack, h.dirs.Frame(frame.Func, frame.File, int(frame.Line)))
		}
		h.stacks[handle] = stack
	}
	return stack
}

func (h *history) mark(g *goroutine, log trace.Log, now time.Duration) {
	switch {
	case log.Category == wire.MarkPulse:
		h.pulse = g
	case log.Category == wire.MarkBegin:
		r := &Request{handler: g, from: now}
		g.requests, h.tags[r] = append(g.requests, r), log.Message
	case log.Category == wire.MarkEnd && len(g.requests) > 0:
		r := g.requests[len(g.requests)-1]
		r.to, r.pulse = now, h.pulse
		if h.tags[r] != "" {
			h.tagged[h.tags[r]] = r
		}
	}
}

// forever ends the span that a goroutine is in.
const forever = time.Duration(1<<63 - 1)

// move ends a goroutine's span and begins the next.
func (h *history) move(event trace.Event, change trace.StateTransition, now time.Duration) {
	from, to := change.Goroutine()
	if from == to {
		return // Each part of a trace repeats the states.
	}
	g, actor := h.goroutine(change.Resource.Goroutine()), h.goroutine(event.Goroutine())
	next := span{from: now, to: forever}
	switch {
	case from == trace.GoUndetermined:
		next.from = 0 // A goroutine is first mentioned when it changes.
	case from == trace.GoNotExist:
		g.parent, g.byTimer = actor, actor == nil && to == trace.GoRunnable
	case len(g.spans) > 0:
		last := &g.spans[len(g.spans)-1]
		last.to = now
		if from == trace.GoWaiting {
			h.wake(g, last, actor, event.Stack())
		} else if from == trace.GoRunning && to == trace.GoRunnable {
			last.stack = h.stack(change.Stack)
		}
	}
	switch to {
	case trace.GoRunning:
		next.state = result.OnCPU
	case trace.GoRunnable:
		next.state = result.ForCPU
	case trace.GoSyscall:
		next.state, next.stack = result.OnSyscall, h.stack(change.Stack)
	case trace.GoWaiting:
		next.state, next.stack = result.OnUnseen, h.stack(change.Stack)
		if from == trace.GoRunning {
			next.state = kindOfWait(change.Reason, next.stack)
		}
	default:
		return
	}
	g.spans = append(g.spans, next)
}

// wake notes who ended a wait. The scheduler fires timers and polls the network in the name of
// whichever goroutine it is running, so only waits that a goroutine can end have a waker.
func (h *history) wake(g *goroutine, wait *span, actor *goroutine, at trace.Stack) {
	switch wait.state {
	case result.OnTimer, result.OnNetwork, result.OnRuntime:
		return
	}
	if actor != nil && actor != g {
		wait.waker, wait.wakerStack = actor, h.stack(at)
		if r := g.serves(wait.to); r != nil {
			actor.wakes = append(actor.wakes, wake{wait.to, r})
		}
	} else if wait.state == result.OnChannel {
		wait.state = result.OnTimer
	}
}

// kindOfWait reads the runtime's reasons, which its file traceruntime.go lists.
func kindOfWait(reason string, stack Stack) string {
	switch reason {
	case "network":
		return result.OnNetwork
	case "sleep":
		return result.OnTimer
	case "select", "chan send", "chan receive", "": // The last is a switch between coroutines.
		return result.OnChannel
	case "sync.(*Cond).Wait":
		return result.OnCondition
	case "sync":
		for _, frame := range stack[:min(len(stack), 3)] {
			if frame.Library && strings.Contains(frame.Name, "Mutex).") {
				return result.OnLock
			} else if frame.Name == "sync.(*WaitGroup).Wait" {
				return result.OnGroup
			}
		}
	}
	return result.OnRuntime
}
