package explain_test

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/agent/wire"
	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/explain"
	"github.com/gaprof/gaprof/internal/report"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
	"github.com/gaprof/gaprof/internal/testbed/apptest"
	"github.com/gaprof/gaprof/workload"
)

func TestMain(m *testing.M) { apptest.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// planted is a fresh process of testdata/app, with a campaign of some of its endpoints.
type planted struct {
	*testing.T
	env      map[string]string
	campaign *campaign.Campaign
}

func start(t *testing.T, users int, paths ...string) planted {
	app := apptest.Start(t, apptest.Build(t, "testdata/app"))
	text := fmt.Sprintf("target: %s\ntraces: {agent: %q}\nusers: %d\nrequests:\n", app.Env["TARGET"], app.Env["AGENT"], users)
	for _, path := range paths {
		text += fmt.Sprintf("  - {get: %s, query: {slow: 0..1}, required: [slow]}\n", path)
	}
	return planted{t, app.Env, must(campaign.Parse("planted.yaml", []byte(text), campaign.Options{}))}
}

func (p planted) setup() store.Setup {
	return store.Setup{Path: "planted.yaml", Source: string(p.campaign.Source)}
}

// finding is the first endpoint with slow=1, against slow=0.
func finding() result.Finding {
	return result.Finding{Recipe: result.Recipe{Slow: workload.Sequence{{Values: []int64{1}}}, Fast: workload.Sequence{{Values: []int64{0}}}}}
}

func (p planted) explain(f result.Finding, analysis string, d time.Duration) *result.Explanation {
	p.Helper()
	e := must(engine.Explain(p.Context(), f, p.setup(), engine.Inquiry{Options: explain.Options{Time: d, Only: []string{analysis}}}))
	var text strings.Builder
	if err := report.Explanation(&text, e, report.Style{}); err != nil || len(e.Missing) > 0 {
		p.Fatal(err, e.Missing)
	}
	p.Log(text.String())
	return e
}

// marks has the name of each marked line of the app, by file and line.
var marks = sync.OnceValue(func() map[string]string {
	marks, app := map[string]string{}, os.DirFS("testdata/app")
	for _, file := range slices.Concat(must(fs.Glob(app, "*.go")), must(fs.Glob(app, "*/*.go"))) {
		for i, line := range strings.Split(string(must(fs.ReadFile(app, file))), "\n") {
			if _, name, ok := strings.Cut(line, "// is "); ok {
				marks[fmt.Sprint(file, ":", i+1)] = strings.TrimSpace(name)
			}
		}
	}
	return marks
})

// mark returns the name of a line, or if it has none its place.
func mark(file string, line int) string {
	place := fmt.Sprint(file, ":", line)
	if name, ok := marks()[place]; ok {
		return name
	}
	return place
}

func nameOf(site result.CodeSite) string { return mark(site.File, site.Line) }

// chain returns the names on the critical path that hold a third of the request or more.
func chain(w *result.Waits) (names []string) {
	for _, step := range w.CriticalPath {
		if step.Site != nil && 3*step.MS >= w.MS {
			names = append(names, nameOf(*step.Site))
		}
	}
	return names
}

func (p planted) expect(what string, got []string, want ...string) {
	p.Helper()
	if !slices.Equal(got, want) {
		p.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func (p planted) run(requests int) *result.Run {
	p.campaign.Requests, p.campaign.Time = requests, 2*time.Minute
	run := must(engine.Run(p.Context(), p.campaign, engine.Options{Seed: 1}))
	var text strings.Builder
	for _, f := range run.Findings {
		fmt.Fprintln(&text, f.Kind, f.Endpoint, f.Method, f.Slow.MedianMS, f.Fast.MedianMS, f.Difference, f.Curl)
	}
	p.Log(text.String(), run.Notes, run.Warnings)
	return run
}

func TestSearchFindsContentionAndExplainNamesTheHolder(t *testing.T) {
	p := start(t, 3, "/price", "/reprice")
	findings := p.run(400).Findings
	if len(findings) != 1 || findings[0].Kind != result.Contention || findings[0].Method.Name != "main.price" || !strings.Contains(findings[0].Difference, "main.reprice") {
		t.Fatalf("got %d findings, want one of contention: main.price behind main.reprice", len(findings))
	}
	w := p.explain(findings[0], "waits", time.Second).Waits
	p.expect("critical path", chain(w), "waiter", "holder", "holding")
	if site := w.Sites[0]; site.Kind != result.OnLock || site.Holder == nil || nameOf(site.Holder.CodeSite) != "holder" || site.Holder.Who != result.OtherRequest {
		t.Errorf("the longest wait is %+v", site)
	}
}

func TestQueueForOneWorkerIsContention(t *testing.T) {
	findings := start(t, 4, "/job").run(160).Findings
	if len(findings) != 1 || findings[0].Kind != result.Contention || findings[0].Method.Name != "main.job" {
		t.Errorf("got %d findings, want one of contention in main.job", len(findings))
	}
}

func TestFullCPUsAreNoContention(t *testing.T) {
	p := start(t, 6, "/render", "/price")
	if run := p.run(300); len(run.Findings) > 0 {
		t.Errorf("got %d findings", len(run.Findings))
	}
	// The search need not have tried it for contention, so look at its path too.
	app := must(engine.Connect(t.Context(), p.campaign, engine.Connection{}))
	defer app.Close()
	seq := finding().Recipe.Slow
	path := must(app.Overlap(t.Context(), seq, slices.Repeat([]workload.Sequence{seq}, 5), 1)).Sendings[0].Request.Path()
	if held := path.Held(nil); 3*held > path.Time {
		t.Errorf("held up for %v of %v", held, path.Time)
	}
}

func TestCopiesOfARequestQueueUnderSeveralUsers(t *testing.T) {
	p := start(t, 4, "/reprice")
	w := p.explain(finding(), "waits", time.Second).Waits
	if site := w.Sites[0]; w.Beside != 3 || site.Holder == nil || nameOf(site.Holder.CodeSite) != "holder" {
		t.Errorf("beside %d users, the longest wait is %+v", w.Beside, site)
	}
}

func TestTimerWakeupsDoNotEndAWait(t *testing.T) {
	p := start(t, 1, "/stock")
	w := p.explain(finding(), "waits", time.Second).Waits
	p.expect("critical path", chain(w), "ticking", "waker", "counting")
	for _, step := range w.CriticalPath {
		if step.Site != nil && nameOf(*step.Site) == "heartbeat" {
			t.Error("the heartbeat is on the critical path")
		}
	}
	if site := w.Sites[0]; site.IdleWakeups < 1 || site.Waker == nil || nameOf(site.Waker.CodeSite) != "waker" {
		t.Errorf("the longest wait is %+v", site)
	}
}

func TestImprobableWaitAndNotTheAlwaysLongOne(t *testing.T) {
	p := start(t, 1, "/lookup")
	var names []string
	for _, odd := range p.explain(finding(), "waits", 2*time.Second).Waits.Improbable {
		for _, call := range odd.Stack {
			if name := mark(call.File, call.Line); !strings.Contains(name, ":") {
				names = append(names, name)
			}
		}
	}
	p.expect("improbable waits, with their callers", names, "improbable", "improbable-caller")
}

func leaks(a *result.Allocations) (names []string) {
	for _, leak := range a.Leaks {
		names = append(names, nameOf(leak.CodeSite))
	}
	return names
}

func TestAllocationSiteAndGarbage(t *testing.T) {
	p := start(t, 1, "/report")
	a := p.explain(finding(), "allocations", time.Minute).Allocations
	if len(a.Sites) != 1 || nameOf(a.Sites[0].CodeSite) != "garbage" || a.Sites[0].Slow != (result.Allocated{Bytes: 100 * 16384, Objects: 100}) || a.Sites[0].Twin.Bytes != 0 {
		t.Errorf("the sites are %+v", a.Sites)
	}
	p.expect("leaks", leaks(a))
}

func TestLeakBesideAFullCache(t *testing.T) {
	p := start(t, 1, "/track")
	a := p.explain(finding(), "allocations", time.Minute).Allocations
	p.expect("leaks", leaks(a), "leak")
	for _, m := range a.Heap.Moments {
		if want := (result.Allocated{Bytes: 1024 * int64(m.Replays), Objects: int64(m.Replays)}); m.Live[0] != want {
			t.Fatalf("after %d replays the first mark has %+v, want %+v", m.Replays, m.Live[0], want)
		}
	}
}

func TestBoundedCachesAreNoLeaks(t *testing.T) {
	for _, path := range []string{"/recent", "/history"} {
		p := start(t, 1, path)
		a := p.explain(finding(), "allocations", time.Minute).Allocations
		p.expect("leaks of "+path, leaks(a))
		if !slices.ContainsFunc(a.Heap.Marks, func(m result.HeapMark) bool {
			return strings.HasSuffix(nameOf(m.CodeSite), "-cache") && m.Fate == result.Bounded
		}) {
			t.Errorf("%s: no mark shows that the cache keeps anything", path)
		}
	}
}

func TestAppRecoversFromAKilledCaller(t *testing.T) {
	p := start(t, 1, "/price")
	body := func(request *http.Request) string {
		response, err := http.DefaultClient.Do(request)
		must(0, err)
		defer response.Body.Close()
		return string(must(io.ReadAll(response.Body)))
	}
	rate := func() string { return body(must(http.NewRequest(http.MethodGet, p.env["TARGET"]+"/rate", nil))) }
	if got := rate(); got != "0" {
		t.Errorf("the agent has turned sampling on, at rate %s", got)
	}
	form := url.Values{"lease": {"lost"}, "rate": {"7"}, "trace": {"1"}}
	request := must(http.NewRequest(http.MethodPost, p.env["AGENT"]+wire.PathLease, strings.NewReader(form.Encode())))
	request.Header = http.Header{wire.VersionHeader: {wire.Version}, "Content-Type": {"application/x-www-form-urlencoded"}}
	if reply := body(request); rate() != "7" || !strings.Contains(reply, url.QueryEscape(filepath.Base(filepath.Dir(apptest.Build(t, "testdata/app"))))) {
		t.Fatalf("the lease was not granted: %s", reply)
	}
	for deadline := time.Now().Add(time.Minute); rate() != "0"; time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the lease does not lapse")
		}
	}
	p.explain(finding(), "waits", time.Second) // The tracer is free again.
}
