//go:build ignore

package tracer

import (
	"sync/atomic"
	"unsafe"
)

// This file is part of package runtime, whose names it uses. It copies the samples of the runtime's
// profiling timer into a buffer of its own, so that the app can take a CPU profile at the same time.

const (
	// sampleRate is that of runtime/pprof. Kernels that tick at 100 Hz deliver no more.
	sampleRate = 100
	// sampleWords holds a minute of one processor's samples, or more. Later ones are dropped.
	sampleWords = 1 << 20
	// maxOpenCalls bounds the traced calls that are kept with a sample. The outermost are dropped.
	maxOpenCalls = 128
)

// sampleLog holds for each sample its rate, the lengths of its stack and of its open calls, and then those.
var sampleLog struct {
	// busy guards the rest. A signal handler cannot wait for it, and gives up its sample instead.
	busy  atomic.Int32
	words []uintptr
	used  int
}

func StartSampling() {
	swapSampleLog(make([]uintptr, sampleWords))
	setOwnProfileRate(sampleRate)
}

func StopSampling(visit func(period int64, stack []uintptr, open []*Method)) {
	setOwnProfileRate(0)
	for words := swapSampleLog(nil); len(words) > 0; {
		rate, stack, rest := words[0], words[3:3+words[1]], words[3+words[1]:]
		open := make([]*Method, words[2])
		for i := range open {
			// Methods are global variables, so their addresses stay valid.
			open[i] = *(**Method)(unsafe.Pointer(&rest[i]))
		}
		visit(1e9/int64(rate), stack, open)
		words = rest[len(open):]
	}
}

// setOwnProfileRate leaves the timer alone while the app has a profile of its own.
func setOwnProfileRate(rate int32) {
	lock(&cpuprof.lock)
	if !cpuprof.on {
		setcpuprofilerate(rate)
	}
	unlock(&cpuprof.lock)
}

func swapSampleLog(words []uintptr) (filled []uintptr) {
	for !sampleLog.busy.CompareAndSwap(0, 1) {
		Gosched()
	}
	filled = sampleLog.words[:sampleLog.used]
	sampleLog.words, sampleLog.used = words, 0
	sampleLog.busy.Store(0)
	return filled
}

// onSample runs in the signal handler, so it must not allocate, block or write a pointer.
// tag is nil, or the address of the labels of the goroutine that was running.
func onSample(tag *unsafe.Pointer, stack []uintptr) {
	rate := prof.hz.Load()
	if tag == nil || rate == 0 || !sampleLog.busy.CompareAndSwap(0, 1) {
		return
	}
	free := sampleLog.words[sampleLog.used:]
	if end := 3 + len(stack); end+maxOpenCalls <= len(free) {
		gp := (*g)(unsafe.Pointer(uintptr(unsafe.Pointer(tag)) - unsafe.Offsetof(g{}.labels)))
		n := gp.gaprof.origin
		if th := gp.gaprof.thread; th != nil {
			n = th.top
		}
		if n != nil && n.thread.trace.ended.Load() != 0 {
			n = nil
		}
		open := 0
		for ; n != nil && n.parent != nil && open < maxOpenCalls; n = n.parent {
			free[end+open] = uintptr(unsafe.Pointer(n.method))
			open++
		}
		free[0], free[1], free[2] = uintptr(rate), uintptr(len(stack)), uintptr(open)
		copy(free[3:], stack)
		sampleLog.used += end + open
	}
	sampleLog.busy.Store(0)
}
