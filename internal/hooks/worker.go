package hooks

import (
	"bytes"
	"encoding/json"
	"net"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/traces"
)

const (
	// maxLineBytes bounds an event, and so a statement with its values. It is what MySQL takes by default.
	maxLineBytes = 64 << 20
	// maxStacks bounds the decoded stacks that are kept for a worker. A large Rails app has a few thousand.
	maxStacks = 20_000
	// maxReads bounds one turn of reading, so that a worker that never pauses does not hold up the others.
	maxReads = 64
	// readPause lets a busy worker's events gather. Its socket has room for a hundred or more.
	readPause = 2 * time.Millisecond
)

// worker is one process of the app. The agent's mu guards it.
type worker struct {
	// socket may be used until hasEnded.
	socket    socket
	runtime   string
	pid       int
	isServing bool
	// inspectors receives the connection that askForInspector asks for.
	inspectors chan net.Conn

	// buffer is for reading, and partial holds a line whose end has not come.
	buffer, partial []byte
	hasEnded        bool
	requests        map[int64]*request

	layout source.Layout
	name   func(frame) *traces.Method
	stacks map[string]*stack
	// sources is told the files of the stacks.
	sources *appFiles
}

// stack has the app's frames, innermost first. Equal stacks of one worker are the same pointer.
type stack []traces.Frame

func newWorker(s socket, hello event, hooks string, files *appFiles) *worker {
	w := &worker{socket: s, runtime: hello.Runtime, pid: hello.PID, inspectors: make(chan net.Conn, 1), buffer: make([]byte, 64<<10), requests: map[int64]*request{}}
	w.layout.Hooks, w.sources = hooks, files
	w.describe(&event{})
	return w
}

func (w *worker) describe(e *event) {
	w.layout.Own, w.layout.Libraries = e.Own, e.Libraries
	w.name, w.stacks = runtimes[w.runtime].namer(w.layout), map[string]*stack{}
}

func (w *worker) callers(encoded json.RawMessage) *stack {
	if known := w.stacks[string(encoded)]; known != nil {
		return known
	}
	var frames []frame
	_ = json.Unmarshal(encoded, &frames) // The statement still counts, without callers.
	s := new(stack)
	for _, f := range frames {
		method := w.name(f)
		w.sources.add(method, w.layout)
		*s = append(*s, traces.Frame{Method: method, Line: f.Line})
	}
	if len(w.stacks) >= maxStacks {
		clear(w.stacks)
	}
	w.stacks[string(encoded)] = s
	return s
}

// listenTo handles a worker's events until it has gone. Early has what was read along with its first line.
func (a *agent) listenTo(w *worker, early []byte) {
	a.mu.Lock()
	a.workers = append(a.workers, w)
	a.feed(w, early)
	a.mu.Unlock()
	w.socket.write(acknowledgement)
	for hasEnded := false; !hasEnded; time.Sleep(readPause) {
		w.socket.await()
		a.mu.Lock()
		a.read(w)
		hasEnded = w.hasEnded
		a.mu.Unlock()
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	w.socket.close()
	a.workers = slices.DeleteFunc(a.workers, func(other *worker) bool { return other == w })
	// A worker that is killed for taking too long has still shown what it was doing.
	for _, r := range w.requests {
		r.end(&a.records, &event{})
	}
}

// drain handles all that the hooks have sent so far. A response can reach gaprof
// before this process has had a turn to read what the hook sent ahead of it.
func (a *agent) drain() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, w := range a.workers {
		a.read(w)
	}
}

// read handles what a worker's socket holds, without waiting for more. The caller holds mu.
func (a *agent) read(w *worker) {
	for i := 0; i < maxReads && !w.hasEnded; i++ {
		n, err := w.socket.read(w.buffer)
		w.hasEnded = err != nil
		if n == 0 {
			return
		}
		a.feed(w, w.buffer[:n])
	}
}

// borrowInspector asks a Node process for a connection to its inspector.
func (a *agent) borrowInspector(w *worker) <-chan net.Conn {
	a.mu.Lock()
	defer a.mu.Unlock()
	// One may be left from a request that was given up.
	select {
	case conn := <-w.inspectors:
		conn.Close()
	default:
	}
	if !w.hasEnded {
		w.socket.write(askForInspector)
	}
	return w.inspectors
}

// feed handles the whole lines in data. The caller holds mu.
func (a *agent) feed(w *worker, data []byte) {
	for line := range bytes.Lines(data) {
		isWhole := line[len(line)-1] == '\n'
		if !isWhole || w.partial != nil {
			w.partial = append(w.partial, line[:min(len(line), maxLineBytes-len(w.partial))]...)
			line = w.partial
		}
		if !isWhole {
			return
		}
		w.partial = nil
		if fault := a.handleLine(w, line); fault != "" {
			a.report(w, fault)
			for _, r := range w.requests {
				r.isSpoiled = true
			}
		}
	}
}

// handleLine returns a fault rather than panic, since the app would end with this process.
func (a *agent) handleLine(w *worker, line []byte) (fault string) {
	defer func() {
		if recover() != nil {
			fault = "an event that gaprof could not handle"
		}
	}()
	var e event
	if json.Unmarshal(line, &e) != nil {
		return "an event that is garbled or over 64 MB"
	}
	e.Text += string(e.Base64)
	a.handle(w, &e)
	return ""
}
