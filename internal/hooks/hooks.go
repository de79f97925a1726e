// Package hooks is `gaprof exec`. It runs a command with a hook loaded into every Ruby, Python and Node
// process that the command starts, and serves the agent's side port for all of them.
//
// The hooks are the source files in the folders ruby, python and node. They send events over a Unix socket, as
// events.go describes, and do as little as they can. This process takes the values out of statements, names
// frames, sums up each request, and runs the runtime's sampler when the side port asks for it.
package hooks

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
)

// These exit codes are a shell's.
const (
	exitNotExecutable = 126
	exitNotFound      = 127
)

// Run runs a command on this process's standard input and the given outputs, passes signals on to it,
// and returns its exit code. Without GAPROF_AGENT it does no more. Nothing that fails in the agent stops the command.
func Run(args []string, stdout, stderr io.Writer) int {
	command := exec.Command(args[0], args[1:]...)
	if errors.Is(command.Err, exec.ErrDot) { // The user's PATH asks for this, and a shell would obey.
		command.Err = nil
	}
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, stdout, stderr
	if address := os.Getenv("GAPROF_AGENT"); address != "" {
		a, environ, err := start(address, os.Getenv("GAPROF_AGENT_TOKEN"), stderr)
		if err != nil {
			fmt.Fprintf(stderr, "gaprof agent: not started: %v\n", err)
		} else {
			defer a.close()
			command.Env = environ
		}
	}
	code, err := supervise(command)
	if err != nil {
		fmt.Fprintf(stderr, "gaprof: cannot run %q: %v\n", args[0], errors.Unwrap(err))
	}
	return code
}

// supervise returns an error only if the command could not be started.
func supervise(command *exec.Cmd) (int, error) {
	// Linux ties the command's life to the thread that starts it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	command.SysProcAttr = attributes()
	// A message to a log that has closed must not end this process, and the app with it.
	brokenPipes := make(chan os.Signal, 1)
	signal.Notify(brokenPipes, syscall.SIGPIPE)
	defer signal.Stop(brokenPipes)
	signals := make(chan os.Signal, len(forwarded))
	defer signal.Stop(signals)
	for _, s := range forwarded {
		// Under nohup, the command must inherit that the signal is ignored.
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	if err := command.Start(); errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return exitNotFound, err
	} else if err != nil {
		return exitNotExecutable, err
	}
	signal.Notify(signals, forwarded...)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = command.Wait() // The process's state has all that matters.
	}()
	for {
		select {
		case <-ended:
			return exitCode(command.ProcessState), nil
		case s := <-signals:
			if !reachedCommandToo(s) {
				_ = command.Process.Signal(s) // It may just have ended.
			}
		}
	}
}
