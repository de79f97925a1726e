// Package python samples a Python process and its workers with py-spy, which reads their
// memory from outside. They are never paused, and nothing is loaded into them.
package python

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"sync"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/traces"
)

const (
	// Window holds a hundred and fifty samples, so a method with a fifth of the time stands out.
	Window = 1500 * time.Millisecond
	// restWindow is how long the app is watched before a window, to learn where it waits for work.
	restWindow = 8 * tick
)

var interpreter = source.Runtime{
	Key: "python", Name: "a Python process",
	Mapped: regexp.MustCompile(`(?m)/libpython\d|/python[\d.]*[a-z]?( \(deleted\))?$|\.cpython-\d+`), Program: regexp.MustCompile(`(?i)^(python|uwsgi)`),
}

type sampler struct {
	source.Windows
	spy spy

	mu    sync.Mutex
	namer *namer
	// rests, all and active are nil outside a window. py-spy does not say
	// whether a thread was running, so active records only those that were.
	rests       [][]*traces.Method
	all, active *source.Recording
}

// Dial checks that py-spy can read the process. Its errors name the one line that would enable it.
func Dial(ctx context.Context, c source.Config) (source.Sampler, error) {
	p, err := interpreter.Find(ctx, c.PID)
	if err != nil {
		return nil, err
	}
	s, err := attach(ctx, p, c.Frames, source.Layout{})
	if err != nil {
		return nil, fmt.Errorf("traces.python: %w", err)
	}
	return s, nil
}

// Attach is Dial for `gaprof exec`, whose hook knows which files are the app's.
func Attach(ctx context.Context, pid int, layout source.Layout) (source.Sampler, error) {
	return attach(ctx, &process.Process{Pid: int32(pid)}, source.Frames{}, layout)
}

func attach(ctx context.Context, p *process.Process, frames source.Frames, layout source.Layout) (source.Sampler, error) {
	// Each is only a help in finding py-spy and in naming methods.
	program, _ := p.ExeWithContext(ctx)
	command, _ := p.CmdlineSliceWithContext(ctx)
	environ, _ := p.EnvironWithContext(ctx)
	dir, _ := p.CwdWithContext(ctx)
	spy, err := findSpy(int(p.Pid), filepath.Dir(program))
	if err == nil {
		err = spy.probe(ctx)
	}
	if err != nil {
		return nil, err
	}
	s := &sampler{spy: spy, namer: newNamer(command, environ, dir, frames)}
	s.namer.adopt(layout)
	return s, nil
}

func (s *sampler) About() source.About {
	return source.About{
		Source: result.Source{Name: "python", Sampled: true, Waits: true, Lines: true}, Window: Window,
		Hint: "check that `traces.python` is the process that serves the target, and name the app's packages in `traces.app`",
	}
}

func (s *sampler) Begin(ctx context.Context, _ uint64) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.discard()
	if s.rests, err = s.learnRests(ctx); err == nil {
		if s.active, err = s.spy.record(ctx); err == nil {
			s.all, err = s.spy.record(ctx, "--idle")
		}
	}
	if err != nil {
		s.discard()
	}
	return err
}

func (s *sampler) learnRests(ctx context.Context) ([][]*traces.Method, error) {
	r, err := s.spy.record(ctx, "--idle")
	if err != nil {
		return nil, err
	}
	defer r.Discard()
	time.Sleep(restWindow)
	r.Stop()
	threads, err := read(ctx, r, s.namer)
	return rests(threads), err
}

func (s *sampler) End(ctx context.Context, id uint64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.all == nil {
		return errors.New("py-spy is not recording")
	}
	defer s.discard()
	s.all.Stop()
	s.active.Stop()
	all, err := read(ctx, s.all, s.namer)
	if err != nil {
		return err
	}
	if len(all) == 0 {
		return fmt.Errorf("py-spy saw no thread in process %d", s.spy.PID)
	}
	active, err := read(ctx, s.active, s.namer)
	if err == nil {
		s.Keep(id, source.LocateCalls(sum(all, active, s.rests), s.namer.callLine))
	}
	return err
}

func (s *sampler) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.discard()
	return nil
}

func (s *sampler) discard() {
	if s.all != nil {
		s.all.Discard()
	}
	if s.active != nil {
		s.active.Discard()
	}
	s.rests, s.all, s.active = nil, nil, nil
}
