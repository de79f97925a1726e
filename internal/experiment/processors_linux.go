package experiment

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// onProcessors calls a function on each of the first few processors that this process may use, and at least once.
func onProcessors(most int, call func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		call()
		return
	}
	// Where the kernel refuses to move the thread, the function runs wherever that is.
	for cpu, left := 0, min(most, allowed.Count()); left > 0; cpu++ {
		if allowed.IsSet(cpu) {
			var one unix.CPUSet
			one.Set(cpu)
			_ = unix.SchedSetaffinity(0, &one)
			call()
			left--
		}
	}
	_ = unix.SchedSetaffinity(0, &allowed)
}
