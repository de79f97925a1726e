package hooks

import (
	"bufio"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gaprof/gaprof/internal/agent/port"
)

// helloTimeout is how long a connection may take to say who it is. Node does so only once the app's start has left its event loop free.
const helloTimeout = 5 * time.Minute

// agent listens to the hooks, and serves the side port.
type agent struct {
	address, token string
	// dir holds the hooks and the socket.
	dir string
	// key is in the app's environment. Other users of the machine can reach the socket, but do not know it.
	key, instance string
	hooks         *net.UnixListener
	stderr        io.Writer
	records       port.Records[*request]
	sampling      sampling
	sources       appFiles
	closed        chan struct{}

	// mu guards the rest, and the insides of all workers and requests.
	mu      sync.Mutex
	workers []*worker
	// side is nil until a hook has seen a web server. So a command such as a migration, or a Go app with its own agent, leaves the address free.
	side      net.Listener
	hasOpened bool
	// runtime is that of the latest request, or else of the first server.
	runtime    string
	frameworks []string
	reported   map[string]bool
}

// start installs the hooks, and returns the environment that loads them. The caller must close the agent.
func start(address, token string, stderr io.Writer) (*agent, []string, error) {
	dir, err := install()
	if err != nil {
		return nil, nil, err
	}
	a := &agent{address: address, token: token, dir: dir, key: rand.Text(), instance: rand.Text(), stderr: stderr, closed: make(chan struct{}), reported: map[string]bool{}}
	a.sources.started = time.Now()
	socket := filepath.Join(dir, a.instance[:10])
	a.hooks, err = net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	if err != nil {
		return nil, nil, err
	}
	// Workers may run as another user.
	if err := os.Chmod(socket, 0o666); err != nil {
		a.close()
		return nil, nil, err
	}
	go a.accept()
	go a.expire()
	return a, environment(dir, socket, a.key), nil
}

func (a *agent) close() {
	close(a.closed)
	a.hooks.Close()
	a.sampling.discard()
	a.drain() // A fault may be the last thing that the app sent.
	a.mu.Lock()
	defer a.mu.Unlock()
	a.hasOpened, a.stderr = true, io.Discard
	if a.side != nil {
		a.side.Close()
	}
	for _, w := range a.workers {
		w.socket.shutdown()
	}
}

func (a *agent) accept() {
	for {
		conn, err := a.hooks.AcceptUnix()
		if err != nil {
			return
		}
		go a.greet(conn)
	}
}

func (a *agent) expire() {
	for {
		select {
		case <-a.closed:
			return
		case now := <-time.After(time.Minute):
			a.records.Expire(now)
		}
	}
}

// greet reads the first line of a connection, and hands the connection on.
func (a *agent) greet(conn *net.UnixConn) {
	_ = conn.SetReadDeadline(time.Now().Add(helloTimeout))
	lines := bufio.NewReader(conn)
	line, _ := lines.ReadSlice('\n')
	_ = conn.SetReadDeadline(time.Time{})
	var hello event
	isOurs := json.Unmarshal(line, &hello) == nil && subtle.ConstantTimeCompare([]byte(hello.Key), []byte(a.key)) == 1
	switch {
	case isOurs && hello.Event == eventHello && runtimes[hello.Runtime] != nil:
		early, _ := lines.Peek(lines.Buffered())
		if s, err := detach(conn); err == nil {
			a.listenTo(newWorker(s, hello, a.dir, &a.sources), early)
		}
	case isOurs && hello.Event == eventInspector:
		a.handOver(conn, hello.PID)
	default:
		conn.Close()
	}
}

// handOver gives the inspector's connection to whoever has asked that process for one.
func (a *agent) handOver(conn net.Conn, pid int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, w := range a.workers {
		if w.pid == pid && len(w.inspectors) == 0 {
			w.inspectors <- conn
			return
		}
	}
	conn.Close()
}

// handle acts on one event. The caller holds mu.
func (a *agent) handle(w *worker, e *event) {
	r := w.requests[e.Request]
	switch {
	case e.Event == eventServing:
		w.isServing = true
		a.open(w.runtime)
	case e.Event == eventApp:
		w.describe(e)
		a.frameworks = slices.Compact(slices.Sorted(slices.Values(append(a.frameworks, e.Frameworks...))))
	case e.Event == eventFault:
		a.report(w, e.Text)
		if r != nil {
			r.isSpoiled = true
		}
	case e.Event == eventBegin:
		a.runtime, w.isServing = w.runtime, true
		if r := openRequest(&a.records, e.Tag); r != nil {
			w.requests[e.Request] = r
		}
	case r == nil: // The request has ended, or its tag was not gaprof's.
	case e.Event == eventStart:
		r.start(e, w.callers(e.Callers))
	case e.Event == eventCached:
		r.statement(e, w.callers(e.Callers)).Cached++
	case e.Event == eventStop:
		r.stop(e)
	case e.Event == eventEnd:
		delete(w.requests, e.Request)
		r.end(&a.records, e)
	}
}

// report tells the user of a fault, once for all workers. The caller holds mu.
func (a *agent) report(w *worker, fault string) {
	const maxReports = 20
	if !a.reported[fault] && len(a.reported) < maxReports {
		a.reported[fault] = true
		fmt.Fprintf(a.stderr, "gaprof agent: the %s hook failed with %.200q; the app goes on, and requests that meet this fault have no evidence\n", w.runtime, fault)
	}
}
