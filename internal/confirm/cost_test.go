package confirm_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/bench/simlab"
	"github.com/gaprof/gaprof/internal/confirm"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// trial is a prover on a toy under `gaprof exec`, after a search that the test has made by hand. So its costs are the proof's alone.
type trial struct {
	*confirm.Prover
	t     *testing.T
	app   simlab.App
	lab   *simlab.Lab
	table *mining.Table
	// sent has the requests since the search, and took their times.
	sent []string
	took []time.Duration
}

func (tr *trial) Reset() {}

func (tr *trial) Serve(r *http.Request) (int, http.Header, []byte, traces.Measurement) {
	status, header, body, m := tr.app.Serve(r)
	tr.sent, tr.took = append(tr.sent, r.URL.RequestURI()), append(tr.took, m.Time)
	m.Running = m.Time >= time.Minute
	return status, header, body, m
}

// newTrial sends the searched requests, each written as its endpoint's path and then its values as key=value.
func newTrial(t *testing.T, yaml string, handle func(*exchange) []call, searched ...string) *trial {
	t.Helper()
	c := load(t, traced+yaml)
	c.Time = 12 * time.Minute
	tr := &trial{t: t, app: hooked{newToy(handle), map[string]int{}}, table: mining.NewTable(len(c.Workload), c.Threshold)}
	tr.lab = simlab.New(c, tr)
	for _, text := range searched {
		seq := workload.Sequence{requestOf(c.Workload, strings.Fields(text))}
		record, err := tr.lab.Repeat(t.Context(), seq)
		if err != nil {
			t.Fatal(err)
		}
		tr.table.Add(seq, record.Steps)
	}
	tr.sent, tr.took = nil, nil
	tr.Prover = confirm.New(tr.table, confirm.Config{Workload: c.Workload, Threshold: c.Threshold, Lab: tr.lab, Proved: func(*result.Finding) {}})
	return tr
}

func requestOf(w workload.Workload, words []string) workload.Request {
	endpoint := slices.IndexFunc(w, func(e *workload.Endpoint) bool { return e.Name == "GET "+words[0] })
	r := workload.Request{Endpoint: endpoint, Values: w[endpoint].Least()}
	for i, p := range w[endpoint].Parameters {
		for value := p.Min; value <= p.Max; value++ {
			isGiven := p.Optional() && slices.ContainsFunc(words, func(word string) bool { return word == p.Key || strings.HasPrefix(word, p.Key+"=") })
			if isGiven || slices.Contains(words, p.Key+"="+p.Format(value)) {
				r.Values[i] = value
			}
		}
	}
	return r
}

func (tr *trial) pass(allowed confirm.Allowance) (isWaiting bool) {
	tr.t.Helper()
	isWaiting, err := tr.Pass(tr.t.Context(), tr.table.Analyse(), allowed)
	if err != nil {
		tr.t.Fatal(err)
	}
	return isWaiting
}

func (tr *trial) polish() {
	tr.t.Helper()
	if err := tr.Polish(tr.t.Context(), tr.table.Analyse(), confirm.Allowance{}); err != nil {
		tr.t.Fatal(err)
	}
}

// slowSendings counts the requests since the search that took so long.
func (tr *trial) slowSendings(least time.Duration) int {
	return len(slices.DeleteFunc(slices.Clone(tr.took), func(d time.Duration) bool { return d < least }))
}

// findings gives each as its slow request and its twin's difference, in the order proved.
func (tr *trial) findings() string {
	var all []string
	for _, f := range tr.Findings {
		all = append(all, address(f.Slow)+" "+f.Difference)
	}
	return strings.Join(all, "; ")
}

// page is a slow page's frame, and so many statements on a table with the app's work for each.
func page(statements int, table string) []call {
	return append(when(statements > 0, call{name: "load_" + table, ms: float64(statements), calls: statements, sql: "SELECT * FROM " + table}),
		call{name: "render", ms: 300 + 15*float64(statements)})
}

func columns(n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprint("c", i))
	}
	return names
}

var listPage = "requests: [{get: /list, query: {c: {$some: [" + strings.Join(columns(32), ", ") + "]}, sort: [a, b, c]}}]"

func withColumn(name string) func(*exchange) []call {
	return func(x *exchange) []call {
		return page(map[bool]int{true: 100}[slices.Contains(x.query["c"], name)], "notes")
	}
}

