package store

import (
	"fmt"
	"io"
	"runtime"
)

// Where writes the runtime's name of its caller, and the file and line of the call.
func Where(w io.Writer) {
	pcs := make([]uintptr, 1)
	runtime.Callers(2, pcs)
	frame, _ := runtime.CallersFrames(pcs).Next()
	fmt.Fprintf(w, "%s\t%s\t%d\n", frame.Function, frame.File, frame.Line)
}

func Exported(w io.Writer) { Where(w) }
