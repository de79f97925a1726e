package measure

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/clock"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	// collectGrace lets the traces of the last sequence be fetched when the time is up.
	collectGrace = 2 * time.Second
	// maxUntraced is how many responses may come without a trace before the first one with.
	maxUntraced = 20
)

// collect gives the steps their traces. If a request is still being served, it
// holds all others back and waits, for at most the campaign's settle time.
func (l *Lab) collect(ctx context.Context, u *user, s *sent, steps []traces.Measurement) error {
	running, err := l.fetch(ctx, s.seq, s.ids, steps)
	if err == nil && running {
		l.hold()
		defer l.release()
		until := time.Now().Add(l.campaign.Settle)
		if !s.timedOut { // a stream that we hung up on, or work that outlasts its response
			until = time.Now().Add(min(l.campaign.Settle, time.Second))
		}
		for wait := time.Millisecond; running && err == nil && time.Now().Before(until); wait = min(2*wait, 100*time.Millisecond) {
			if err = clock.Sleep(ctx, wait); err == nil {
				running, err = l.fetch(ctx, s.seq, s.ids, steps)
			}
		}
	}
	if err != nil {
		return l.explainSource(ctx, u, err)
	}
	err = l.collectProfiles(ctx, u, s, steps)
	switch {
	case err != nil:
		return err
	case s.timedOut && (s.untraced || !l.isExact()):
		return l.awaitQuiet(ctx, u, l.campaign.Settle)
	case s.timedOut && running:
		return l.awaitQuiet(ctx, u, 0)
	case s.timedOut && l.isFailing():
		_, err = l.awaitHealth(ctx, u)
	}
	return err
}

// fetch collects the traces of ids, and leaves in it those that are still running.
func (l *Lab) fetch(ctx context.Context, seq workload.Sequence, ids [][]uint64, steps []traces.Measurement) (running bool, err error) {
	all := slices.Concat(ids...)
	if len(all) == 0 {
		return false, nil
	}
	found, err := fetchFrom(ctx, l.source, all)
	if err != nil {
		return false, err
	}
	for i := range ids {
		ids[i] = slices.DeleteFunc(ids[i], func(uint64) bool {
			seen := found[0]
			found = found[1:]
			if seen != nil {
				l.NoteWrites(seq[i:i+1], []traces.Measurement{{Outcome: steps[i].Outcome, Evidence: *seen}})
			}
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

func fetchFrom(ctx context.Context, source traces.Source, ids []uint64) ([]*traces.Evidence, error) {
	ctx, cancel := withGrace(ctx)
	defer cancel()
	found, err := source.Collect(ctx, ids)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return found, err
}

// withGrace extends a context that the budget has ended.
func withGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	if errors.Is(context.Cause(ctx), ErrSpent) {
		return context.WithTimeoutCause(context.WithoutCancel(ctx), collectGrace, ErrSpent)
	}
	return ctx, func() {}
}

// timeInside returns as much of a request's time as its evidence shows.
func timeInside(e traces.Evidence) time.Duration {
	if e.Trace != nil {
		return e.Trace.Nodes[0].Time
	}
	total := e.Counts.CPU
	for _, s := range slices.Concat(e.SQL, e.Calls) {
		total += s.Time
	}
	return total
}

// explainLoss returns the error that accounts for a source's failure, if the budget has ended or the app has died.
func (l *Lab) explainLoss(ctx context.Context, u *user, err error) error {
	if errors.Is(err, ErrSpent) || ctx.Err() != nil {
		return err
	}
	_, err = l.awaitHealth(ctx, u)
	return err
}

// explainSource tells an app that has died from an agent that alone is out of reach.
func (l *Lab) explainSource(ctx context.Context, u *user, err error) error {
	if err := l.explainLoss(ctx, u, err); err != nil {
		return err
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
		l.warn("more than one response in five came without a trace; see that every replica of the app is traced, and whether a cache answers for it")
	}
	return nil
}
