//go:build unix

package hooks

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// forwarded has the signals that servers act on. Gunicorn adds and removes workers on SIGTTIN and SIGTTOU,
// but those and SIGTSTP also stop a job, which a shell notices only if this process stops too.
var forwarded = []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGWINCH, syscall.SIGALRM}

// reachedCommandToo reports whether a signal came from the terminal, which sends it to the whole job.
// Many servers take a second Ctrl-C for an order to stop at once.
func reachedCommandToo(s os.Signal) bool {
	foreground, err := unix.IoctlGetInt(syscall.Stdin, unix.TIOCGPGRP)
	isTerminals := s == syscall.SIGINT || s == syscall.SIGQUIT || s == syscall.SIGWINCH
	return isTerminals && err == nil && foreground == syscall.Getpgrp()
}

// exitCode gives a command that a signal has ended the code that a shell would.
func exitCode(state *os.ProcessState) int {
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}

// isPrivate reports whether only this user can change a folder.
func isPrivate(info fs.FileInfo) bool {
	return info.IsDir() && info.Mode()&0o022 == 0 && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
}

// readAvailable does not wait: it returns 0 and no error if the socket has nothing.
func readAvailable(fd uintptr, buffer []byte) (int, error) {
	n, err := syscall.Read(int(fd), buffer)
	switch {
	case errors.Is(err, syscall.EAGAIN):
		return 0, nil
	case n <= 0:
		return 0, errors.Join(io.EOF, err)
	}
	return n, nil
}
