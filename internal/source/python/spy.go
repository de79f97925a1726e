package python

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	// tick is py-spy's default. It takes a few percent of a core, and twice that rate falls behind on deep stacks.
	tick = 10 * time.Millisecond
	// spyTimeout bounds py-spy's start and end, which take a tenth of a second.
	spyTimeout = 20 * time.Second
	// longestRecording ends a py-spy that gaprof has left behind, on systems that do not.
	longestRecording = 10 * time.Minute
)

// spy runs py-spy on one process.
type spy struct {
	path string
	pid  int
}

// findSpy looks on the PATH, and then in the folder of the app's interpreter.
func findSpy(dir string) (string, error) {
	for _, name := range []string{"py-spy", filepath.Join(dir, "py-spy")} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("py-spy is not on the PATH; install it with `pip install py-spy`")
}

func (s spy) command(ctx context.Context, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, s.path, append(args, "--pid", strconv.Itoa(s.pid), "--nonblocking")...)
}

// probe reads the stacks once.
func (s spy) probe(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, spyTimeout)
	defer cancel()
	var output []byte
	// A stack that changes while it is read is an error too, so one failure says little.
	for range 3 {
		if output, err = s.command(ctx, "dump").CombinedOutput(); err == nil {
			return nil
		}
	}
	return s.failure(string(output), err)
}

var denied = regexp.MustCompile(`(?i)permission denied|not permitted|requires root|access is denied`)

func (s spy) failure(output string, err error) error {
	if denied.MatchString(output) {
		return fmt.Errorf("py-spy may not attach to process %d; run gaprof as root, or on Linux allow it with `sudo setcap cap_sys_ptrace+ep %s`; a container needs --cap-add SYS_PTRACE", s.pid, s.path)
	}
	reason := fmt.Sprint(err)
	if _, said, ok := strings.Cut(output, "Error: "); ok {
		reason, _, _ = strings.Cut(said, "\n")
	}
	return fmt.Errorf("py-spy cannot read process %d: %s; if the app is running, try `pip install --upgrade py-spy`", s.pid, strings.TrimSpace(reason))
}

// recording is a running py-spy. It must be discarded.
type recording struct {
	spy
	process *exec.Cmd
	dir     string
	kill    context.CancelFunc
	// exited is closed once err and stderr are set.
	exited chan struct{}
	err    error
	stderr strings.Builder
}

// record returns once py-spy is sampling.
func (s spy) record(ctx context.Context, flags ...string) (*recording, error) {
	dir, err := os.MkdirTemp("", "gaprof-py-spy-")
	if err != nil {
		return nil, err
	}
	ctx, kill := context.WithCancel(ctx)
	r := &recording{spy: s, dir: dir, kill: kill, exited: make(chan struct{})}
	r.process = s.command(ctx, append([]string{
		"record", "--subprocesses", "--function", "--full-filenames", "--format", "speedscope", "--output", r.file(),
		"--rate", strconv.Itoa(int(time.Second / tick)), "--duration", strconv.Itoa(int(longestRecording.Seconds())),
	}, flags...)...)
	stdout, writer := io.Pipe()
	r.process.Stdout, r.process.Stderr, r.process.SysProcAttr, r.process.WaitDelay = writer, &r.stderr, attributes(), time.Second
	go func() {
		r.err = r.process.Run()
		close(r.exited)
		_ = writer.Close()
	}()
	giveUp := time.AfterFunc(spyTimeout, kill)
	defer giveUp.Stop()
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if strings.Contains(lines.Text(), "Sampling process") {
			go io.Copy(io.Discard, stdout) //nolint:errcheck // ends with the process
			// py-spy says so just before it installs its handler of interrupts.
			time.Sleep(2 * tick)
			return r, nil
		}
	}
	r.discard()
	return nil, s.failure(r.stderr.String(), r.err)
}

func (r *recording) file() string { return filepath.Join(r.dir, "profile.json") }

// stop asks py-spy to write its file. If it has ended by itself, read says why.
func (r *recording) stop() { _ = interrupt(r.process.Process) }

func (r *recording) read(ctx context.Context, n *namer) ([]thread, error) {
	giveUp := time.AfterFunc(spyTimeout, r.kill)
	defer giveUp.Stop()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-r.exited:
	}
	if r.err != nil {
		return nil, r.failure(r.stderr.String(), r.err)
	}
	profile, err := os.ReadFile(r.file())
	if err != nil {
		return nil, err
	}
	return parse(profile, n)
}

func (r *recording) discard() {
	r.kill()
	<-r.exited
	_ = os.RemoveAll(r.dir)
}
