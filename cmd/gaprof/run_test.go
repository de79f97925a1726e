package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store/storetest"
)

const (
	planted = 80 * time.Millisecond
	// sturdy keeps a busy machine's pauses from passing for findings.
	sturdy       = "threshold: {ms: 30}\nbudget: {requests: 400, time: 5m}\n"
	sortCampaign = sturdy + "requests: [{get: /items, query: {sort: [name, price, rank, age], page: 1..5}}]\n"
)

func slowSort(w http.ResponseWriter, r *http.Request) {
	if r.URL.Query().Get("sort") == "rank" {
		time.Sleep(planted)
	}
	fmt.Fprint(w, `{"items": [1]}`)
}

func onlyFinding(t *testing.T, run result.Run, parameter string) result.Finding {
	t.Helper()
	if len(run.Findings) != 1 || !slices.Contains(run.Findings[0].Parameters, parameter) {
		t.Fatalf("want one finding on %s, got %+v", parameter, run)
	}
	return run.Findings[0]
}

func hasKeys(t *testing.T, object any, keys string) {
	t.Helper()
	for key := range strings.FieldsSeq(keys) {
		if object.(map[string]any)[key] == nil {
			t.Errorf("no %q in %v", key, object)
		}
	}
}

func TestRunIsStoredAndReported(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, db string) {
		app := mockApp(t, slowSort)
		file, _ := campaignFile(t, app.URL, sortCampaign)
		ran := gaprof(t, 0, "run", file, "--db", db, "--seed", "1", "--json")
		app.Close()
		run, fields := document[result.Run](t, ran), document[map[string]any](t, ran)
		f := onlyFinding(t, run, "sort")
		hasKeys(t, fields, "format run campaign strategy seed status requests ranking findings unconfirmed notes coverage")
		finding := fields["findings"].([]any)[0].(map[string]any)
		hasKeys(t, finding, "id rank kind path parameters slow fast sql")
		hasKeys(t, finding["slow"], "requests median_ms n")
		if _, hasMethod := finding["method"]; hasMethod || run.Status != result.Done {
			t.Errorf("a black box gave %s", ran.stdout)
		}
		listed := document[map[string][]any](t, gaprof(t, 0, "runs", "--db", db, "--json"))
		hasKeys(t, listed["runs"][0], "run campaign status requests")
		gaprof(t, 0, "runs", "--db", db).has(t, run.ID)
		gaprof(t, 0, "report", "--db", db).has(t, f.ID, "sort=rank", "curl ")
		output := filepath.Join(t.TempDir(), "run.json")
		reported := gaprof(t, 0, "report", run.ID, "--db", db, "--format", "json", "-o", output)
		if written, _ := os.ReadFile(output); string(written) != ran.stdout || reported.stdout != "" {
			t.Errorf("the report differs from the run:\n%s", written)
		}
	})
}

func TestReplay(t *testing.T) {
	t.Parallel()
	var status atomic.Int32
	app := mockApp(t, func(w http.ResponseWriter, r *http.Request) {
		if status.Load() == 0 {
			slowSort(w, r)
			return
		}
		if r.URL.Query().Get("sort") == "rank" {
			w.WriteHeader(int(status.Load()))
		}
		fmt.Fprint(w, `{"items": [1]}`)
	})
	file, db := campaignFile(t, app.URL, sortCampaign)
	id := onlyFinding(t, document[result.Run](t, gaprof(t, 0, "run", file, "--db", db, "--seed", "1", "--json")), "sort").ID
	gaprof(t, 1, "replay", id, "--db", db).has(t, "Still slow")
	status.Store(200)
	gaprof(t, 0, "replay", id, "--db", db).has(t, "Fixed")
	status.Store(500)
	gaprof(t, 3, "replay", id, "--db", db).has(t, "status 500")
}

func TestResumeAfterSignal(t *testing.T) {
	for signal, want := range map[syscall.Signal]struct {
		code   int
		status string
	}{syscall.SIGINT: {130, result.Interrupted}, syscall.SIGKILL: {-1, result.Running}} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			var seen atomic.Int32
			underway := make(chan struct{})
			app := mockApp(t, func(w http.ResponseWriter, r *http.Request) {
				slowSort(w, r)
				if seen.Add(1) == 230 { // past the first round, and so past a stored generation
					close(underway)
					<-r.Context().Done()
				}
			})
			file, db := campaignFile(t, app.URL, sortCampaign)
			process := asProcess(t.Context(), "", "run", file, "--db", db, "--seed", "1")
			if err := process.Start(); err != nil {
				t.Fatal(err)
			}
			select {
			case <-underway:
			case <-time.After(2 * time.Minute):
			}
			_ = process.Process.Signal(signal)
			err := process.Wait()
			stopped := document[result.Run](t, gaprof(t, 0, "report", "--db", db, "--json"))
			if process.ProcessState.ExitCode() != want.code || stopped.Status != want.status || stopped.Requests.Sent == 0 {
				t.Fatalf("got %v and %+v", err, stopped.Summary)
			}
			run := document[result.Run](t, gaprof(t, 0, "run", "--resume", stopped.ID, "--db", db, "--json"))
			onlyFinding(t, run, "sort")
			if run.ID != stopped.ID || run.Status != result.Done || run.Requests.Sent > 400 {
				t.Errorf("got %+v", run.Summary)
			}
		})
	}
}

