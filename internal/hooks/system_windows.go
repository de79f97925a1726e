package hooks

import (
	"errors"
	"io/fs"
	"net"
	"os"
)

// On Windows the command is only run, since Python and Node have no Unix sockets there.

var forwarded = []os.Signal{os.Interrupt}

// reachedCommandToo is true because the console tells all its programs of Ctrl-C.
func reachedCommandToo(os.Signal) bool { return true }

func exitCode(state *os.ProcessState) int { return state.ExitCode() }

func isPrivate(fs.FileInfo) bool { return false }

type socket struct{}

func detach(*net.UnixConn) (socket, error) { return socket{}, errors.ErrUnsupported }
func (socket) read([]byte) (int, error)    { return 0, errors.ErrUnsupported }
func (socket) await()                      {}
func (socket) write(string)                {}
func (socket) shutdown()                   {}
func (socket) close()                      {}
