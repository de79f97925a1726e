package tracer

// Outside an app there is no runtime to ask. An app gets diagnose_graft.go instead of this file.

// Mark logs an event in the execution trace.
func Mark(_, _ string) {}

// HeapSites visits the records of the heap profile.
func HeapSites(func(stack []uintptr, size, allocs, frees int64)) {}