func TestNothingFoundSaysWhatWasCovered(t *testing.T) {
	t.Parallel()
	app := mockApp(t, troubledApp)
	file, db := campaignFile(t, app.URL, sturdy+"requests: [{get: /posts, query: {n: 1..9}}, {get: /gone}]")
	gaprof(t, 0, "run", file, "--db", db, "--seed", "1").has(t, "1 of 2 endpoints answered usefully", "never answered usefully: GET /gone (", "on 1 of 2 endpoints, no input costs", "slowest request")
}

func TestNothingFoundWithUntestedRoutesIsInconclusive(t *testing.T) {
	t.Parallel()
	app := mockApp(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/admin":
			w.WriteHeader(http.StatusForbidden)
		case "/export":
			w.Header().Set("Retry-After", "100")
			w.WriteHeader(http.StatusTooManyRequests)
		case "/gone", "/lost":
			w.WriteHeader(http.StatusNotFound)
		}
		slowSort(w, r)
	})
	for more, want := range map[string]string{
		"{get: /admin}": "not tested (access denied): GET /admin", "{get: /export}": "not tested (rate limit, 429): GET /export",
		"{get: /gone}, {get: /lost}":                       "2 of 3 endpoints gave no useful response",
		"{get: /none, save: {id: $.id}}, {get: '/a/{id}'}": "not tested (never sent): GET /a/{id}",
	} {
		file, db := campaignFile(t, app.URL, sturdy+"requests: [{get: /posts, query: {n: 1..9}}, "+more+"]")
		if p := gaprof(t, 3, "run", file, "--db", db, "--seed", "1").has(t, want); strings.Contains(p.stdout, "no input") {
			t.Errorf("it claims too much:\n%s", p.stdout)
		}
	}
	file, db := campaignFile(t, app.URL, strings.Replace(sortCampaign, "}}]", "}}, {get: /admin}]", 1))
	gaprof(t, 0, "run", file, "--db", db, "--seed", "1").has(t, "1 finding", "Not tested (access denied): GET /admin")
}

func TestAppThatDiesKeepsItsResults(t *testing.T) {
	t.Parallel()
	var seen atomic.Int32
	app := mockApp(t, func(w http.ResponseWriter, r *http.Request) {
		if seen.Add(1) > 60 {
			panic(http.ErrAbortHandler)
		}
		slowSort(w, r)
	})
	file, db := campaignFile(t, app.URL, "settle: 1s\n"+sortCampaign)
	gaprof(t, 3, "run", file, "--db", db, "--seed", "1").has(t, "The last requests", "GET /items")
	if run := document[result.Run](t, gaprof(t, 0, "report", "--db", db, "--json")); run.Status != result.Inconclusive || run.Requests.Useful == 0 {
		t.Errorf("got %+v", run.Summary)
	}
}

func TestColdCache(t *testing.T) {
	t.Parallel()
	var cache sync.Map
	app := mockApp(t, func(w http.ResponseWriter, r *http.Request) {
		if _, hit := cache.LoadOrStore(r.URL.String(), true); !hit && r.URL.Path == "/thumb" {
			time.Sleep(planted)
		}
		fmt.Fprint(w, "fine")
	})
	file, db := campaignFile(t, app.URL, sturdy+"requests: [{get: /thumb, query: {size: 1..100000}, required: [size]}, {get: /a, query: {n: 1..99}}]")
	if f := onlyFinding(t, document[result.Run](t, gaprof(t, 0, "run", file, "--db", db, "--seed", "1", "--json")), "size"); f.Kind != result.ColdCache {
		t.Errorf("got %+v", f)
	}
}

func TestGraphQL(t *testing.T) {
	t.Parallel()
	app := mockApp(t, func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Variables struct{ N int } }
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil || body.Variables.N == 0 {
			fmt.Fprint(w, `{"errors": [{"message": "no such field"}]}`)
			return
		}
		if body.Variables.N > 400 {
			time.Sleep(planted)
		}
		fmt.Fprint(w, `{"data": {"posts": [1]}}`)
	})
	file, db := campaignFile(t, app.URL, sturdy+`requests:
  - {name: feed, post: /graphql, graphql: {query: "query($n:Int){posts(first:$n){id}}", variables: {n: 1..500}}}
  - {name: wrong, post: /graphql, graphql: {query: "{nope}"}}`)
	run := document[result.Run](t, gaprof(t, 0, "run", file, "--db", db, "--seed", "1", "--json"))
	if len(run.Findings) != 1 || run.Findings[0].Endpoint != "feed" || run.Coverage[1].Sent == 0 || run.Coverage[1].Useful != 0 {
		t.Errorf("got %+v", run)
	}
	gaprof(t, 1, "check", file).has(t, "no such field")
}
