package port

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gaprof/gaprof/internal/agent/tracer"
	"github.com/gaprof/gaprof/internal/agent/wire"
)

// selectedDirs is the reply to wire.PathLease. The build hook has the linker set it.
var selectedDirs string

// leased is the one lease of the process, whose runtime has one tracer and one sampling rate.
var leased struct {
	sync.Mutex
	current *runtimeLease
	// marking says that an execution trace is being recorded.
	marking atomic.Bool
}

// runtimeLease is a change to the runtime that undoes itself unless it is renewed.
type runtimeLease struct {
	name   string
	expiry *time.Timer
	// sampling says that the lease has set the sampling rate, which was foundRate.
	sampling  bool
	foundRate int
	// execution is nil if no trace is recorded. It delivers the trace once that has been stopped, or nil if it grew too long.
	execution chan []byte
}

// diagnose answers the calls under /runtime/.
func (a *Agent) diagnose(call string, form url.Values) ([]byte, error) {
	leased.Lock()
	defer leased.Unlock()
	l, name := leased.current, form.Get("lease")
	switch {
	case l == nil && call == wire.PathLease:
		return []byte(selectedDirs), grantLease(name, form)
	case l == nil:
		return nil, errors.New("the app has restarted, or was silent for too long")
	case l.name != name:
		return nil, errors.New("another gaprof is examining the app; try again when it is done")
	}
	defer l.renew()
	switch call {
	case wire.PathLease: // sent twice
		return []byte(selectedDirs), nil
	case wire.PathRenew:
		return nil, nil
	case wire.PathHeap:
		return encodeHeap(l.sampling), nil
	case wire.PathRelease:
		return l.finish()
	}
	return nil, fmt.Errorf("no call %q", call)
}

func grantLease(name string, form url.Values) error {
	l := &runtimeLease{name: name}
	if form.Has("trace") {
		if err := runtime.StartTrace(); err != nil {
			return fmt.Errorf("the app records an execution trace of its own: %w", err)
		}
		l.execution = make(chan []byte, 1)
		leased.marking.Store(true)
		go func() { l.execution <- readExecution() }()
		go beatPulse()
	}
	if rate, _ := strconv.Atoi(form.Get("rate")); rate > 0 {
		l.sampling, l.foundRate, runtime.MemProfileRate = true, runtime.MemProfileRate, rate
	}
	leased.current = l
	l.renew()
	return nil
}

func (l *runtimeLease) renew() {
	if l.expiry != nil {
		l.expiry.Stop()
	}
	if leased.current != l {
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(wire.LeaseTime, func() {
		leased.Lock()
		defer leased.Unlock()
		if leased.current == l && l.expiry == timer { // A slow call may have renewed it meanwhile.
			_, _ = l.finish() // Nobody is left to want the trace.
		}
	})
	l.expiry = timer
}

// finish puts the runtime back, and returns the execution trace.
func (l *runtimeLease) finish() ([]byte, error) {
	leased.current = nil
	if l.sampling {
		runtime.MemProfileRate = l.foundRate
	}
	if l.execution == nil {
		return nil, nil
	}
	leased.marking.Store(false)
	runtime.StopTrace()
	if data := <-l.execution; data != nil {
		return data, nil
	}
	return nil, fmt.Errorf("the execution trace is longer than %d MB", wire.MaxExecutionBytes>>20)
}

// readExecution reads to the end even what it cannot keep: the runtime would pile it up.
func readExecution() (data []byte) {
	total := 0
	for chunk := runtime.ReadTrace(); chunk != nil; chunk = runtime.ReadTrace() {
		total += len(chunk)
		if total > wire.MaxExecutionBytes {
			data = nil
		} else {
			data = append(data, chunk...)
		}
	}
	return data
}

func beatPulse() {
	tracer.Mark(wire.MarkPulse, "")
	for leased.marking.Load() {
		time.Sleep(wire.PulseTime)
	}
}

// MarkHandler notes in the execution trace, if one is being recorded, that the calling
// goroutine starts to serve req. It then returns what notes the end.
func MarkHandler(req *http.Request) (end func()) {
	if !leased.marking.Load() {
		return nil
	}
	return markTag(req.Header.Get(wire.TraceHeader))
}

func markTag(tag string) (end func()) {
	if !leased.marking.Load() {
		return nil
	}
	tracer.Mark(wire.MarkBegin, strings.TrimSuffix(tag, wire.ExampleSuffix))
	return func() { tracer.Mark(wire.MarkEnd, "") }
}

func encodeHeap(withSites bool) (reply []byte) {
	// A sync.Pool lets go of its objects only at the second collection.
	runtime.GC()
	runtime.GC()
	var totals runtime.MemStats
	runtime.ReadMemStats(&totals)
	put := func(numbers ...int64) {
		for _, n := range numbers {
			reply = tracer.AppendNumber(reply, n)
		}
	}
	put(int64(totals.HeapAlloc), int64(totals.TotalAlloc), int64(totals.Mallocs))
	if !withSites {
		return reply
	}
	indexes := map[uintptr]int64{}
	tracer.HeapSites(func(stack []uintptr, size, allocs, frees int64) {
		put(size, allocs, frees, int64(len(stack)))
		for i, pc := range stack {
			if index, ok := indexes[pc]; ok {
				put(index)
				continue
			}
			put(int64(len(indexes)))
			indexes[pc] = int64(len(indexes))
			call, _ := runtime.CallersFrames(stack[i : i+1]).Next()
			reply = tracer.AppendText(tracer.AppendText(reply, call.Function), call.File)
			put(int64(call.Line))
		}
	})
	return reply
}
