// Package port is the agent's link to the outside: it starts a trace for each
// tagged request, keeps the traces, and serves them on the side port.
//
// It is compiled into the app as part of net/http, so it imports only what that
// package imports. Package wire defines the protocol.
package port

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/gaprof/gaprof/internal/agent/tracer"
	"github.com/gaprof/gaprof/internal/agent/wire"
)

// Agent is the state of the agent in one process.
type Agent struct {
	token string
	// instance tells this process from an earlier one, whose method ids differ.
	instance string
	traces   store
	mode     atomic.Pointer[string]
	delays   atomic.Pointer[delaySet]
	probed   atomic.Pointer[probeSet]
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
	listener, err := listen(addr, token)
	if err != nil {
		fmt.Fprintf(os.Stderr, "gaprof agent: not started: GAPROF_AGENT=%s: %v\n", addr, err)
		return nil
	}
	fmt.Fprintf(os.Stderr, "gaprof agent: listening on http://%s\n", listener.Addr())
	a := newAgent(token)
	server := &http.Server{Handler: a, ReadTimeout: time.Minute, WriteTimeout: time.Minute, IdleTimeout: keepFor}
	go func() { fmt.Fprintf(os.Stderr, "gaprof agent: stopped: %v\n", server.Serve(listener)) }()
	go func() {
		for now := range time.Tick(keepFor / 5) {
			a.traces.expire(now)
		}
	}()
	return a
}

func newAgent(token string) *Agent {
	instance := fmt.Sprintf("%x-%x", time.Now().UnixNano(), os.Getpid())
	a := &Agent{token: token, instance: instance, traces: store{byID: map[uint64][]*record{}}}
	mode := wire.ModeTimes
	a.mode.Store(&mode)
	a.delays.Store(&delaySet{})
	return a
}

func listen(addr, token string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("%w; give a host and a port, such as 127.0.0.1:7171", err)
	}
	if token == "" && !resolved.IP.IsLoopback() {
		return nil, errors.New("any address but loopback needs GAPROF_AGENT_TOKEN; set it, or use 127.0.0.1")
	}
	return net.Listen("tcp", resolved.String())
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
	id, err := strconv.ParseUint(tags[0], 16, 64)
	mode := *a.mode.Load()
	if err != nil || mode == wire.ModeOff {
		return nil
	}
	delays := *a.delays.Load()
	if len(delays.methods) > 0 && time.Now().After(delays.until) {
		delays.methods = nil
	}
	before := processTime()
	r := a.traces.open(id, func() *tracer.Trace {
		return tracer.Begin(mode == wire.ModeTimes, delays.methods, int64(delays.each), a.probed.Load().current())
	})
	if r == nil {
		return nil
	}
	return func() {
		tracer.End(r.trace)
		a.traces.finish(r, time.Now(), processTime()-before)
	}
}
