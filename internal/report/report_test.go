package report

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func sampleRun() *result.Run {
	expand := &traces.Method{Name: "example.com/blog/core.(*App).expand", File: "example.com/blog@v1.2.0/core/expand.go", Line: 57}
	side := func(url string, ms float64) result.Side {
		return result.Side{Requests: []result.Request{{Method: "GET", URL: url}}, MedianMS: ms, N: 6, Curl: "curl 'http://127.0.0.1:8090" + url + "'"}
	}
	timedOut := side("/posts?limit=9000", 10_000)
	timedOut.TimedOut = true
	return &result.Run{
		Summary: result.Summary{ID: "3f9a1c07", Campaign: "blog", Seed: 1, Status: result.Done, Requests: result.Requests{Sent: 3600, Useful: 3412}},
		Seconds: 61.2, Traced: true, Methods: 412, Threshold: result.Threshold{MS: 8, Ratio: 2},
		Ranking: []result.Ranked{{Rank: 1, Score: 399, Method: expand}},
		Findings: []result.Finding{{
			ID: "a90b12", Rank: 1, Kind: result.RepeatedCalls, Method: expand, Path: []*traces.Method{{Name: "main.list"}, expand},
			Parameters: []string{"limit"}, Slow: side("/posts?limit=900", 403), Fast: side("/posts?limit=9", 4.2), Difference: "with limit=9", P: 0.0011,
			SQL:    []result.Statement{{Statement: "SELECT id FROM comments WHERE post = ? \x1b[2J" + strings.Repeat(" AND 1 = ?", 9), Calls: 900}},
			Growth: &result.Growth{Parameter: "limit", Law: "linear", Exponent: 1, Interval: []float64{0.9, 1.1}},
			Curl:   "curl 'http://127.0.0.1:8090/posts?limit=900'",
			Advice: "Preload them.", Code: &result.Code{
				Role: result.CodeLoop, Spot: result.Spot{File: expand.File, Line: 61, Source: "for _, post := range posts {"},
				Excerpt: []result.SourceLine{{Line: 61, Text: "for _, post := range posts {"}, {Line: 62, Text: "    load(post)"}},
				Loop:    &result.LoopCounts{Starts: 1, Iterations: 900, TwinIterations: 9, Depth: 1},
			},
			Worst: &timedOut, Also: []result.Side{side("/feed?limit=900", 380)},
		}},
		Slowest:     []result.Slowest{{ID: "51ab07", Side: timedOut}, {ID: "c07d11", Side: side("/rates", 21)}},
		Unconfirmed: []result.Note{{Endpoint: "GET /search", MS: 3000, Text: "timed out in 2 of the search's requests", Values: []string{"op=~"}}},
		Notes:       []result.Note{{ID: "7e55d0", Curl: "curl http://127.0.0.1:8090/rates", Endpoint: "GET /rates", Method: &traces.Method{Name: "main.rates"}, MS: 20, Text: "no input made it fast, in 31 requests with 9 different inputs"}},
		Coverage:    []result.Coverage{{Endpoint: "GET /posts", Sent: 9, Useful: 9, SlowestMS: 6.5, Untried: []string{"sort=title"}}, {Endpoint: "GET /search", Sent: 4}},
		Off:         []result.Off{{Endpoint: "POST /comments", Reason: "excluded"}},
	}
}

func TestScreens(t *testing.T) {
	var out strings.Builder
	run, nothing := sampleRun(), sampleRun()
	nothing.Findings, nothing.Ranking, nothing.Unconfirmed, nothing.Slowest = nil, nil, nil, nothing.Slowest[1:]
	f := run.Findings[0]
	strategy := func(name string, findings ...float64) result.Strategy {
		return result.Strategy{Name: name, Runs: 3, Findings: findings, FindingsMedian: findings[1], SlowestMS: []float64{80, 90, 95}, SlowestMSMedian: 90}
	}
	for _, render := range []func() error{
		func() error { return Run(&out, run, Style{Width: 100}, false) },
		func() error { return Run(&out, run, Style{Width: 100}, true) },
		func() error { return Run(&out, nothing, Style{}, false) },
		func() error {
			return Replay(&out, result.Replay{Verdict: result.Fixed, Finding: f, Slow: f.Fast, Fast: f.Fast, P: 0.5}, Style{})
		},
		func() error {
			return Comparison(&out, &result.Comparison{
				ID: "77aa01bc", Campaign: "blog", Status: result.Done, Requests: 3000, Strategies: []result.Strategy{strategy("ga", 8, 9, 9), strategy("random", 4, 5, 6)},
				Tests: []result.Test{{B: "random", Measure: result.MeasureFindings, P: 0.1, Effect: 1}}, Verdicts: []string{"ga is ahead."},
			}, Style{})
		},
		func() error {
			return Selfcheck(&out, &result.Selfcheck{
				Campaign: "blog", Run: "b", Baseline: "a", DelayMS: 25, Injected: 1, Captured: 1, MeanRank: 1,
				Methods: []result.Injected{{Method: f.Method, Rank: 1}}, Generations: []result.Standing{{Generation: 1, Requests: 240, Captured: 1, MeanRank: 2}},
			}, Style{})
		},
	} {
		if err := render(); err != nil {
			t.Fatal(err)
		}
		out.WriteString("=====\n")
	}
	const golden = "testdata/screens.txt"
	if *update {
		if err := os.WriteFile(golden, []byte(out.String()), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if want, _ := os.ReadFile(golden); out.String() != string(want) || strings.Contains(out.String(), "\x1b") {
		t.Errorf("differs from %s, or holds an escape:\n%s", golden, out.String())
	}
}
