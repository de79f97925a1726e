package source

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

const (
	// profilerTimeout bounds a profiler's start and end, which take a tenth of a second.
	profilerTimeout = 20 * time.Second
	// LongestRecording ends a profiler that gaprof has left behind, on systems that do not.
	LongestRecording = 10 * time.Minute
	// settleTime follows a profiler's banner, which it prints just before it installs its handler of interrupts.
	settleTime = 20 * time.Millisecond
	// keptOutput holds a profiler's error message.
	keptOutput = 16 << 10
)

var (
	denied = regexp.MustCompile(`(?i)permission denied|not permitted|requires root|access is denied|insufficient permissions`)
	// complaint captures the first line of py-spy's error, or of rbspy's.
	complaint = regexp.MustCompile(`(?:Error: |what we know:\s*- )(.*)`)
)

// Profiler is a program that reads the stacks of another process from outside, such as py-spy or rbspy.
type Profiler struct {
	Path string
	PID  int
	// Banner is what it prints once it is sampling, and Upgrade says how to get a newer one.
	Banner, Upgrade string
}

// Probe runs a command of the profiler that reads the stacks once.
func (p Profiler) Probe(ctx context.Context, args ...string) (err error) {
	ctx, cancel := context.WithTimeout(ctx, profilerTimeout)
	defer cancel()
	var output []byte
	// A stack that changes while it is read is an error too, so one failure says little.
	for range 3 {
		output, err = exec.CommandContext(ctx, p.Path, args...).CombinedOutput()
		if err == nil {
			return nil
		}
	}
	return p.failure(string(output), err)
}

func (p Profiler) failure(output string, err error) error {
	name := filepath.Base(p.Path)
	if denied.MatchString(output) {
		return fmt.Errorf("%s may not attach to process %d; run gaprof as root, or on Linux allow it with `sudo setcap cap_sys_ptrace+ep %s`; a container needs --cap-add SYS_PTRACE", name, p.PID, p.Path)
	}
	reason := fmt.Sprint(err)
	if match := complaint.FindStringSubmatch(output); match != nil {
		reason = match[1]
	}
	return fmt.Errorf("%s cannot read process %d: %s; if the app is running, try %s", name, p.PID, strings.TrimSpace(reason), p.Upgrade)
}

// Recording is a running Profiler. It must be discarded.
type Recording struct {
	profiler Profiler
	process  *exec.Cmd
	file     string
	kill     context.CancelFunc
	// exited is closed once err and output are set.
	exited chan struct{}
	err    error
	output strings.Builder
}

// Record returns once the profiler is sampling. Args is given the file for the profile, which is alone in a temporary folder.
func (p Profiler) Record(ctx context.Context, args func(file string) []string) (*Recording, error) {
	dir, err := os.MkdirTemp("", "gaprof-"+filepath.Base(p.Path)+"-")
	if err != nil {
		return nil, err
	}
	ctx, kill := context.WithCancel(ctx)
	r := &Recording{profiler: p, file: filepath.Join(dir, "profile.json"), kill: kill, exited: make(chan struct{})}
	r.process = exec.CommandContext(ctx, p.Path, args(r.file)...)
	output, writer := io.Pipe()
	r.process.Stdout, r.process.Stderr, r.process.SysProcAttr, r.process.WaitDelay = writer, writer, attributes(), time.Second
	sampling := make(chan struct{}, 1)
	go func() { _ = writer.CloseWithError(r.process.Run()) }()
	go r.watch(output, sampling)
	giveUp := time.AfterFunc(profilerTimeout, kill)
	defer giveUp.Stop()
	select {
	case <-sampling:
		time.Sleep(settleTime)
		return r, nil
	case <-r.exited:
		r.Discard()
		return nil, p.failure(r.output.String(), r.err)
	}
}

// watch reads the profiler's output, which ends in the process's error.
func (r *Recording) watch(output io.Reader, sampling chan<- struct{}) {
	defer close(r.exited)
	for lines := bufio.NewReader(output); ; {
		line, err := lines.ReadString('\n')
		if r.output.Len() < keptOutput {
			r.output.WriteString(line)
		}
		if sampling != nil && strings.Contains(line, r.profiler.Banner) {
			sampling <- struct{}{}
			sampling = nil
		}
		if err != nil {
			if err != io.EOF {
				r.err = err
			}
			return
		}
	}
}

// Stop asks the profiler to write its file. If it has ended by itself, Read says why.
func (r *Recording) Stop() { _ = interrupt(r.process.Process) }

// Read waits for the profiler to end, and returns what it has written.
func (r *Recording) Read(ctx context.Context) ([]byte, error) {
	giveUp := time.AfterFunc(profilerTimeout, r.kill)
	defer giveUp.Stop()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-r.exited:
	}
	if r.err != nil {
		return nil, r.profiler.failure(r.output.String(), r.err)
	}
	return os.ReadFile(r.file)
}

// Discard ends the profiler, and removes its files.
func (r *Recording) Discard() {
	r.kill()
	<-r.exited
	_ = os.RemoveAll(filepath.Dir(r.file))
}
