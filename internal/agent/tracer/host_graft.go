//go:build ignore

package tracer

// This file takes the place of host.go inside package runtime, whose names it uses.

type hostLock struct{ m mutex }

func (l *hostLock) acquire() { lock(&l.m) }
func (l *hostLock) release() { unlock(&l.m) }

func hostBinding() *binding { return &getg().gaprof }
func hostNow() int64        { return nanotime() }
func hostSleep(ns int64)    { timeSleep(ns) }

func hostCallers(stack []uintptr) int { return callers(1, stack) }

// The functions below are called from the runtime's own: see the patches in package rewrite.

func onGo(child, parent *g) {
	if (parent.gaprof.thread != nil || parent.gaprof.origin != nil) && !isSystemGoroutine(child, false) {
		child.gaprof.inherit(&parent.gaprof)
	}
}

func onGoexit(gp *g) { gp.gaprof = binding{} }

// onPark leaves out waits for the collector: they are a cost of allocating, not of blocking.
func onPark(reason waitReason) {
	if th := getg().gaprof.thread; th != nil && reason != waitReasonGCAssistWait {
		th.park()
	}
}

func onUnpark() {
	if th := getg().gaprof.thread; th != nil {
		th.unpark()
	}
}

func onMonitor() {
	if Active.Load() != 0 {
		ticks++
	}
}
