package measure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/clock"
	"github.com/gaprof/gaprof/traces"
)

const (
	// collectGrace lets the traces of the last sequence be fetched when the time is up.
	collectGrace = 2 * time.Second
	// maxUntraced is how many answers may come without a trace before the first one with.
	maxUntraced = 20
)

// collect gives the steps their traces. If a request is still being served, it
// holds all others back and waits, for at most the campaign's settle time.
func (l *Lab) collect(ctx context.Context, u *user, s *sent, steps []traces.Measurement) error {
	running, err := l.fetch(ctx, s.ids, steps)
	if err == nil && running {
		l.hold()
		defer l.release()
		until := time.Now().Add(l.campaign.Settle)
		if !s.timedOut { // a stream that we hung up on, or work that outlasts its answer
			until = time.Now().Add(min(l.campaign.Settle, time.Second))
		}
		for wait := time.Millisecond; running && err == nil && time.Now().Before(until); wait = min(2*wait, 100*time.Millisecond) {
			if err = clock.Sleep(ctx, wait); err == nil {
				running, err = l.fetch(ctx, s.ids, steps)
			}
		}
	}
	switch {
	case err != nil:
		return l.explainSource(ctx, u, err)
	case s.timedOut && !l.isExact():
		return l.awaitQuiet(ctx, u)
	case s.timedOut && running:
		return l.giveUpQuiet(ctx, u)
	case s.timedOut && l.isFailing():
		_, err = l.awaitHealth(ctx, u)
	}
	return err
}

// fetch collects the traces of ids, and leaves in it those that are still running.
func (l *Lab) fetch(ctx context.Context, ids [][]uint64, steps []traces.Measurement) (running bool, err error) {
	all := slices.Concat(ids...)
	if len(all) == 0 {
		return false, nil
	}
	if errors.Is(context.Cause(ctx), ErrSpent) {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(context.WithoutCancel(ctx), collectGrace, ErrSpent)
		defer cancel()
	}
	found, err := l.source.Collect(ctx, all)
	if err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return false, err
	}
	for i := range ids {
		ids[i] = slices.DeleteFunc(ids[i], func(uint64) bool {
			seen := found[0]
			found = found[1:]
			// Of a request and its redirects, the slowest stands for the step.
			if seen != nil && timeInside(*seen) >= timeInside(steps[i].Evidence) {
				steps[i].Evidence = *seen
			}
			return seen == nil || !seen.Running
		})
		running = running || len(ids[i]) > 0
	}
	return running, nil
}

// timeInside returns as much of a request's time as its evidence shows.
func timeInside(e traces.Evidence) time.Duration {
	if tree := cmp.Or(e.Trace, e.Profile); tree != nil {
		return tree.Nodes[0].Time
	}
	total := e.Counts.CPU
	for _, s := range slices.Concat(e.SQL, e.Calls) {
		total += s.Time
	}
	return total
}

// explainSource tells an app that has died from an agent that alone is out of reach.
func (l *Lab) explainSource(ctx context.Context, u *user, err error) error {
	if errors.Is(err, ErrSpent) || ctx.Err() != nil {
		return err
	}
	if _, err := l.awaitHealth(ctx, u); err != nil {
		return err
	}
	if l.sampler != nil {
		return l.samplerFailed(ctx, err)
	}
	if _, again := l.source.Collect(ctx, []uint64{1}); again == nil {
		l.warnf("the traces of one sequence were lost: %v", err)
		return nil
	}
	return fmt.Errorf("%w: %w", ErrUntraced, err)
}

// checkTraced fails if no trace ever comes, and warns if many do not.
func (l *Lab) checkTraced(steps []traces.Measurement) error {
	if !l.isExact() {
		return nil
	}
	l.mu.Lock()
	for _, m := range steps {
		if m.IsExact() {
			l.traced++
		} else if m.Status != 0 && m.Status < 400 { // errors may be a proxy's own
			l.untraced++
		}
	}
	traced, untraced := l.traced, l.untraced
	l.mu.Unlock()
	switch {
	case untraced < maxUntraced:
	case traced == 0:
		return fmt.Errorf("no trace came for any of %d requests; %s", untraced, l.About().Hint)
	case 5*untraced > traced+untraced:
		l.warn("more than one answer in five came without a trace; see that every replica of the app is traced, and whether a cache answers for it")
	}
	return nil
}
