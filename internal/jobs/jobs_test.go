package jobs

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
	"github.com/gaprof/gaprof/internal/store/storetest"
)

// ok returns the value of a call that must not fail.
func ok[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func opened(t *testing.T, address string, c Config) *Service {
	c.Store = ok(store.Open(t.Context(), address, true))
	t.Cleanup(c.Store.Close)
	return ok(Open(t.Context(), c))
}

// running works a service until stop is called, or the test ends.
func running(t *testing.T, s *Service) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- s.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if <-done != nil {
			t.Error("the service did not run")
		}
	})
	t.Cleanup(stop)
	return stop
}

func await(t *testing.T, s *Service, id string, reached func(result.Job) bool) result.Job {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		job := ok(s.Store.Job(t.Context(), id))
		if reached(job) {
			return job
		}
		if !job.Active() || time.Now().After(deadline) {
			t.Fatalf("the job stands at %+v", job)
		}
	}
}

func status(want string) func(result.Job) bool {
	return func(j result.Job) bool { return j.Status == want }
}

// app returns a campaign for a mock, whose requests say which campaign sent them.
func app(t *testing.T, seen func(from string)) func(name string) string {
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen(r.Header.Get("From"))
		fmt.Fprint(w, r.URL.RawQuery)
	}))
	t.Cleanup(mock.Close)
	return func(name string) string {
		return fmt.Sprintf("target: %s\nheaders: {From: %s}\nthreshold: {ms: 5000}\nrequests: [{get: /a, query: {n: 1..100000}}]\n", mock.URL, name)
	}
}

func TestJobsTakeTurnsAtATarget(t *testing.T) {
	t.Parallel()
	storetest.EachAndPooled(t, func(t *testing.T, address string) {
		var mu sync.Mutex
		var turns string
		source := app(t, func(from string) {
			mu.Lock()
			defer mu.Unlock()
			if !strings.HasSuffix(turns, from) {
				turns += from
			}
		})
		s, ctx := opened(t, address, Config{Workers: 2}), t.Context()
		ok(s.AddCampaign(ctx, "a", source("a")))
		ok(s.AddCampaign(ctx, "b", strings.Replace(source("b"), "127.0.0.1", "LOCALHOST", 1)))
		first := ok(s.Launch(ctx, result.Launch{Campaign: "a", Kind: result.CompareJob, Strategies: []string{"ga", "random"}, Runs: 1, Requests: 300}))
		time.Sleep(2 * time.Millisecond) // so that it is the older
		second := ok(s.Launch(ctx, result.Launch{Campaign: "b", Requests: 300}))
		running(t, s)
		running(t, opened(t, address, Config{Workers: 2}))
		first, second = await(t, s, first.ID, status(result.Done)), await(t, s, second.ID, status(result.Done))
		if turns != "ab" || first.Comparison != first.ID || first.Progress.Run != 2 || second.Run != second.ID {
			t.Errorf("turns %q of\n%+v\n%+v", turns, first, second)
		}
	})
}

func TestAJobOutlivesItsServerUntilItIsCancelled(t *testing.T) {
	t.Parallel()
	address, ctx := storetest.SQLite(t), t.Context()
	s := opened(t, address, Config{Workers: 1})
	ok(s.AddCampaign(ctx, "a", app(t, func(string) { time.Sleep(time.Millisecond) })("a")))
	job := ok(s.Launch(ctx, result.Launch{Campaign: "a", Requests: 200_000}))
	past := func(generation int) func(result.Job) bool {
		return func(j result.Job) bool { return j.Progress != nil && j.Progress.Generation > generation }
	}
	stop := running(t, s)
	await(t, s, job.ID, past(1))
	waiting := ok(s.Launch(ctx, result.Launch{Campaign: "a"}))
	stop()
	before, _, _ := s.Store.Run(ctx, job.ID)
	running(t, opened(t, address, Config{Workers: 1}))
	await(t, s, job.ID, past(before.Generations+1))
	waiting = ok(s.Cancel(ctx, waiting.ID))
	if waiting.Status != result.Cancelled || waiting.Attempts != 0 {
		t.Errorf("the job that waited is %+v", waiting)
	}
	ok(s.Cancel(ctx, job.ID))
	job = await(t, s, job.ID, status(result.Cancelled))
	after, setup, _ := s.Store.Run(ctx, job.ID)
	if job.Attempts != 2 || after.Status != result.Interrupted || !after.Started.Equal(before.Started) || after.Generations <= before.Generations || !setup.Confined {
		t.Errorf("%d attempts took the run from %+v to %+v", job.Attempts, before.Summary, after.Summary)
	}
}

