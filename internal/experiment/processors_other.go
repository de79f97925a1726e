//go:build !linux

package experiment

// onProcessors calls a function once, wherever the system runs it.
func onProcessors(_ int, call func()) { call() }
