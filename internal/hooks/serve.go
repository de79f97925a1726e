package hooks

import (
	"fmt"
	"net/url"
	"slices"

	"github.com/gaprof/gaprof/internal/agent/port"
	"github.com/gaprof/gaprof/internal/agent/wire"
	client "github.com/gaprof/gaprof/internal/source/agent"
)

// awaitTurns is how often a collection waits for requests to end. A framework tidies up after the last byte
// of a response, which on a busy machine takes an interpreter several times as long as a Go handler.
const awaitTurns = 4

// open opens the side port, the first time that it is called. The caller holds mu.
func (a *agent) open(runtime string) {
	if a.hasOpened {
		return
	}
	a.hasOpened, a.runtime = true, runtime
	side := port.SidePort{Token: a.token, Dispatch: a.dispatch}
	listener, err := side.Open(a.address)
	if err != nil {
		fmt.Fprintf(a.stderr, "gaprof agent: not started: GAPROF_AGENT=%s: %v\n", a.address, err)
		return
	}
	a.side = listener
	fmt.Fprintf(a.stderr, "gaprof agent: listening on http://%s\n", listener.Addr())
	go side.Serve(listener) //nolint:errcheck // It ends when the agent is closed.
}

func (a *agent) dispatch(call string, form url.Values) ([]byte, error) {
	a.drain()
	switch call {
	case wire.PathStatus:
		return a.status(), nil
	case wire.PathCollect:
		return a.collect(form)
	case wire.PathSourceLines:
		return a.sources.lines(form)
	case wire.PathSampleBegin:
		l, targets := a.targets()
		return nil, a.sampling.begin(form.Get("window"), l, targets)
	case wire.PathSampleEnd:
		profile, err := a.sampling.end(form.Get("window"))
		if err != nil {
			return nil, err
		}
		_, targets := a.targets()
		a.sources.addProfile(profile, targets)
		return client.EncodeProfile(profile), nil
	}
	return nil, fmt.Errorf("only an app from gaprof build has the call %q, and this one runs under gaprof exec", call)
}

func (a *agent) status() []byte {
	a.mu.Lock()
	about := url.Values{wire.StatusMode: {wire.ModeTimes}, wire.StatusRuntime: {a.runtime}, wire.StatusFramework: a.frameworks, wire.StatusLimits: {""}}
	a.mu.Unlock()
	l, targets := a.targets()
	if err := a.sampling.check(l, targets); err != nil {
		about.Set(wire.StatusNoSampler, err.Error())
	} else {
		about.Set(wire.StatusSampler, l.sampler)
		about.Set(wire.StatusWindow, l.window.String())
	}
	return []byte(about.Encode())
}

func (a *agent) collect(form url.Values) ([]byte, error) {
	ids, _, err := port.ReadCollection(form, a.instance)
	if err != nil {
		return nil, err
	}
	for range awaitTurns {
		a.records.Await(ids)
		a.drain()
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	var reply client.Encoder
	for position, id := range ids {
		requests, isRunning := a.records.Take(id)
		if slices.ContainsFunc(requests, func(r *request) bool { return r.isSpoiled }) {
			continue
		}
		for _, r := range requests {
			reply.AddRecord(position, r.evidence(isRunning))
		}
	}
	return reply.Records(a.instance), nil
}
