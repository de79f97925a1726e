package server

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/PuerkitoBio/goquery"
	"github.com/shirou/gopsutil/v4/process"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
	"github.com/gaprof/gaprof/internal/store/storetest"
	"github.com/gaprof/gaprof/traces"
)

const (
	storedRuns, storedCampaigns = 1000, 5
	// Each run confirms so many of its campaign's causes.
	causesPerRun, causes = 15, 40
	answerWithin         = 200 * time.Millisecond
)

// BenchmarkThousandRuns times every list of the API, and one page of each sort that links lead to. It fails if a median is above answerWithin.
func BenchmarkThousandRuns(b *testing.B) {
	for name, address := range map[string]func(testing.TB) string{"sqlite": storetest.SQLite, "postgres": storetest.Postgres} {
		b.Run(name, func(b *testing.B) {
			s := serverOn(b, address(b), Config{})
			last := fillWithGates(b, s)
			paths := append(crawl(b, s), "/metrics", apiPrefix+"/runs/"+last.ID, apiPrefix+"/findings/"+last.Findings[0].ID, apiPrefix+"/runs?limit=500&offset=400")
			for _, list := range []string{"runs", "findings", "gates", "comparisons", "campaigns", "jobs", "schedules"} {
				paths = append(paths, apiPrefix+"/"+list)
			}
			for _, path := range paths {
				b.Run(strings.ReplaceAll(path, "/", "|"), func(b *testing.B) { timeRoute(b, s, path) })
			}
		})
	}
}

// timeRoute also reports the process's CPU time, which a busy machine changes little. It leaves out that of Postgres.
func timeRoute(b *testing.B, s *Server, path string) {
	cpu := func() float64 {
		times, err := (&process.Process{Pid: int32(os.Getpid())}).Times()
		succeeds(b, err)
		return 1000 * (times.User + times.System)
	}
	var times []time.Duration
	before := cpu()
	for b.Loop() {
		start := time.Now()
		if w := s.ask("GET "+path, ""); w.Code >= 400 {
			b.Fatalf("%d %s", w.Code, w.Body)
		}
		times = append(times, time.Since(start))
	}
	slices.Sort(times)
	median, each := times[len(times)/2], (cpu()-before)/float64(len(times))
	b.ReportMetric(each, "cpu-ms")
	b.ReportMetric(result.MS(median), "median-ms")
	if median > answerWithin {
		b.Errorf("the median is %v, with %.0f ms of CPU", median, each)
	}
}

// crawl follows the links from the first page. Addresses that differ only in ids, names and the values of a query are one sort.
func crawl(b *testing.B, s *Server) []string {
	particular := regexp.MustCompile(`[0-9a-f]{6,8}|app\d|=[^&]*`)
	sorts := map[string]string{"/": "/"}
	for todo := []string{"/"}; len(todo) > 0; todo = todo[1:] {
		page, err := goquery.NewDocumentFromReader(s.ask("GET "+todo[0], "").Body)
		succeeds(b, err)
		for _, link := range page.Find(`a[href^="/"]`).EachIter() {
			path, _, _ := strings.Cut(link.AttrOr("href", ""), "#")
			if sort := particular.ReplaceAllString(path, "*"); sorts[sort] == "" {
				sorts[sort], todo = path, append(todo, path)
			}
		}
	}
	return slices.Sorted(maps.Values(sorts))
}

