package hooks

import (
	"errors"
	"io/fs"
	"os"
)

// On Windows the command is only run, since Python and Node have no Unix sockets there.

var forwarded = []os.Signal{os.Interrupt}

// reachedCommandToo is true because the console tells all its programs of Ctrl-C.
func reachedCommandToo(os.Signal) bool { return true }

func exitCode(state *os.ProcessState) int { return state.ExitCode() }

func isPrivate(fs.FileInfo) bool { return false }

func readAvailable(uintptr, []byte) (int, error) { return 0, errors.ErrUnsupported }
