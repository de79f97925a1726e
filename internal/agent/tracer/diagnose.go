package tracer

// Outside an app there is no runtime to ask. An app gets diagnose_graft.go instead of this file.

// Mark logs an event in the execution trace.
func Mark(_, _ string) {}

// HeapSites visits the records of the heap profile.
func HeapSites(func(stack []uintptr, size, allocs, frees int64)) {}

// WalkStack visits the calls of a stack, innermost first, until visit returns false. start is the line of the function.
func WalkStack([]uintptr, func(name, file string, line, start int) bool) {}

// BuildInfo returns the modules of the app, in the text that runtime/debug parses.
func BuildInfo() string { return "" }

// StartSampling records the stacks that use a processor, until StopSampling.
func StartSampling() {}

// StopSampling visits the samples. Each has the nanoseconds that it stands for, a stack, and the
// traced calls that were open, all innermost first. Calls of it and of StartSampling must not overlap.
func StopSampling(func(period int64, stack []uintptr, open []*Method)) {}
