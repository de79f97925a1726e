package measure

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// Profile sends a sequence with the sampler watching from one of its requests to the end,
// and returns the mean profile of those requests. It is nil if nothing was sampled.
func (l *Lab) Profile(ctx context.Context, seq workload.Sequence, from int) (*traces.Trace, error) {
	if l.sampler == nil {
		return nil, nil
	}
	record, _, err := l.repeat(ctx, seq, sending{watch: func(i int) (opens, closes bool) { return i >= from, i == len(seq)-1 }})
	if err != nil {
		return nil, err
	}
	var sum *traces.Trace
	var sent time.Duration
	for _, m := range record.Steps[from:] {
		if m.Profile != nil {
			sum = m.Profile
		}
		if m.Outcome != traces.Skipped {
			sent++
		}
	}
	for i := 0; sum != nil && i < len(sum.Nodes); i++ {
		sum.Nodes[i].Time /= sent
		sum.Nodes[i].Wait /= sent
	}
	return sum, nil
}

// watchEach has a sampler watch each request by itself.
func watchEach(int) (opens, closes bool) { return true, true }

// beginWindow has the sampler watch step i, unless it is watching already.
func (l *Lab) beginWindow(ctx context.Context, s *sent, i int, how sending) error {
	if l.sampler == nil || how.watch == nil || s.window != 0 {
		return nil
	}
	if opens, _ := how.watch(i); !opens {
		return nil
	}
	id := rand.Uint64() | 1
	err := l.sampler.Begin(ctx, id)
	if err == nil {
		s.window, s.windowStep = id, i
		return nil
	}
	return l.samplerFailed(ctx, err)
}

// endWindow ends the open window, if there is one. Its profile goes to its first step.
func (l *Lab) endWindow(ctx context.Context, s *sent) error {
	id := s.window
	if id == 0 {
		return nil
	}
	s.window = 0
	ending, cancel := withGrace(ctx)
	defer cancel()
	if err := l.sampler.End(ending, id); err != nil {
		return l.samplerFailed(ctx, err)
	}
	if s.windows == nil {
		s.windows = map[int]uint64{}
	}
	s.windows[s.windowStep] = id
	return nil
}

// collectProfiles gives the steps the profiles of their windows.
func (l *Lab) collectProfiles(ctx context.Context, u *user, s *sent, steps []traces.Measurement) error {
	if len(s.windows) == 0 || l.sampler == nil {
		return nil
	}
	watched, ids := slices.Sorted(maps.Keys(s.windows)), []uint64{}
	for _, step := range watched {
		ids = append(ids, s.windows[step])
	}
	found, err := fetchFrom(ctx, l.sampler, ids)
	if err != nil {
		if err := l.explainLoss(ctx, u, err); err != nil {
			return err
		}
		return l.samplerFailed(ctx, err)
	}
	l.samplerFaults = 0
	for i, seen := range found {
		if seen != nil {
			steps[watched[i]].Profile = seen.Profile
		}
	}
	return nil
}

// samplerFailed lets one failure pass, at the cost of a profile, and gives the sampler up at the second in a row.
func (l *Lab) samplerFailed(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	l.samplerFaults++
	if l.samplerFaults < 2 {
		return nil
	}
	if l.isExact() {
		l.sampler = nil
		l.warnf("the sampler has failed: %v; the run went on without it, so later findings name no method outside the traces", err)
		return nil
	}
	return fmt.Errorf("%w: %w", ErrUntraced, err)
}
