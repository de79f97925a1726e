//go:build ignore

package tracer

// This file takes the place of diagnose.go inside package runtime, whose names it uses.

// Mark logs an event in the execution trace. It spares the app an import of runtime/trace.
func Mark(category, message string) { trace_userLog(0, category, message) }

// HeapSites visits the records of the heap profile. MemProfile would cut their stacks at 32
// calls, and any use of it makes the linker turn sampling on for the whole life of the app.
func HeapSites(visit func(stack []uintptr, size, allocs, frees int64)) {
	for b := (*bucket)(mbuckets.Load()); b != nil; b = b.allnext {
		lock(&profMemActiveLock)
		allocs, frees := b.mp().active.allocs, b.mp().active.frees
		unlock(&profMemActiveLock)
		visit(b.stk(), int64(b.size), int64(allocs), int64(frees))
	}
}

// WalkStack can tell the line of an inlined function, which the runtime's exported names cannot.
func WalkStack(stack []uintptr, visit func(name, file string, line, start int) bool) {
	calls := CallersFrames(stack)
	for more := len(stack) > 0; more; {
		var call Frame
		call, more = calls.Next()
		if !visit(call.Function, call.File, call.Line, call.startLine) {
			return
		}
	}
}

// BuildInfo spares the app an import of runtime/debug.
func BuildInfo() string { return modinfo }
