// Package port is the agent's link to the outside: it starts a trace for each
// tagged request, keeps the traces, and serves them on the side port.
//
// It is compiled into the app as part of net/http, so it imports only what that
// package imports. Package wire defines the protocol. SidePort, Records and
// ReadCollection know nothing of Go apps, and serve gaprof exec too.
package port

import (
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gaprof/gaprof/internal/agent/tracer"
	"github.com/gaprof/gaprof/internal/agent/wire"
)

// Agent is the state of the agent in one process.
type Agent struct {
	// instance tells this process from an earlier one, whose method ids differ.
	instance string
	traces   Records[tracedRequest]
	// encoding serialises the tracer's encoder, without holding up requests.
	encoding sync.Mutex
	window   sampleWindow
	mode     atomic.Pointer[string]
	delays   atomic.Pointer[delaySet]
	probed   atomic.Pointer[probeSet]
}

// tracedRequest has in cpu what the whole process used while the handler ran.
type tracedRequest struct {
	trace *tracer.Trace
	cpu   time.Duration
}

// delaySet is never changed once it is stored.
type delaySet struct {
	methods []string
	each    time.Duration
	until   time.Time
}

// processTime returns the CPU time that the process has used, or 0. In an app, cpu_graft.go sets it where it can.
var processTime = func() time.Duration { return 0 }

// FromEnvironment starts the agent if GAPROF_AGENT asks for it. Otherwise, or if
// the side port cannot be opened, it returns nil and the app runs as the plain build.
func FromEnvironment() *Agent {
	addr, token := os.Getenv("GAPROF_AGENT"), os.Getenv("GAPROF_AGENT_TOKEN")
	if addr == "" {
		return nil
	}
	a := newAgent()
	side := SidePort{Token: token, Dispatch: a.dispatch}
	listener, err := side.Open(addr)
	if err != nil {
		fmt.Fprintf(os.Stderr, "gaprof agent: not started: GAPROF_AGENT=%s: %v\n", addr, err)
		return nil
	}
	fmt.Fprintf(os.Stderr, "gaprof agent: listening on http://%s\n", listener.Addr())
	go func() { fmt.Fprintf(os.Stderr, "gaprof agent: stopped: %v\n", side.Serve(listener)) }()
	go func() {
		for now := range time.Tick(keepFor / 5) {
			a.traces.Expire(now)
		}
	}()
	return a
}

func newAgent() *Agent {
	instance := fmt.Sprintf("%x-%x", time.Now().UnixNano(), os.Getpid())
	a := &Agent{instance: instance}
	mode := wire.ModeTimes
	a.mode.Store(&mode)
	a.delays.Store(&delaySet{})
	return a
}

// Observe traces the calling goroutine if req is tagged. It then returns a
// function that the same goroutine must call when the handler has returned.
// The tag is removed, so that the app neither sees it nor passes it on.
func (a *Agent) Observe(req *http.Request) (finish func()) {
	tags := req.Header[wire.TraceHeader]
	if len(tags) == 0 {
		return nil
	}
	delete(req.Header, wire.TraceHeader)
	return a.observeTag(tags[0])
}

func (a *Agent) observeTag(tag string) (finish func()) {
	if tag == "" {
		return nil
	}
	tag, wantsExamples := strings.CutSuffix(tag, wire.ExampleSuffix)
	id, err := strconv.ParseUint(tag, 16, 64)
	mode := *a.mode.Load()
	if err != nil || mode == wire.ModeOff {
		return nil
	}
	delays := *a.delays.Load()
	if len(delays.methods) > 0 && time.Now().After(delays.until) {
		delays.methods = nil
	}
	before := processTime()
	var trace *tracer.Trace
	r := a.traces.Open(id, func() tracedRequest {
		trace = tracer.Begin(mode == wire.ModeTimes, wantsExamples, delays.methods, int64(delays.each), a.probed.Load().current())
		return tracedRequest{trace: trace}
	})
	if r == nil {
		return nil
	}
	return func() {
		tracer.End(trace)
		a.traces.Finish(r, tracedRequest{trace, processTime() - before}, tracer.Footprint(trace))
	}
}
