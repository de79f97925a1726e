// Package ruby samples a Ruby process and its workers with rbspy, which reads their memory from outside, and names
// the places in Ruby code. It serves `gaprof exec`, whose hook tells it which files are the app's.
package ruby

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"strconv"
	"time"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/traces"
)

const (
	// tick is about rbspy's default. A Rails stack of 200 frames takes it a millisecond or two to read.
	tick = 10 * time.Millisecond
	// longestSample bounds the time that a sample stands for, when rbspy has fallen behind or a worker has started late.
	longestSample = 5 * tick
	// Window holds a hundred and fifty samples, so a method with a fifth of the time stands out.
	Window = 1500 * time.Millisecond
)

// sampler has one caller at a time.
type sampler struct {
	source.Windows
	rbspy  source.Profiler
	layout source.Layout
	// recording is nil outside a window.
	recording *source.Recording
	began     time.Time
}

// Attach checks that rbspy can read the process. Its errors name the one line that would enable it.
func Attach(ctx context.Context, pid int, layout source.Layout) (source.Sampler, error) {
	path, err := exec.LookPath("rbspy")
	if err != nil {
		return nil, errors.New("rbspy is not on the app's PATH; install it from https://rbspy.github.io")
	}
	s := &sampler{layout: layout, rbspy: source.Profiler{Path: path, PID: pid, Banner: "recording traces", Upgrade: "a newer rbspy"}}
	if err := s.rbspy.Probe(ctx, "snapshot", "--pid", strconv.Itoa(pid), "--nonblocking"); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *sampler) About() source.About {
	return source.About{Source: result.Source{Name: "rbspy", Sampled: true, Lines: true}, Window: Window}
}

func (s *sampler) Begin(ctx context.Context, _ uint64) (err error) {
	_ = s.Close()
	s.recording, err = s.rbspy.Record(ctx, func(file string) []string {
		// Without a name for its raw file, rbspy would write that into the home folder.
		return []string{
			"record", "--pid", strconv.Itoa(s.rbspy.PID), "--nonblocking", "--subprocesses", "--silent", "--format", "speedscope", "--file", file, "--raw-file", file + ".gz",
			"--rate", strconv.Itoa(int(time.Second / tick)), "--duration", strconv.Itoa(int(source.LongestRecording.Seconds())),
		}
	})
	s.began = time.Now()
	return err
}

func (s *sampler) End(ctx context.Context, id uint64) error {
	if s.recording == nil {
		return errors.New("rbspy is not recording")
	}
	defer s.Close()
	s.recording.Stop()
	elapsed := time.Since(s.began)
	profile, err := s.recording.Read(ctx)
	if err != nil {
		return err
	}
	processes, err := source.ReadSpeedscope(profile)
	if err == nil {
		s.Keep(id, sum(processes, elapsed, NewNames(s.layout)))
	}
	return err
}

func (s *sampler) Close() error {
	if s.recording != nil {
		s.recording.Discard()
	}
	s.recording = nil
	return nil
}

// sum makes a trace of the samples in which a process was serving a request. rbspy
// sees the thread that last held Ruby's global lock, so a wait may go unseen.
func sum(processes [][][]*source.SpeedscopeFrame, elapsed time.Duration, names *Names) *traces.Trace {
	var stacks traces.Stacks
	for _, samples := range processes {
		for _, sample := range samples {
			if stack := served(sample, names); stack != nil {
				stacks.Add(stack, min(elapsed/time.Duration(len(samples)), longestSample), false)
			}
		}
	}
	return stacks.Trace()
}

// served returns the app's frames of a sample, and the library's frames that the last of them called.
// It is nil outside the hook, which encloses every request.
func served(sample []*source.SpeedscopeFrame, names *Names) (stack []*traces.Method) {
	entry := slices.IndexFunc(sample, func(f *source.SpeedscopeFrame) bool { return names.layout.IsHook(f.File) })
	if entry < 0 {
		return nil
	}
	own := 0
	for _, f := range sample[entry:] {
		// A function in C has no line, and often no name.
		if f.Line == 0 || names.layout.IsHook(f.File) {
			continue
		}
		m := names.At(f.File, f.Line)
		if !m.Library {
			stack = stack[:own]
			own++
		}
		stack = append(stack, m)
	}
	return stack
}
