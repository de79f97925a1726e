package port

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gaprof/gaprof/internal/agent/tracer"
	"github.com/gaprof/gaprof/internal/agent/wire"
)

// leastWindow gives 50 samples of a busy processor, which is enough to find a function that takes most of its time.
const leastWindow = 500 * time.Millisecond

// sampleWindow is the CPU profile that is being taken, if expiry is not nil.
type sampleWindow struct {
	mu     sync.Mutex
	name   string
	expiry *time.Timer
}

func (w *sampleWindow) serve(call, name string) ([]byte, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case call == wire.PathSampleBegin:
		if w.expiry != nil {
			w.expiry.Stop()
		}
		tracer.StartSampling()
		w.name = name
		w.expiry = time.AfterFunc(wire.MaxWindow, func() { _, _ = w.serve(wire.PathSampleEnd, name) })
		return nil, nil
	case call != wire.PathSampleEnd:
		return nil, fmt.Errorf("no call %q", call)
	case w.expiry == nil || w.name != name:
		return nil, errors.New("the app has restarted, or another gaprof is sampling it")
	}
	w.expiry.Stop()
	w.expiry = nil
	var reply []byte
	frames := frameNumbers{}
	tracer.StopSampling(func(period int64, stack []uintptr, open []*tracer.Method) {
		if sites := sampleSites(stack, open); len(sites) > 0 {
			const waiting = 0
			reply = frames.appendAll(append(tracer.AppendNumber(reply, period), waiting), sites)
		}
	})
	return reply, nil
}

// sampleSites returns the frames of a sample, outermost first, or none if the time is not the app's.
//
// The runtime cuts a stack at 64 calls, and starts it anew in each goroutine. So in a traced request
// only the calls below the app's innermost are taken from the stack, and the rest from the trace.
func sampleSites(stack []uintptr, open []*tracer.Method) []callSite {
	sites := make([]callSite, len(stack))
	for i, pc := range stack {
		sites[i] = siteAt(pc)
	}
	innermost := slices.IndexFunc(sites, func(site callSite) bool { return site.isTraced })
	if innermost < 0 {
		if len(open) == 0 {
			return nil
		}
		innermost = len(sites)
	}
	if slices.ContainsFunc(sites[:min(innermost+1, len(sites))], isAgents) {
		return nil
	}
	if len(open) > 0 {
		sites = slices.Concat(sites[:innermost], openSites(open, sites[innermost:]))
	}
	slices.Reverse(sites)
	return sites
}

func isAgents(site callSite) bool {
	return strings.Contains(site.name, ".gaprof_") || strings.Contains(site.name, "(*gaprof_")
}

// openSites describes traced calls. Each has the line of its innermost frame on the stack, if it has one there.
func openSites(open []*tracer.Method, stack []callSite) []callSite {
	sites := make([]callSite, len(open))
	for i, method := range open {
		site := &sites[i]
		site.name, site.file, site.start, site.within = tracer.Describe(method)
		site.isTraced = true
		if module, version := moduleOf(packageOf(site.name)); version != "" {
			site.library, site.version = module, version
		}
		// The compiler may name a closure otherwise than the agent does.
		at := slices.IndexFunc(stack, func(frame callSite) bool { return frame.file == site.file && frame.start == site.start })
		if at >= 0 {
			site.line = stack[at].line
		}
	}
	return sites
}
