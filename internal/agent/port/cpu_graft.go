//go:build ignore

package port

import (
	"runtime"
	"time"
	"unsafe"
)

// net/http does not import package syscall, so its function is reached through the linker.
//
//go:linkname gaprof_rawSyscall syscall.RawSyscall
func rawSyscall(trap, a1, a2, a3 uintptr) (r1, r2, errno uintptr)

func init() {
	// The condition is a constant, so no other system links the call.
	if runtime.GOOS == "linux" && (runtime.GOARCH == "amd64" || runtime.GOARCH == "arm64") {
		const processClock = 2 // CLOCK_PROCESS_CPUTIME_ID
		clockGettime := map[string]uintptr{"amd64": 228, "arm64": 113}[runtime.GOARCH]
		processTime = func() time.Duration {
			var now struct{ seconds, nanoseconds time.Duration }
			rawSyscall(clockGettime, processClock, uintptr(unsafe.Pointer(&now)), 0)
			return now.seconds*time.Second + now.nanoseconds
		}
	}
}
