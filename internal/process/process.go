// Package process starts and ends apps: a shell command with all that it
// has started, or one program that says where it listens.
package process

import (
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
)

const (
	// grace is how long an app may take to end by itself when it is asked to.
	grace = 5 * time.Second
	// keptBytes of output hold a stack trace, and shownLines of them fit a screen.
	keptBytes  = 8 << 10
	shownLines = 20
)

// Process is a running command with its children.
type Process struct {
	group group
	ended chan struct{}
	err   error

	mu     sync.Mutex
	output []byte
}

// Start runs command with sh. The caller must call Stop.
func Start(command, dir string, environ []string) (*Process, error) {
	output, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer input.Close()
	shell := exec.Command("sh", "-c", command)
	shell.Dir, shell.Env, shell.Stdout, shell.Stderr = dir, environ, input, input
	p := &Process{ended: make(chan struct{})}
	if p.group, err = startGroup(shell); err != nil {
		output.Close()
		return nil, err
	}
	go func() {
		defer close(p.ended)
		defer output.Close()
		p.keep(output)
		p.err = shell.Wait()
	}()
	return p, nil
}

// keep reads until no process has the output open any more.
func (p *Process) keep(output *os.File) {
	chunk := make([]byte, keptBytes)
	for {
		n, err := output.Read(chunk)
		p.mu.Lock()
		p.output = append(p.output[max(0, len(p.output)-keptBytes):], chunk[:n]...)
		p.mu.Unlock()
		if err != nil {
			return
		}
	}
}

// Ended reports whether the command has ended, with the children that share its output, and returns its failure if it had one.
func (p *Process) Ended() (bool, error) {
	select {
	case <-p.ended:
		return true, p.err
	default:
		return false, nil
	}
}

// Output returns the last lines that the command wrote.
func (p *Process) Output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	lines := strings.Split(strings.TrimSpace(string(p.output)), "\n")
	if len(p.output) >= keptBytes {
		lines = lines[1:] // a line that is cut may hold a part of a secret, which redaction would not know
	}
	return strings.Join(lines[max(0, len(lines)-shownLines):], "\n")
}

// Stop asks the command and its children to end, and kills those that do not.
func (p *Process) Stop() {
	p.group.terminate()
	p.await(grace)
	p.group.kill()
	p.await(time.Second)
}

func (p *Process) await(limit time.Duration) {
	select {
	case <-p.ended:
	case <-time.After(limit):
	}
}