// fillWithGates stores runs with their jobs and verdicts, and returns the last.
func fillWithGates(b *testing.B, s *Server) (run *result.Run) {
	ctx, random := b.Context(), rand.New(rand.NewPCG(1, 1))
	const source = "target: http://127.0.0.1:1\nrequests: [{get: /a}]"
	for i := range storedRuns {
		name := fmt.Sprint("app", i%storedCampaigns)
		if i < storedCampaigns {
			_, err := s.service.AddCampaign(ctx, name, source)
			succeeds(b, err)
			_, err = s.service.AddSchedule(ctx, result.Timetable{Launch: result.Launch{Campaign: name}, Cron: "@daily"})
			succeeds(b, err)
		}
		run = largeRun(random, name, time.Now().Add(time.Duration(i-storedRuns)*5*time.Hour))
		gate := &result.Gate{Run: run.ID, Campaign: name, Started: run.Started, Verdict: result.Pass}
		for cause := range causes {
			gate.Cases = append(gate.Cases, result.Case{
				Finding: result.Identity(name, fmt.Sprint(cause)), Verdict: result.Pass, State: result.Known, Kind: result.Cliff,
				Endpoint: fmt.Sprint("GET /things/", cause), Before: 40, After: 41, Level: []byte(strings.Repeat("x", 600)),
			})
		}
		succeeds(b, s.db.AddJob(ctx, store.Order{ID: run.ID, Launch: result.Launch{Campaign: name, Kind: result.GateJob}, Source: source},
			func(context.Context, *sql.Tx, string, int64) (int64, error) { return 1, nil }))
		worker, err := s.db.Claim(ctx, &store.Lease{Job: run.ID, Ticket: 1, For: time.Minute})
		succeeds(b, err)
		succeeds(b, worker.Save(ctx, run, store.Setup{Source: source}, nil))
		succeeds(b, worker.SaveGate(ctx, gate))
		succeeds(b, worker.Finish(ctx, result.Done, ""))
		if i%20 == 0 {
			succeeds(b, s.db.SaveComparison(ctx, largeComparison(run)))
		}
	}
	document, err := json.Marshal(run)
	succeeds(b, err)
	b.Logf("%d runs of %d kB", storedRuns, len(document)/1000)
	return run
}

// largeRun is like five minutes on an app with deep stacks.
func largeRun(random *rand.Rand, campaign string, started time.Time) *result.Run {
	method := func(n int) *traces.Method {
		return &traces.Method{Name: fmt.Sprintf("example.com/app/core.(*Service).Method%d", n), File: "core/service.go", Line: n}
	}
	box := result.Box{N: 100, Min: 0.2, Q1: 1, Median: 2, Q3: 9, Max: 300}
	run := &result.Run{Format: result.Format, Traced: true, Generations: 150, Summary: result.Summary{
		ID: fmt.Sprintf("%08x", random.Uint32()), Campaign: campaign, Strategy: "ga", Status: result.Done, Started: started, Requests: result.Requests{Sent: 20_000, Useful: 19_000},
	}}
	var first []string
	for n := range 50 {
		run.Ranking, first = append(run.Ranking, result.Ranked{Rank: n + 1, Score: float64(50 - n), Method: method(n)}), append(first, method(n).Name)
		run.Coverage = append(run.Coverage, result.Coverage{Endpoint: fmt.Sprint("GET /things/", n), Sent: 400, Useful: 380, Statuses: map[int]int{200: 380, 404: 20}})
	}
	for n := range run.Generations {
		run.History = append(run.History, result.Generation{Number: n + 1, Requests: 130 * n, MS: box, Ranking: first[:10]})
	}
	for rank, cause := range random.Perm(causes)[:causesPerRun] {
		side := func(ms float64) result.Side {
			return result.Side{Requests: []result.Request{{Method: "GET", URL: fmt.Sprint("/things?limit=", ms)}}, MedianMS: ms, N: 9, SamplesMS: slices.Repeat([]float64{ms}, 9)}
		}
		f := result.Finding{
			ID: result.Identity(campaign, fmt.Sprint(cause)), Rank: rank + 1, Kind: result.Cliff, Endpoint: fmt.Sprint("GET /things/", cause),
			Method: method(cause), Path: []*traces.Method{method(0), method(cause)}, Slow: side(100 + float64(random.IntN(50))), Fast: side(2),
		}
		for n := range 80 {
			f.Tree = append(f.Tree, result.Frame{Method: method(n), Parent: n - 1, SlowMS: float64(100 - n), FastMS: 1, SlowCalls: 900, FastCalls: 9})
		}
		run.Findings = append(run.Findings, f)
	}
	return run
}

func largeComparison(run *result.Run) *result.Comparison {
	c := &result.Comparison{ID: run.ID[:7] + "c", Campaign: run.Campaign, Started: run.Started, Status: result.Done, Requests: 3000}
	curve := result.Curve{Run: run.ID}
	for n := range 30 {
		curve.Points = append(curve.Points, result.Step{Requests: 100 * n, Findings: n / 3, SlowestMS: float64(10 * n)})
	}
	for _, name := range []string{"ga", "classic", "forepost", "random"} {
		each := slices.Repeat([]float64{9}, 5)
		c.Strategies = append(c.Strategies, result.Strategy{Name: name, Runs: 5, Findings: each, SlowestMS: each, Curves: slices.Repeat([]result.Curve{curve}, 5)})
	}
	return c
}