func TestHistoryPointsAtTheValue(t *testing.T) {
	searched := []string{"/list"}
	for first := range 16 { // each column is in two requests, beside different others
		searched = append(searched, fmt.Sprintf("/list c=c%d c=c%d c=c%d c=c%d sort=b", first, (first+1)%16, 16+first, 16+(first+5)%16))
	}
	tr := newTrial(t, listPage, withColumn("c21"), searched...)
	tr.pass(confirm.Allowance{Requests: 1})
	if got := tr.findings(); got != "/list?c=c21 without c=c21" || len(tr.sent) > 4 {
		t.Errorf("got %q after %q", got, tr.sent)
	}
}

func TestManyValuesAreBisected(t *testing.T) {
	for _, cause := range []string{"c0", "c13", "c31"} {
		tr := newTrial(t, listPage, withColumn(cause), "/list", "/list sort=a", "/list c="+strings.Join(columns(32), " c="))
		tr.pass(confirm.Allowance{Requests: 1})
		if got := tr.findings(); got != "/list?c="+cause+" without c="+cause || tr.slowSendings(time.Second) > 10 {
			t.Errorf("got %q after %d slow sendings of %d", got, tr.slowSendings(time.Second), len(tr.sent))
		}
	}
}

func TestTwinMayHaveAnotherRecordOrOneMoreField(t *testing.T) {
	const yaml = "requests: [{get: '/topics/{topic}', values: {topic: [1, 2, 3, 4, 5, 6]}}, {get: /feed, query: {user: [7, 8], tab: [a, b], from: [x, y]}}]"
	tr := newTrial(t, yaml, func(x *exchange) []call {
		if x.URL.Path == "/feed" {
			return page(map[bool]int{false: 200, true: 3}[x.query.Has("user")], "events")
		}
		return page(map[bool]int{false: 2, true: 40}[x.URL.Path == "/topics/6"], "posts")
	}, "/topics/{topic} topic=1", "/topics/{topic} topic=6", "/topics/{topic} topic=3",
		"/feed", "/feed tab=a", "/feed tab=b from=x", "/feed from=y", "/feed tab=a from=y", "/feed tab=b user=8")
	tr.pass(confirm.Allowance{})
	tr.polish()
	if got := tr.findings(); got != "/topics/6 with topic=1; /feed with user=8" || tr.Findings[0].Growth != nil {
		t.Errorf("got %q after %q", got, tr.sent)
	}
}

func TestRoutesWithoutParametersCostAPassNothing(t *testing.T) {
	var entries, searched []string
	for _, name := range columns(50) {
		entries, searched = append(entries, "{get: /"+name+"}"), append(searched, "/"+name, "/"+name)
	}
	tr := newTrial(t, "requests: ["+strings.Join(entries, ", ")+"]", func(x *exchange) []call {
		x.state[x.URL.Path]++
		return page(map[bool]int{true: 60}[x.state[x.URL.Path] == 1], "schema")
	}, searched...)
	if tr.pass(confirm.Allowance{}) || len(tr.sent) > 0 || len(tr.Unconfirmed(tr.table.Analyse())) > 0 {
		t.Errorf("sent %q", tr.sent)
	}
}

func TestPassGoesOnInTheOrderOfHarmForItsCost(t *testing.T) {
	statements := map[string]int{"/small": 20, "/large": 150, "/medium": 50}
	var entries, searched []string
	for _, path := range []string{"/small", "/large", "/medium"} {
		entries, searched = append(entries, "{get: "+path+", query: {all: [y]}}"), append(searched, path, path, path+" all")
	}
	tr := newTrial(t, "requests: ["+strings.Join(entries, ", ")+"]", func(x *exchange) []call {
		return page(map[bool]int{true: statements[x.URL.Path]}[x.query.Has("all")], x.URL.Path[1:])
	}, searched...)
	for i, want := range []string{"GET /large", "GET /medium", "GET /small"} {
		isWaiting := tr.pass(confirm.Allowance{Time: time.Millisecond})
		if len(tr.Findings) != i+1 || tr.Findings[i].Endpoint != want || (i < 2 && !isWaiting) {
			t.Fatalf("pass %d gave %q, and waiting %v", i+1, tr.findings(), isWaiting)
		}
	}
	if unconfirmed := tr.Unconfirmed(tr.table.Analyse()); len(unconfirmed) > 0 {
		t.Errorf("the findings are repeated in %+v", unconfirmed)
	}
}

