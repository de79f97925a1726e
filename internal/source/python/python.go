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

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/traces"
)

const (
	// window holds a hundred and fifty samples, so a method with a fifth of the time stands out.
	window = 1500 * time.Millisecond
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
	all, active *recording
}

// Dial checks that py-spy can read the process. Its errors name the one line that would enable it.
func Dial(ctx context.Context, c source.Config) (source.Sampler, error) {
	p, err := interpreter.Find(ctx, c.PID)
	if err != nil {
		return nil, err
	}
	// Each is only a help in finding py-spy and in naming methods.
	program, _ := p.ExeWithContext(ctx)
	command, _ := p.CmdlineSliceWithContext(ctx)
	dir, _ := p.CwdWithContext(ctx)
	s := &sampler{spy: spy{pid: c.PID}, namer: newNamer(command, dir, c.Frames)}
	if s.spy.path, err = findSpy(filepath.Dir(program)); err == nil {
		err = s.spy.probe(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("traces.python: %w", err)
	}
	return s, nil
}

func (s *sampler) About() source.About {
	return source.About{
		Source: result.Source{Name: "python", Sampled: true, Waits: true, Lines: true}, Window: window,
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
	defer r.discard()
	time.Sleep(restWindow)
	r.stop()
	threads, err := r.read(ctx, s.namer)
	return rests(threads), err
}

func (s *sampler) End(ctx context.Context, id uint64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.all == nil {
		return errors.New("py-spy is not recording")
	}
	defer s.discard()
	s.all.stop()
	s.active.stop()
	all, err := s.all.read(ctx, s.namer)
	if err != nil {
		return err
	}
	if len(all) == 0 {
		return fmt.Errorf("py-spy saw no thread in process %d", s.spy.pid)
	}
	active, err := s.active.read(ctx, s.namer)
	if err == nil {
		s.Keep(id, sum(all, active, s.rests))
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
		s.all.discard()
	}
	if s.active != nil {
		s.active.discard()
	}
	s.rests, s.all, s.active = nil, nil, nil
}
