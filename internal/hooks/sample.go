package hooks

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sync/errgroup"

	"github.com/gaprof/gaprof/internal/agent/wire"
	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/traces"
)

// windowID is the id of every window, since each has samplers of its own.
const windowID = 1

var errNoServer = errors.New("no process of the app is serving requests")

// target is a process to sample.
type target struct {
	pid    int
	layout source.Layout
	// borrowInspector is for Node.
	borrowInspector func() <-chan net.Conn
}

// targets returns the processes that serve requests, without those that a sampler reaches through their parent.
func (a *agent) targets() (*language, []target) {
	a.mu.Lock()
	defer a.mu.Unlock()
	var all []target
	var layout source.Layout
	for _, w := range a.workers {
		if w.isServing && w.runtime == a.runtime {
			all = append(all, target{w.pid, w.layout, func() <-chan net.Conn { return a.borrowInspector(w) }})
			if len(w.layout.Own) >= len(layout.Own) {
				layout = w.layout
			}
		}
	}
	if !runtimes[a.runtime].isExternal {
		return runtimes[a.runtime], all
	}
	var roots []target
	for _, t := range all {
		// Only the workers have loaded the app, and know its layout.
		if !descends(t.pid, all) {
			roots = append(roots, target{pid: t.pid, layout: layout})
		}
	}
	return runtimes[a.runtime], roots
}

func descends(pid int, from []target) bool {
	for pid > 1 {
		parent, _ := (&process.Process{Pid: int32(pid)}).Ppid() // It is 0 for a process that has gone.
		pid = int(parent)
		if slices.ContainsFunc(from, func(t target) bool { return t.pid == pid }) {
			return true
		}
	}
	return false
}

// sampling is the window that is open, if cancel is not nil. No sampler runs outside a window.
type sampling struct {
	mu sync.Mutex
	// isChecked says that the sampler has worked once.
	isChecked bool
	name      string
	samplers  []source.Sampler
	ctx       context.Context
	cancel    context.CancelFunc
}

// check returns the reason why the app cannot be sampled, or nil.
func (s *sampling) check(l *language, targets []target) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.isChecked || !l.isExternal:
		return nil
	case len(targets) == 0:
		return errNoServer
	}
	sampler, err := l.attach(context.Background(), targets[0])
	if err != nil {
		return err
	}
	s.isChecked = true
	return sampler.Close()
}

func (s *sampling) begin(name string, l *language, targets []target) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reset()
	if len(targets) == 0 {
		return errNoServer
	}
	ctx, cancel := context.WithTimeout(context.Background(), wire.MaxWindow)
	s.name, s.ctx, s.cancel, s.samplers = name, ctx, cancel, make([]source.Sampler, len(targets))
	context.AfterFunc(ctx, func() { s.abandon(ctx) })
	var all errgroup.Group
	for i, t := range targets {
		all.Go(func() (err error) {
			s.samplers[i], err = l.attach(ctx, t)
			return err
		})
	}
	err := all.Wait()
	if err == nil {
		err = s.each(func(sampler source.Sampler) error { return sampler.Begin(ctx, windowID) })
	}
	if err != nil {
		s.reset()
	}
	return err
}

// end returns the sum over all processes.
func (s *sampling) end(name string) (*traces.Trace, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cancel == nil || s.name != name {
		return nil, errors.New("the app has restarted, or another gaprof is sampling it")
	}
	defer s.reset()
	if err := s.each(func(sampler source.Sampler) error { return sampler.End(s.ctx, windowID) }); err != nil {
		return nil, err
	}
	var sum traces.Stacks
	for _, sampler := range s.samplers {
		seen, err := sampler.Collect(s.ctx, []uint64{windowID})
		if err != nil {
			return nil, err
		}
		if seen[0] != nil {
			addProfile(&sum, seen[0].Profile)
		}
	}
	return sum.Trace(), nil
}

// addProfile leaves out the time of the root itself, which is all that an idle worker has.
func addProfile(sum *traces.Stacks, profile *traces.Trace) {
	self, _ := profile.Times()
	paths := profile.Paths()
	for i, node := range profile.Nodes {
		if node.Parent < 0 {
			continue
		}
		wait := min(node.Wait, self[i])
		sum.AddFrames(paths[i], self[i]-wait, false)
		sum.AddFrames(paths[i], wait, true)
	}
}

func (s *sampling) each(do func(source.Sampler) error) error {
	var all errgroup.Group
	for _, sampler := range s.samplers {
		all.Go(func() error { return do(sampler) })
	}
	return all.Wait()
}

// abandon ends a window whose caller has not come back.
func (s *sampling) abandon(window context.Context) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx == window {
		s.reset()
	}
}

func (s *sampling) discard() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reset()
}

// reset ends the window. The caller holds mu.
func (s *sampling) reset() {
	for _, sampler := range s.samplers {
		if sampler != nil {
			_ = sampler.Close() // A sampler that fails to close has lost its process.
		}
	}
	if s.cancel != nil {
		s.cancel()
	}
	s.samplers, s.ctx, s.cancel = nil, nil, nil
}
