package measure

import (
	"context"
	"fmt"
	"time"

	"github.com/gaprof/gaprof/internal/clock"
)

// resetAtEnd runs the reset command a last time, so that what was sent leaves nothing behind. Neither an interrupt nor
// the end of the budget stops it, since those are how commands end. A second interrupt ends the process.
func (l *Lab) resetAtEnd() {
	if !l.owesReset {
		return
	}
	l.owesReset = false
	limit := max(l.campaign.Time, maxRestart)
	ctx, cancel := context.WithTimeoutCause(context.Background(), limit, fmt.Errorf("it was killed after %v", limit.Round(time.Second)))
	defer cancel()
	wasUp := l.app.process == nil && l.reach(ctx) == nil
	if err := runReset(ctx, l.campaign); err != nil {
		l.warnf("the app may still hold what gaprof wrote, since the last reset did not succeed: %v", err)
		return
	}
	// The command may have restarted the app, which whatever comes next expects to be there.
	until := time.Now().Add(min(maxRestart, l.campaign.Settle))
	for wasUp && l.reach(ctx) != nil && time.Now().Before(until) && ctx.Err() == nil {
		_ = clock.Sleep(ctx, launchPoll) // the loop notices a context that has ended
	}
}
