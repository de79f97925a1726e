package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riverqueue/river"

	"github.com/gaprof/gaprof/internal/clock"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
)

// maxAttempts keeps a job that kills its workers from going round them for ever.
const maxAttempts = 10

// Why a worker stops a job.
var (
	errCancelled = errors.New("the job was cancelled")
	errCutOff    = errors.New("the lease could not be renewed")
)

var workerName = sync.OnceValue(func() string {
	host, _ := os.Hostname() // the process id alone will do
	return fmt.Sprintf("%s/%d", host, os.Getpid())
})

// turn is one worker's attempt at a job.
type turn struct {
	store.Order
	text  text
	lease store.Lease
	// db is fenced by the lease.
	db       *store.Store
	progress atomic.Pointer[result.Progress]
}

// work takes up the job of a ticket, unless its target is busy. Whatever goes wrong
// with the database, the job's lease lapses in the end, and it gets another ticket.
func (s *Service) work(ctx context.Context, entry *river.Job[ticket]) error {
	order, err := s.Store.Order(ctx, entry.Args.Job)
	if err != nil {
		return river.JobSnooze(tick)
	}
	t := &turn{Order: order, lease: store.Lease{Job: order.ID, Worker: workerName(), Ticket: entry.ID, For: s.config.Lease}}
	text, c, refusal := s.locate(order)
	// A run that goes on would load its old target, while its lease held the new one.
	if refusal == nil && order.Begun && order.Origin != c.Origin() {
		refusal = errors.New("the campaign's target has changed since the job began; launch it again")
	}
	if refusal == nil {
		t.text, t.lease.Origin, t.lease.Confined = text, c.Origin(), text.confine != nil
	}
	claimed := time.Now()
	if t.db, err = s.Store.Claim(ctx, &t.lease); errors.Is(err, store.ErrLost) {
		return nil
	} else if err != nil {
		return river.JobSnooze(tick)
	}
	if t.lease.Attempt > maxAttempts {
		refusal = fmt.Errorf("%d workers in a row have stopped or died on this job; see their logs", maxAttempts)
	}
	if refusal != nil {
		return s.finish(ctx, t, result.Failed, refusal.Error())
	}
	s.log.Info("job started", "job", t.ID, "campaign", t.Campaign, "kind", t.Kind, "attempt", t.lease.Attempt)
	switch stopped, err := t.hold(ctx, claimed); {
	case err == nil:
		return s.finish(ctx, t, result.Done, "")
	case errors.Is(stopped, errCancelled):
		return s.finish(ctx, t, result.Cancelled, "")
	case stopped != nil || errors.Is(err, store.ErrLost) || errors.Is(err, store.ErrAway):
		return s.finish(ctx, t, result.Queued, c.Redact(cmp.Or(stopped, err).Error()))
	default:
		return s.finish(ctx, t, result.Failed, c.Redact(err.Error()))
	}
}

// finish ends a turn. The status Queued hands the job back.
func (s *Service) finish(ctx context.Context, t *turn, status, reason string) (err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), t.lease.For)
	defer cancel()
	if _, err = t.db.Renew(ctx, t.progress.Load()); err == nil && status == result.Queued {
		err = t.db.Release(ctx)
	} else if err == nil {
		err = t.db.Finish(ctx, status, reason)
	}
	if err != nil {
		s.log.Warn("job left to another worker", "job", t.ID, "error", err)
	} else {
		s.log.Info("job "+status, "job", t.ID, "reason", reason)
	}
	return nil
}

// hold performs the job while it renews the lease. If the job was stopped from outside, stopped says why.
func (t *turn) hold(ctx context.Context, claimed time.Time) (stopped, err error) {
	working, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	// The lease is renewed until the load has ended, which may be well after it was asked to.
	holding, release := context.WithCancel(context.WithoutCancel(ctx))
	var renewing sync.WaitGroup
	defer renewing.Wait()
	defer release()
	renewing.Go(func() { t.renew(holding, claimed, stop) })
	err = t.perform(working)
	return context.Cause(working), err
}

// renew stops the job if it is cancelled, or after two thirds of the lease without word
// from the database. The last third is for its requests to end before another worker's begin.
func (t *turn) renew(ctx context.Context, renewed time.Time, stop context.CancelCauseFunc) {
	for clock.Sleep(ctx, min(tick/2, t.lease.For/10)) == nil {
		asked := time.Now()
		bounded, cancel := context.WithDeadline(ctx, renewed.Add(t.lease.For*2/3))
		cancelling, err := t.db.Renew(bounded, t.progress.Load())
		cancel()
		if err != nil {
			stop(fmt.Errorf("%w: %w", errCutOff, err))
			return
		}
		renewed = asked
		if cancelling {
			stop(errCancelled)
		}
	}
}
