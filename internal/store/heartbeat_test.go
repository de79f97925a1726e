package store

import (
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store/storetest"
)

func TestOnlyAKilledCommandsWorkIsMarkedAsInterrupted(t *testing.T) {
	storetest.Each(t, func(t *testing.T, address string) {
		alive, killed, ctx := opened(t, address), opened(t, address), t.Context()
		commands := map[string]*Store{"alive": alive, "killed": killed}
		for id, s := range commands {
			must(t, s.Save(ctx, sampleRun(id, 1), Setup{}, nil))
			must(t, s.SaveComparison(ctx, &result.Comparison{ID: "of " + id, Status: result.Running, Started: time.Now()}))
		}
		killed.Close()
		// Every heartbeat lapses, and then the command that is alive renews its own.
		execute(t, alive, `UPDATE heartbeats SET lease = 1`)
		must(t, alive.renewHeartbeats(ctx))
		must(t, alive.InterruptKilled(ctx))
		for id, want := range map[string]string{"alive": result.Running, "killed": result.Interrupted} {
			run, _, err := alive.Run(ctx, id)
			must(t, err)
			equal(t, id, run.Status, want)
			comparison, err := alive.Comparison(ctx, "of "+id)
			must(t, err)
			equal(t, "of "+id, comparison.Status, want)
		}
	})
}