func TestRequestThatRanAwayIsNotSentAgain(t *testing.T) {
	const yaml = "requests: [{get: /report, query: {by: {$some: [user, issue]}, year: [y]}}]"
	tr := newTrial(t, yaml, func(x *exchange) []call {
		if len(x.query["by"]) == 2 || (x.query.Has("by") && !x.query.Has("year")) {
			return page(5000, "users")
		}
		return page(100*len(x.query["by"]), "users")
	}, "/report", "/report year", "/report year by=user", "/report by=user", "/report year by=user by=issue")
	tr.pass(confirm.Allowance{})
	tr.polish()
	if len(tr.Findings) != 1 || tr.slowSendings(time.Minute) > 0 {
		t.Errorf("got %q after %q", tr.findings(), tr.sent)
	}
	if unconfirmed := tr.Unconfirmed(tr.table.Analyse()); len(unconfirmed) == 0 || !strings.Contains(unconfirmed[0].Text, "timed out") {
		t.Errorf("the time-outs are not listed: %+v", unconfirmed)
	}
}

func TestLoopThatTimedOutIsProvedAtASmallerSize(t *testing.T) {
	tr := newTrial(t, "timeout: 3s\nrequests: [{get: /a, query: {n: 0..1000}, required: [n]}]", func(x *exchange) []call {
		return when(x.size() > 0, call{name: "expand", ms: 6 * x.size(), calls: int(x.size()), sql: "SELECT * FROM comments"})
	}, "/a n=0", "/a n=1", "/a n=1000")
	tr.pass(confirm.Allowance{})
	if len(tr.Findings) != 1 || tr.Findings[0].Kind != result.RepeatedCalls || tr.slowSendings(3*time.Second) > 0 {
		t.Errorf("got %q after %q", tr.findings(), tr.sent)
	}
}

func TestWorstCaseLeavesASecondCauseOut(t *testing.T) {
	tr := newTrial(t, "requests: [{get: /a, query: {n: 1..1000, mode: [x, y]}}]", func(x *exchange) []call {
		return slices.Concat(when(x.size() > 0, call{name: "load", ms: x.size(), calls: int(x.size()), sql: "SELECT * FROM lines"}),
			when(x.is("mode", "x"), call{name: "scan", ms: 600, sql: "SELECT * FROM posts"}))
	}, "/a", "/a mode=y", "/a n=200", "/a mode=x", "/a n=1000 mode=x")
	tr.pass(confirm.Allowance{})
	tr.polish()
	var worst []string
	for _, f := range tr.Ranked() {
		worst = append(worst, address(f.WorstSide()))
	}
	if got := fmt.Sprint(worst); got != "[/a?n=1000 /a?mode=x]" {
		t.Errorf("the worst cases are %s", got)
	}
}

// A cache that expires runs many statements, in whatever request comes next.
func TestCountedWorkOfChanceIsNoFinding(t *testing.T) {
	var searched []string
	for i := range 30 {
		searched = append(searched, fmt.Sprint("/a n=", 1+33*i))
	}
	for skipped := range 30 {
		tr := newTrial(t, "requests: [{get: /a, query: {n: 1..1000}}]", func(x *exchange) []call {
			for range skipped {
				x.rng.Uint64()
			}
			return page(map[bool]int{true: 100}[x.rng.IntN(3) == 0], "settings")
		}, searched...)
		for range 3 {
			tr.pass(confirm.Allowance{})
		}
		if len(tr.Findings) > 0 {
			t.Errorf("got %q", tr.findings())
		}
	}
}

func TestHeavyPageGetsATwinThatTheSearchHasNotSent(t *testing.T) {
	const yaml = "requests: [{get: '/wiki/{page}', values: {page: [long, short]}}, {get: /search, query: {titles: 1, sort: [a, b], n: 1..1000}}]"
	tr := newTrial(t, yaml, func(x *exchange) []call {
		if x.URL.Path == "/search" {
			return []call{{name: "scan", ms: map[bool]float64{false: 4000, true: 100}[x.query.Has("titles")], sql: "SELECT * FROM posts"}}
		}
		return page(map[bool]int{true: 150}[x.URL.Path == "/wiki/long"], "links")
	}, "/wiki/{page} page=long", "/search")
	tr.pass(confirm.Allowance{})
	if got := tr.findings(); got != "/search with titles; /wiki/long with page=short" {
		t.Errorf("got %q after %q", got, tr.sent)
	}
}

func TestRedirectIsNoTwinOfAPage(t *testing.T) {
	tr := newTrial(t, "requests: [{get: /a, query: {jump: [x, y]}}]", func(x *exchange) []call {
		if x.query.Has("jump") {
			x.status = http.StatusFound
			return nil
		}
		return page(40, "projects")
	}, "/a", "/a jump=x", "/a jump=y", "/a")
	tr.pass(confirm.Allowance{})
	if len(tr.sent) > 0 {
		t.Errorf("got %q after %q", tr.findings(), tr.sent)
	}
}
