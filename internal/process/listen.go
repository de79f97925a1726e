package process

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"
)

// listenTimeout leaves a busy machine time to start a JVM that compiles its app first.
const listenTimeout = 2 * time.Minute

// Listen starts a program that first prints "listening on" and its addresses, as the
// examples and the tests' apps do, and returns those. If it succeeds, the caller must call Kill.
func Listen(program *exec.Cmd) (addresses []string, err error) {
	stdout, err := program.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := program.Start(); err != nil {
		return nil, err
	}
	giveUp := time.AfterFunc(listenTimeout, func() { _ = program.Process.Kill() })
	defer giveUp.Stop()
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	rest, ok := strings.CutPrefix(strings.TrimSpace(line), "listening on ")
	if !ok {
		Kill(program)
		return nil, fmt.Errorf("%s did not start listening; it printed %q", program.Path, line)
	}
	go io.Copy(io.Discard, stdout) //nolint:errcheck // ends with the process
	return strings.Fields(rest), nil
}

// Kill ends a program that was started, unless it has ended, and waits for it.
func Kill(program *exec.Cmd) {
	_ = program.Process.Kill()
	_ = program.Wait()
}
