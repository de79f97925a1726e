package measure

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gaprof/gaprof/internal/clock"
	"github.com/gaprof/gaprof/workload"
)

const (
	// An app is quiet again when quietChecks in a row take at most quietFactor times their best time. One could fall between two bursts of work.
	quietChecks = 2
	quietFactor = 3
	// The wait between those checks doubles from firstQuietWait to maxQuietWait.
	firstQuietWait = 20 * time.Millisecond
	maxQuietWait   = time.Second
	// limitGrace puts the limit of a read behind its time-out, so that gaprof sees the time-out and not the error.
	limitGrace = 500 * time.Millisecond
)

// limiter is a source that can have the app end a request.
type limiter interface {
	TagWithin(id uint64, limit time.Duration) (header, value string)
}

// tag returns the header that has a request traced. A write is left to finish, since half of one may damage the app's data.
func (l *Lab) tag(id uint64, e *workload.Endpoint) (header, value string) {
	if source, ok := l.source.(limiter); ok && !e.Write {
		return source.TagWithin(id, l.campaign.Timeout+limitGrace)
	}
	return l.source.Tag(id)
}

// awaitQuiet waits after a time-out until the health check is as quick as ever, so that nothing is measured beside
// a request that has run away. Once patience is up, an app that fails the check ends the run. The caller holds other requests back.
func (l *Lab) awaitQuiet(ctx context.Context, u *user, patience time.Duration) error {
	isQuiet, err := l.watchHealth(ctx, u, patience)
	for hasWarned := false; err == nil && !isQuiet; {
		if _, err = l.awaitHealth(ctx, u); err == nil {
			isQuiet, err = l.watchHealth(ctx, u, max(l.campaign.Settle, maxQuietWait))
		}
		if hasWarned && errors.Is(err, ErrSpent) {
			return fmt.Errorf("the app at %s was slowed by a request that had timed out until the budget ended; restart it, and go on with --resume", l.campaign.Address)
		}
		if !isQuiet && err == nil && !hasWarned {
			hasWarned = true
			l.warnf("a request that timed out kept the app busy for longer than `settle`, and gaprof sent nothing else meanwhile")
		}
	}
	return err
}

// watchHealth sends health checks for up to a time, and reports whether they became quick.
func (l *Lab) watchHealth(ctx context.Context, u *user, patience time.Duration) (isQuiet bool, err error) {
	until := time.Now().Add(patience)
	for quick, wait := 0, firstQuietWait; quick < quietChecks; {
		if !time.Now().Before(until) {
			return false, nil
		}
		if err := clock.Sleep(ctx, wait); err != nil {
			return false, err
		}
		check, reply, err := l.checkHealth(ctx, u, sending{}, nil)
		if err != nil {
			return false, err
		}
		quick++
		if isFailure(reply) || reply.Time > quietFactor*check.time+l.campaign.Threshold.Gap/2 {
			quick, wait = 0, min(2*wait, maxQuietWait)
		}
	}
	return true, nil
}
