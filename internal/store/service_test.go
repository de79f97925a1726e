package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store/storetest"
)

// countTickets is a Queue whose tickets for a job are 1, 2 and so on.
func countTickets(_ context.Context, _ *sql.Tx, _ string, old int64) (int64, error) {
	return old + 1, nil
}

func claim(t *testing.T, s *Store, job string, ticket int64) (*Store, error) {
	return s.Claim(t.Context(), &Lease{Job: job, Ticket: ticket, Origin: "app.test", For: time.Hour})
}

func is(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestAWorkerThatLostItsLeaseStoresNothing(t *testing.T) {
	storetest.Each(t, func(t *testing.T, address string) {
		s, ctx, run := opened(t, address), t.Context(), sampleRun("a", 1)
		must(t, s.AddJob(ctx, Order{ID: "a"}, countTickets))
		stalled, err := claim(t, s, "a", 1)
		must(t, err)
		for range 2 { // as when the response to a commit is lost
			must(t, stalled.Save(ctx, run, Setup{}, sampleGeneration(1, 2)))
		}
		must(t, s.Requeue(ctx, countTickets))
		_, err = claim(t, s, "a", 2)
		is(t, "a claim while the lease holds", err, ErrLost)

		execute(t, s, `UPDATE jobs SET lease = 1`)
		must(t, s.Requeue(ctx, countTickets))
		_, err = claim(t, s, "a", 1)
		is(t, "a claim with the old ticket", err, ErrLost)
		heir, err := claim(t, s, "a", 2)
		must(t, err)
		run.Generations++
		is(t, "save", stalled.Save(ctx, run, Setup{}, sampleGeneration(2, 2)), ErrLost)
		is(t, "finish", stalled.Finish(ctx, result.Failed, ""), ErrLost)
		_, err = stalled.Renew(ctx, nil)
		is(t, "renew", err, ErrLost)
		must(t, heir.Save(ctx, run, Setup{}, sampleGeneration(3, 2)))
		equal(t, "generations", generationsOf(t, s, "a"), []*Generation{sampleGeneration(1, 2), sampleGeneration(3, 2)})
	})
}

func TestOneOfManyClaimsGetsATarget(t *testing.T) {
	storetest.Each(t, func(t *testing.T, address string) {
		s := opened(t, address)
		for i := range 8 {
			must(t, s.AddJob(t.Context(), Order{ID: fmt.Sprint(i)}, countTickets))
		}
		execute(t, s, `UPDATE jobs SET created = 1`) // so that their order does not decide
		var claims sync.WaitGroup
		var won atomic.Int32
		for i := range 8 {
			claims.Go(func() {
				if _, err := claim(t, s, fmt.Sprint(i), 1); err == nil {
					won.Add(1)
				} else {
					is(t, "claim", err, ErrBusy)
				}
			})
		}
		claims.Wait()
		equal(t, "claims that won", won.Load(), 1)
	})
}

func TestADeadWorkerLeavesNoRunRunning(t *testing.T) {
	storetest.Each(t, func(t *testing.T, address string) {
		s, ctx := opened(t, address), t.Context()
		must(t, s.AddJob(ctx, Order{ID: "job"}, countTickets))
		// It dies in a run that is not the job's own, and then in one that is, after a cancel.
		for i, id := range []string{"part", "job"} {
			worker, err := claim(t, s, "job", int64(i+1))
			must(t, err)
			must(t, worker.Save(ctx, sampleRun(id, 1), Setup{}, nil))
			if id == "job" {
				must(t, s.CancelJob(ctx, id))
			}
			execute(t, s, `UPDATE jobs SET lease = 1`)
			must(t, s.Requeue(ctx, countTickets))
			run, _, err := s.Run(ctx, id)
			must(t, err)
			equal(t, id, run.Status, result.Interrupted)
		}
		job, err := s.Job(ctx, "job")
		must(t, err)
		equal(t, "job", job.Status, result.Cancelled)
		is(t, "a second cancel", s.CancelJob(ctx, "job"), ErrConflict)
	})
}

// nightly plays events to the finding "f", one a minute.
func nightly(t *testing.T, s *Store, events ...string) {
	for i, event := range events {
		run := sampleRun(fmt.Sprint(i), i)
		run.Status, run.Findings = result.Done, []result.Finding{{ID: "f", Slow: result.Side{MedianMS: float64(i), Requests: []result.Request{{}, {Method: "GET", URL: "/a"}}}}}
		verdict, isGate := map[string]string{
			result.New: result.Regression, result.Worse: result.Regression, result.Known: result.Pass,
			result.Fixed: result.Pass, result.Accepted: result.Pass, "unsure": result.Inconclusive,
		}[event]
		if event != "seen" && event != result.New {
			run.Findings = nil
		}
		if isGate || event == "seen" || event == "missed" {
			must(t, s.Save(t.Context(), run, Setup{}, nil))
		}
		switch {
		case isGate:
			must(t, s.SaveGate(t.Context(), &result.Gate{
				Run: run.ID, Campaign: run.Campaign, Started: run.Started, Verdict: verdict, Cases: []result.Case{{Finding: "f", Verdict: verdict, State: event}},
			}))
		case event == "accept":
			must(t, s.SaveAcceptance(t.Context(), result.Acceptance{Finding: "f", Campaign: run.Campaign, Why: "rare", Accepted: run.Started}))
		case event == "replay fixed" || event == "replay slow":
			must(t, s.SaveReplay(t.Context(), result.Replay{Verdict: event[len("replay "):], Finding: result.Finding{ID: "f"}}))
			execute(t, s, `UPDATE replays SET replayed = $1`, run.Started.UnixMilli())
		}
	}
}

func forget(t *testing.T, s *Store) {
	for _, table := range []string{"runs", "acceptances", "replays"} {
		execute(t, s, `DELETE FROM `+table)
	}
}

func TestStatesOfAFinding(t *testing.T) {
	storetest.Each(t, func(t *testing.T, address string) {
		s := opened(t, address)
		for want, stories := range map[string][][]string{
			result.New:      {{"seen"}, {"missed", "seen"}, {"new", "new", "unsure"}},
			result.Known:    {{"seen", "seen"}, {"seen", "missed", "missed"}, {"seen", "worse", "known"}, {"seen", "fixed", "replay slow"}},
			result.Worse:    {{"seen", "worse"}, {"seen", "worse", "unsure", "replay slow"}, {"seen", "accept", "worse"}, {"seen", "replay fixed", "seen"}},
			result.Accepted: {{"seen", "accept"}, {"new", "accept", "accepted", "seen"}, {"seen", "worse", "accept"}, {"seen", "fixed", "seen", "accept"}},
			result.Fixed:    {{"seen", "fixed"}, {"seen", "worse", "replay fixed", "missed"}, {"seen", "accept", "fixed", "unsure"}},
		} {
			for _, events := range stories {
				forget(t, s)
				nightly(t, s, events...)
				found, total, err := s.Findings(t.Context(), Filter{Campaign: "shop", States: []string{want}})
				must(t, err)
				if total != 1 || len(found) != 1 {
					t.Errorf("after %q it is not %s", events, want)
				}
			}
		}
		forget(t, s)
		nightly(t, s, "seen", "missed", "seen", "missed")
		f, err := s.Finding(t.Context(), "f")
		must(t, err)
		equal(t, "occurrences", []any{f.Request, f.Runs, f.LastRun, f.SlowMS, f.FirstSeen, f.History[0].Run, f.History[1].Run}, []any{"GET /a", 2, "2", 2.0, sampleRun("", 0).Started, "0", "2"})
	})
}

func TestARegressionIsAnnouncedOnce(t *testing.T) {
	storetest.Each(t, func(t *testing.T, address string) {
		s := opened(t, address)
		nightly(t, s, "new", "new", "unsure", "new", "accept", "worse", "worse", "known", "worse")
		var told []string
		for range 2 {
			must(t, s.Announce(t.Context(), time.Time{}, func(_ *sql.Tx, run string, findings []string) error {
				told = append(told, run+findings[0])
				return nil
			}))
		}
		equal(t, "announced", told, []string{"0f", "5f", "8f"})
	})
}

func TestPruneKeepsFindingsAndWhatIsInUse(t *testing.T) {
	storetest.Each(t, func(t *testing.T, address string) {
		s, ctx := opened(t, address), t.Context()
		ids := []string{"old", "queued", "last of its campaign", "young", "youngest"}
		for i, id := range ids {
			run := sampleRun(id, i)
			if i == 2 {
				run.Campaign = "other"
			}
			must(t, s.Save(ctx, run, Setup{}, sampleGeneration(1, 2)))
		}
		must(t, s.AddJob(ctx, Order{ID: "queued"}, countTickets))
		pruned, err := s.Prune(ctx, sampleRun("", 3).Started)
		must(t, err)
		equal(t, "pruned", pruned, 1)
		for _, id := range ids[1:] {
			equal(t, id, len(generationsOf(t, s, id)), 1)
		}
		failsWith(t, s.Generations(ctx, "old", nil), "pruned")
		run, _, err := s.Run(ctx, "old")
		must(t, err)
		equal(t, "the pruned run", run, sampleRun("old", 0))
	})
}

func TestPagesCoverAListOnce(t *testing.T) {
	storetest.Each(t, func(t *testing.T, address string) {
		s := opened(t, address)
		for i := range 7 {
			must(t, s.Save(t.Context(), sampleRun(fmt.Sprint(i), i/2), Setup{}, nil))
		}
		var ids []string
		for offset := 0; offset <= 9; offset += 3 {
			page, total, err := s.ListRuns(t.Context(), Filter{Campaign: "shop", Limit: 3, Offset: offset})
			must(t, err)
			equal(t, "total", total, 7)
			for _, run := range page {
				ids = append(ids, run.ID)
			}
		}
		equal(t, "runs", ids, []string{"6", "4", "5", "2", "3", "0", "1"})
	})
}
