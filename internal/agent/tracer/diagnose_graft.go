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