func TestAWorkerKeepsToItsOwnAllowance(t *testing.T) {
	t.Parallel()
	source := app(t, func(string) { t.Error("a request was sent") })
	file := filepath.Join(t.TempDir(), "offered.yaml")
	if err := os.WriteFile(file, []byte(source("a")+"reset: 'true'\nauth: {basic: {user: ann, password: typed-in}}"), 0o600); err != nil {
		t.Fatal(err)
	}
	address, ctx := storetest.SQLite(t), t.Context()
	server := opened(t, address, Config{Files: []string{file}})
	ok(server.AddCampaign(ctx, "stored", source("a")))
	running(t, opened(t, address, Config{Workers: 1, Confine: campaign.Confinement{Targets: []campaign.Allowance{ok(campaign.ParseAllowance("app.test"))}}}))
	for name, want := range map[string]string{"stored": "--allow-target", "offered": "the same files"} {
		if job := await(t, server, ok(server.Launch(ctx, result.Launch{Campaign: name})).ID, status(result.Failed)); !strings.Contains(job.Reason, want) {
			t.Errorf("%s failed with %q", name, job.Reason)
		}
	}
	if shown := ok(server.Campaign(ctx, "offered")); !strings.Contains(shown.Source, "reset") || strings.Contains(shown.Source, "typed-in") {
		t.Errorf("the operator's file is shown as %+v", shown)
	}
	if _, err := server.EditCampaign(ctx, "offered", source("a"), time.Time{}); err == nil || server.DeleteCampaign(ctx, "offered") == nil {
		t.Error("the operator's file could be changed")
	}
}

func TestNextTimes(t *testing.T) {
	for _, c := range []struct{ cron, zone, now, want string }{
		{"30 2 * * *", "Europe/Oslo", "2026-01-10T01:30:00Z", "2026-01-11T01:30:00Z"},
		{"@daily", "Asia/Kolkata", "2026-01-10T01:00:00Z", "2026-01-10T18:30:00Z"},
		// Spring skips 02:30, and autumn repeats 01:30 in New York and 02:30 in Oslo.
		{"30 2 * * *", "America/New_York", "2026-03-07T12:00:00Z", "2026-03-08T07:30:00Z 2026-03-09T06:30:00Z"},
		{"30 2 * * *", "Europe/Oslo", "2026-03-28T12:00:00Z", "2026-03-29T01:30:00Z 2026-03-30T00:30:00Z"},
		{"30 1 * * *", "America/New_York", "2026-10-31T12:00:00Z", "2026-11-01T05:30:00Z 2026-11-02T06:30:00Z"},
		{"30 2 * * *", "Europe/Oslo", "2026-10-24T12:00:00Z", "2026-10-25T01:30:00Z 2026-10-26T01:30:00Z"},
	} {
		now := ok(time.Parse(time.RFC3339, c.now))
		for want := range strings.FieldsSeq(c.want) {
			now = ok(next(result.Timetable{Cron: c.cron, Zone: c.zone}, now))
			if now.Format(time.RFC3339) != want {
				t.Errorf("%+v: got %v, want %s", c, now, want)
			}
		}
	}
	for _, bad := range []result.Timetable{
		{}, {Cron: "TZ=UTC"}, {Cron: "CRON_TZ=UTC 0 0 * * *"}, {Cron: "@every 1s"}, {Cron: "0 0 30 2 *"}, {Cron: "0 0 0 * * *"}, {Cron: "61 * * * *"},
		{Cron: "@daily", Zone: "Oslo"}, {Cron: "@daily", Zone: "Local"},
	} {
		if _, err := next(bad, time.Now()); !fault.IsInput(err) {
			t.Errorf("%+v: got %v", bad, err)
		}
	}
}

func TestMissedNightsRunOnce(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, address string) {
		s, ctx := opened(t, address, Config{}), t.Context()
		ok(s.AddCampaign(ctx, "a", app(t, func(string) {})("a")))
		schedule := ok(s.AddSchedule(ctx, result.Timetable{Launch: result.Launch{Campaign: "a"}, Cron: " 30  2 * * * "}))
		fire := func(days, want int) []result.Job {
			t.Helper()
			var servers sync.WaitGroup
			for range 3 {
				servers.Go(func() { ok(0, s.fire(ctx, schedule.Next.AddDate(0, 0, days))) })
			}
			servers.Wait()
			jobs, total, _ := s.Store.Jobs(ctx, store.Filter{})
			if total != want {
				t.Fatalf("%d jobs on day %d, want %d", total, days, want)
			}
			return jobs
		}
		fire(-1, 0)
		job := fire(5, 1)[0]
		fire(6, 1) // the last one has yet to end
		ok(s.Cancel(ctx, job.ID))
		fire(6, 1)
		ok(s.Cancel(ctx, fire(7, 2)[0].ID))
		ok(0, s.DeleteCampaign(ctx, "a"))
		fire(8, 2)
	})
}

