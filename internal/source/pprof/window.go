package pprof

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"
	"golang.org/x/sync/errgroup"

	"github.com/gaprof/gaprof/internal/clock"
	"github.com/gaprof/gaprof/traces"
)

const (
	// maxBusy outlasts the 30 s that `go tool pprof` asks for, twice.
	maxBusy   = 70 * time.Second
	busyPause = 250 * time.Millisecond
	// Goroutines are listed every pollPause, or less often if listing would take more than one part in pollShare of the time.
	pollPause = 4 * time.Millisecond
	pollShare = 5
)

// sample is a stack, innermost frame first, and the time that it stands for.
type sample struct {
	stack   []*profile.Function
	time    time.Duration
	waiting bool
}

func stackOf(s *profile.Sample) (stack []*profile.Function) {
	for _, location := range s.Location {
		for _, line := range location.Line {
			if line.Function != nil {
				stack = append(stack, line.Function)
			}
		}
	}
	return stack
}

// census counts the goroutines that are parked, by the names on their stacks.
type census map[string]parked

type parked struct {
	stack []*profile.Function
	count int64
}

func (s *sampler) census(ctx context.Context) (census, error) {
	p, err := s.fetch(ctx, "goroutine")
	if err != nil {
		return nil, err
	}
	c := census{}
	for _, goroutines := range p.Sample {
		if stack := stackOf(goroutines); len(stack) > 0 && stack[0].Name == "runtime.gopark" {
			c[key(stack)] = parked{stack, c[key(stack)].count + goroutines.Value[0]}
		}
	}
	return c, nil
}

// profilers counts the requests for a CPU profile that have started theirs.
func (c census) profilers() (count int64) {
	for key, p := range c {
		if strings.Contains(key, "net/http/pprof.sleep\nnet/http/pprof.Profile\n") {
			count += p.count
		}
	}
	return count
}

// window takes profiles from its start until it is finished.
type window struct {
	group       *errgroup.Group
	cancel      context.CancelFunc
	stop        chan struct{}
	work, waits []sample
	// lines has the time that was spent under each line of each call from one function to another.
	lines map[call]map[int]int64
}

// call is a caller and its callee, by name.
type call [2]string

// noteLines adds a sample of CPU time to the lines of its calls.
func (w *window) noteLines(s *profile.Sample, nanos int64) {
	callee := ""
	for _, location := range s.Location {
		for _, line := range location.Line {
			if line.Function == nil {
				continue
			}
			c := call{line.Function.Name, callee}
			if w.lines[c] == nil {
				w.lines[c] = map[int]int64{}
			}
			w.lines[c][int(line.Line)] += nanos
			callee = line.Function.Name
		}
	}
}

// callLine returns the line under which most of a call's time was spent, or 0.
func (w *window) callLine(caller, callee *traces.Method) (busiest int) {
	lines := w.lines[call{caller.Name, callee.Name}]
	for line, nanos := range lines {
		if nanos > lines[busiest] {
			busiest = line
		}
	}
	return busiest
}

// watch returns once a CPU profile of ours is being taken. It waits for one of someone else's to end.
func (s *sampler) watch(ctx context.Context) (*window, error) {
	for until := time.Now().Add(maxBusy); ; {
		w, err := s.tryToWatch(ctx)
		if !errors.Is(err, errBusy) {
			return w, err
		}
		if time.Now().After(until) {
			return nil, fmt.Errorf("%w at %s, for over %v; pause the continuous profiler, if there is one", err, s.base, maxBusy)
		}
		if clock.Sleep(ctx, busyPause) != nil {
			return nil, ctx.Err()
		}
	}
}

func (s *sampler) tryToWatch(ctx context.Context) (*window, error) {
	idle, err := s.census(ctx)
	if err != nil {
		return nil, err
	}
	w := &window{stop: make(chan struct{}), lines: map[call]map[int]int64{}}
	ctx, w.cancel = context.WithCancel(ctx)
	w.group, ctx = errgroup.WithContext(ctx)
	w.group.Go(func() error { return w.profile(ctx, s) })
	// The response comes only at the end, but the goroutine that will give it can be seen. A handler that is not
	// the standard one is taken to have started if it has not refused within a quarter of the profile's length.
	for until := time.Now().Add(busyPause); time.Now().Before(until); time.Sleep(pollPause) {
		now, err := s.census(ctx)
		if err != nil {
			w.cancel()
			if first := w.group.Wait(); !errors.Is(first, context.Canceled) {
				err = first
			}
			return nil, err
		}
		if now.profilers() > idle.profilers() {
			break
		}
	}
	w.group.Go(func() error { return w.poll(ctx, s, idle) })
	return w, nil
}

func (w *window) isStopped(pause time.Duration) bool {
	select {
	case <-w.stop:
		return true
	case <-time.After(pause):
		return false
	}
}

// profile takes one CPU profile after the other. Its samples are in nanoseconds, in their last value.
func (w *window) profile(ctx context.Context, s *sampler) error {
	for first := true; first || !w.isStopped(time.Millisecond); first = false {
		p, err := s.fetch(ctx, "profile?seconds=1")
		if errors.Is(err, errBusy) && !first {
			return nil // someone else's turn: what we have will do
		} else if err != nil {
			return err
		}
		for _, each := range p.Sample {
			nanos := each.Value[len(each.Value)-1]
			w.work = append(w.work, sample{stackOf(each), time.Duration(nanos), false})
			w.noteLines(each, nanos)
		}
	}
	return nil
}

// poll charges the time since the last census to each goroutine that is parked beyond those of the idle app.
func (w *window) poll(ctx context.Context, s *sampler, idle census) error {
	for last, pause := time.Now(), pollPause; !w.isStopped(pause); {
		asked := time.Now()
		now, err := s.census(ctx)
		if err != nil {
			return err
		}
		for key, p := range now {
			if extra := p.count - idle[key].count; extra > 0 {
				w.waits = append(w.waits, sample{p.stack, time.Duration(extra) * time.Since(last), true})
			}
		}
		last, pause = time.Now(), max(pollPause, pollShare*time.Since(asked))
	}
	return nil
}

// finish waits for the profile in progress, and returns all samples.
func (w *window) finish(ctx context.Context) ([]sample, error) {
	close(w.stop)
	defer w.cancel()
	defer context.AfterFunc(ctx, w.cancel)()
	err := w.group.Wait()
	return slices.Concat(w.work, w.waits), err
}
