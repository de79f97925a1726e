//go:build unix

package hooks

import (
	"errors"
	"io"
	"io/fs"
	"net"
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

// socket is a hook's connection, kept out of Go's poller. That would wake this
// process at each of the hook's writes, and the app pays for waking it.
type socket int

// detach takes over a connection, and closes conn.
func detach(conn *net.UnixConn) (socket, error) {
	defer conn.Close()
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	var copied int
	controlErr := raw.Control(func(fd uintptr) { copied, err = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) })
	return socket(copied), errors.Join(controlErr, err)
}

// read does not wait: it returns 0 and no error if the socket has nothing.
func (s socket) read(buffer []byte) (int, error) {
	n, err := unix.Read(int(s), buffer)
	switch {
	case errors.Is(err, unix.EAGAIN):
		return 0, nil
	case n <= 0:
		return 0, errors.Join(io.EOF, err)
	}
	return n, nil
}

// await returns when there is something to read, or the connection has ended, or sooner.
func (s socket) await() { _, _ = unix.Poll([]unix.PollFd{{Fd: int32(s), Events: unix.POLLIN}}, -1) }

// write and shutdown fail only for a process that has gone, which read then reports.
func (s socket) write(text string) { _, _ = unix.Write(int(s), []byte(text)) }

func (s socket) shutdown() { _ = unix.Shutdown(int(s), unix.SHUT_RDWR) }

func (s socket) close() { _ = unix.Close(int(s)) }
