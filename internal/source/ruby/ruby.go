// Package ruby samples a Ruby process and its workers with rbspy, which reads their memory from outside, and names
// the places in Ruby code. It serves `gaprof exec`, whose hook tells it which files are the app's.
package ruby

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"time"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/source"
)

const (
	// tick is about rbspy's default. A Rails stack of 200 frames takes it a millisecond or two to read.
	tick = 10 * time.Millisecond
	// longestSample bounds the time that a sample stands for, when rbspy has fallen behind.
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
		// The raw file is the one that is read. rbspy's formats with times fail when the samples of two processes cross.
		return []string{
			"record", "--pid", strconv.Itoa(s.rbspy.PID), "--nonblocking", "--subprocesses", "--silent", "--raw-file", file, "--format", "summary", "--file", file + ".txt",
			"--rate", strconv.Itoa(int(time.Second / tick)), "--duration", strconv.Itoa(int(source.LongestRecording.Seconds())),
		}
	})
	return err
}

func (s *sampler) End(ctx context.Context, id uint64) error {
	if s.recording == nil {
		return errors.New("rbspy is not recording")
	}
	defer s.Close()
	s.recording.Stop()
	profile, err := s.recording.Read(ctx)
	if err != nil {
		return err
	}
	trace, err := sum(profile, NewNames(s.layout))
	if err != nil {
		return fmt.Errorf("cannot read rbspy's profile: %w", err)
	}
	s.Keep(id, trace)
	return nil
}

func (s *sampler) Close() error {
	if s.recording != nil {
		s.recording.Discard()
	}
	s.recording = nil
	return nil
}
