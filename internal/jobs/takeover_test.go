package jobs

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store/storetest"
)

// generations returns the stored ones of a run, and checks that their numbers have no gap.
func generations(t *testing.T, s *Service, run string) (all []string) {
	t.Helper()
	db, _ := s.Store.Pool()
	rows := ok(db.QueryContext(t.Context(), `SELECT number, data FROM generations WHERE run = $1 ORDER BY number`, run))
	defer rows.Close()
	for rows.Next() {
		var number int
		var data []byte
		ok(0, rows.Scan(&number, &data))
		if number != len(all)+1 {
			t.Fatalf("generation %d comes after %d", number, len(all))
		}
		all = append(all, string(data))
	}
	ok(0, rows.Err())
	return all
}

// kill does to the database what the death of a job's worker does: nothing more is stored, and the lease lapses.
func kill(t *testing.T, s *Service, job string) {
	db, _ := s.Store.Pool()
	ok(db.ExecContext(t.Context(), `UPDATE jobs SET attempts = attempts + 1, lease = 1 WHERE id = $1`, job))
}

// slowApp is app, but holds its run back until hurry is set.
func slowApp(t *testing.T, hurry *atomic.Bool) string {
	return app(t, func(string) {
		if !hurry.Load() {
			time.Sleep(10 * time.Millisecond)
		}
	})("a")
}

// killAndFinish kills the worker of a job when a run has two generations, and checks that the run goes on from them.
func killAndFinish(t *testing.T, s *Service, job string, run func() string, hurry *atomic.Bool) {
	t.Helper()
	await(t, s, job, func(result.Job) bool { return len(generations(t, s, run())) >= 2 })
	kill(t, s, job)
	id := run()
	before := generations(t, s, id)
	hurry.Store(true)
	await(t, s, job, status(result.Done))
	after := generations(t, s, id)
	stored, _, err := s.Store.Run(t.Context(), id)
	ok(0, err)
	if stored.Status != result.Done || stored.Generations != len(after) || len(after) <= len(before) || !slices.Equal(after[:len(before)], before) {
		t.Errorf("%d generations became %d, of which the run counts %d: %+v", len(before), len(after), stored.Generations, stored.Summary)
	}
	if distinct := slices.Compact(slices.Sorted(slices.Values(after))); len(distinct) != len(after) {
		t.Errorf("only %d of %d generations differ", len(distinct), len(after))
	}
}

func TestAGateGoesOnFromItsLastGeneration(t *testing.T) {
	t.Parallel()
	storetest.EachAndPooled(t, func(t *testing.T, address string) {
		var hurry atomic.Bool
		s, ctx := opened(t, address, Config{Workers: 1}), t.Context()
		ok(s.AddCampaign(ctx, "a", slowApp(t, &hurry)))
		running(t, s)
		pin := ok(s.Launch(ctx, result.Launch{Campaign: "a", Kind: result.GateJob, Pin: true, Requests: 3000}))
		killAndFinish(t, s, pin.ID, func() string {
			if runs := ok(s.Store.Runs(ctx)); len(runs) > 0 {
				return runs[len(runs)-1].ID // the first of its two
			}
			return ""
		}, &hurry)

		hurry.Store(false)
		night := ok(s.Launch(ctx, result.Launch{Campaign: "a", Kind: result.GateJob, Requests: 3000}))
		killAndFinish(t, s, night.ID, func() string { return night.ID }, &hurry)
		if gate := ok(s.Store.Gate(ctx, night.ID)); gate.Verdict != result.Pass || gate.Baseline != pin.ID || len(gate.Cases) != 1 {
			t.Errorf("the verdict is %+v", gate)
		}
	})
}

func TestAJobDoesNotGoOnAtAnotherTarget(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "a.yaml")
	ok(0, os.WriteFile(file, []byte(slowApp(t, new(atomic.Bool))), 0o600))
	s := opened(t, storetest.SQLite(t), Config{Workers: 1, Files: []string{file}})
	job := ok(s.Launch(t.Context(), result.Launch{Campaign: "a"}))
	running(t, s)
	await(t, s, job.ID, func(j result.Job) bool { return j.Run != "" })
	ok(0, os.WriteFile(file, []byte(app(t, func(string) { t.Error("a request was sent") })("a")), 0o600))
	kill(t, s, job.ID)
	job = await(t, s, job.ID, status(result.Failed))
	if !strings.Contains(job.Reason, "target has changed") {
		t.Errorf("the job failed with %q", job.Reason)
	}
}

func TestARunThatIsKilledAsItsBudgetEndsIsFinished(t *testing.T) {
	t.Parallel()
	s, ctx := opened(t, storetest.SQLite(t), Config{Workers: 1}), t.Context()
	ok(s.AddCampaign(ctx, "a", app(t, func(string) {})("a")))
	running(t, s)
	const budget = 300
	job := await(t, s, ok(s.Launch(ctx, result.Launch{Campaign: "a", Requests: budget})).ID, status(result.Done))
	// The worker has stored the last of its requests, and then died.
	run, setup, err := s.Store.Run(ctx, job.ID)
	ok(0, err)
	run.Status, run.Requests.Sent, run.Seconds = result.Running, budget, setup.Time.Seconds()
	ok(0, s.Store.Save(ctx, run, setup, nil))
	db, _ := s.Store.Pool()
	ok(db.ExecContext(ctx, `UPDATE jobs SET status = 'running', lease = 1`))
	await(t, s, job.ID, status(result.Done))
	if run, _, _ = s.Store.Run(ctx, job.ID); run.Status != result.Done || run.Requests.Sent > budget+closingRequests {
		t.Errorf("the run is %+v", run.Summary)
	}
}