func TestTheWebhookIsCalledUntilItAnswers(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	delivered := make(chan message, webhookTries)
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var m message
		if err := json.NewDecoder(r.Body).Decode(&m); err != nil || calls.Add(1) == 1 {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		delivered <- m
	}))
	defer hook.Close()
	s, ctx := opened(t, storetest.SQLite(t), Config{Serving: true, Webhook: hook.URL, Link: "https://gaprof.test"}), t.Context()
	run := &result.Run{Summary: result.Summary{ID: "r1", Campaign: "shop", Started: time.Now()}}
	ok(0, s.Store.Save(ctx, run, store.Setup{}, nil))
	ok(0, s.Store.SaveGate(ctx, &result.Gate{Run: run.ID, Campaign: "shop", Started: run.Started, Verdict: result.Regression, Cases: []result.Case{
		{Finding: "f1", Verdict: result.Regression, Endpoint: "GET /<!channel>", Reason: "twice as expensive"}, {Finding: "f2", Verdict: result.Pass},
	}}))
	running(t, s)
	select {
	case m := <-delivered:
		if len(m.Cases) != 1 || m.Cases[0].Finding != "f1" || m.URL != "https://gaprof.test/runs/r1" || !strings.Contains(m.Text, "GET /&lt;!channel&gt;: twice as expensive") {
			t.Errorf("got %+v", m)
		}
	case <-time.After(2 * time.Minute):
		t.Fatalf("nothing was delivered in %d calls", calls.Load())
	}
}

func TestANewerQueueIsRefusedUntouched(t *testing.T) {
	storetest.Each(t, func(t *testing.T, address string) {
		s, ctx := opened(t, address, Config{}), t.Context()
		ok(s.AddCampaign(ctx, "a", app(t, func(string) {})("a")))
		ok(s.Launch(ctx, result.Launch{Campaign: "a"}))
		db, _ := s.Store.Pool()
		ok(db.ExecContext(ctx, `INSERT INTO river_migration (line, version) SELECT line, max(version) + 1 FROM river_migration GROUP BY line`))
		before := storetest.Contents(t, db)
		if _, err := Open(ctx, Config{Store: s.Store, Workers: 1}); err == nil || !strings.Contains(err.Error(), "upgrade gaprof") {
			t.Errorf("got %v", err)
		}
		if after := storetest.Contents(t, db); len(before["river_job"]) != 1 || !reflect.DeepEqual(after, before) {
			t.Errorf("the database went from\n%v\nto\n%v", before, after)
		}
	})
}

func TestSundayIsAlsoSeven(t *testing.T) {
	for weekdays, want := range map[string]string{
		"7": "Sun Sun Sun", "5-7": "Fri Sat Sun", "SAT-sun": "Sat Sun Sat", "1,7": "Sun Mon Sun", "1-7/3": "Sun Mon Thu", "sun-sun": "Sun Sun Sun", "0-7": "Fri Sat Sun",
	} {
		now, days := time.Date(2026, time.January, 1, 12, 0, 0, 0, time.UTC), []string{} // a Thursday
		for range 3 {
			now = ok(next(result.Timetable{Cron: "0 3 * * " + weekdays}, now))
			days = append(days, now.Format("Mon"))
		}
		if got := strings.Join(days, " "); got != want {
			t.Errorf("%s comes on %s, want %s", weekdays, got, want)
		}
	}
}

func TestLaunchesThatArriveTogetherMakeOneJob(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, address string) {
		s, ctx := opened(t, address, Config{}), t.Context()
		ok(s.AddCampaign(ctx, "a", app(t, func(string) {})("a")))
		launch := func(want int) result.Job {
			t.Helper()
			var clicks sync.WaitGroup
			for range 4 {
				clicks.Go(func() { ok(s.LaunchOnce(ctx, result.Launch{Campaign: "a"})) })
			}
			clicks.Wait()
			jobs, total, _ := s.Store.Jobs(ctx, store.Filter{})
			if total != want {
				t.Fatalf("%d jobs, want %d", total, want)
			}
			return jobs[0]
		}
		db, _ := s.Store.Pool()
		age := func(by time.Duration) {
			ok(db.ExecContext(ctx, `UPDATE jobs SET created = created - $1`, by.Milliseconds()))
		}
		launch(1)
		age(doubleClick)
		ok(s.Cancel(ctx, launch(2).ID))
		age(time.Millisecond)
		launch(3)
	})
}

func TestDeletingACampaignStopsItsJobs(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, address string) {
		s, ctx := opened(t, address, Config{Workers: 1}), t.Context()
		ok(s.AddCampaign(ctx, "a", slowApp(t, new(atomic.Bool))))
		first := ok(s.Launch(ctx, result.Launch{Campaign: "a"}))
		running(t, s)
		await(t, s, first.ID, func(j result.Job) bool { return j.Run != "" })
		second := ok(s.Launch(ctx, result.Launch{Campaign: "a"}))
		ok(0, s.DeleteCampaign(ctx, "a"))
		await(t, s, first.ID, status(result.Cancelled))
		second = await(t, s, second.ID, status(result.Cancelled))
		if all := ok(s.Overview(ctx)); second.Attempts > 0 || !all[0].Deleted {
			t.Errorf("the queued job is %+v, and the campaign %+v", second, all)
		}
		ok(0, s.Store.Save(ctx, &result.Run{Summary: result.Summary{ID: "command", Campaign: "a"}}, store.Setup{}, nil))
		if ok(s.Overview(ctx))[0].Deleted {
			t.Error("a command's run does not bring the campaign back")
		}
	})
}
