package confirm_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gaprof/gaprof/ga"
	"github.com/gaprof/gaprof/internal/bench/simlab"
	"github.com/gaprof/gaprof/internal/result"
)

func address(side result.Side) string { return side.Requests[len(side.Requests)-1].URL }

func TestFindingKeepsItsSmallestAndItsWorstCase(t *testing.T) {
	const yaml = "requests: [{get: /a, query: {n: 1..1000}}, {get: /b, query: {mode: [x, y]}}]"
	for _, source := range []string{"", traced} {
		run := search(t, source+yaml, func(x *exchange) []call {
			if x.size() >= 780 {
				return []call{{name: "join", ms: 17_000}}
			}
			return append(when(x.is("mode", "y"), call{name: "steady", ms: 900}), call{name: "join", ms: x.size() * x.size() / 1000})
		})
		if len(run.Findings) != 2 {
			t.Fatalf("got %s", summary(run))
		}
		first, second := run.Findings[0], run.Findings[1]
		if first.Endpoint != "GET /a" || first.Slow.MedianMS >= second.Slow.MedianMS || !first.Worst.TimedOut || first.Worst.MedianMS != 10_000 {
			t.Errorf("the first finding is %s at %v ms, and at worst %+v", first.Endpoint, first.Slow.MedianMS, first.Worst)
		}
		if run.Slowest[0].MedianMS != 10_000 || len(run.Unconfirmed) > 0 {
			t.Errorf("slowest %+v, unconfirmed %+v", run.Slowest[0], run.Unconfirmed)
		}
	}
}

func TestWorstCaseHasTheFindingsOwnCause(t *testing.T) {
	run := search(t, sized, func(x *exchange) []call {
		return slices.Concat(when(x.is("mode", "x"), call{name: "small", ms: 40}), when(x.size() > 990, call{name: "large", ms: 400}))
	})
	for _, f := range run.Findings {
		if f.Recipe.Key == "mode" && f.Worst.MedianMS > 100 {
			t.Errorf("the cause of 40 ms is at worst %v ms, for %s", f.Worst.MedianMS, address(*f.Worst))
		}
	}
	if len(run.Findings) != 2 {
		t.Errorf("got %s", summary(run))
	}
}

func TestTwoSlowChoicesAreTwoCauses(t *testing.T) {
	for _, required := range []string{"", ", required: [mode]"} {
		run := search(t, "requests: [{get: /a, query: {mode: [deep, a, b, c, wide, d], n: 1..100}"+required+"}]", func(x *exchange) []call {
			return when(x.is("mode", "deep") || x.is("mode", "wide"), call{name: "either", ms: 60})
		})
		var choices []string
		for _, f := range run.Findings {
			choices = append(choices, f.Recipe.Choice)
		}
		slices.Sort(choices)
		if !slices.Equal(choices, []string{"deep", "wide"}) {
			t.Errorf("%q: got %v", required, choices)
		}
	}
}

func TestManyEquallySlowChoicesAreOneCause(t *testing.T) {
	run := search(t, "requests: [{get: /a, query: {sort: [id, a, b, c, d, huge]}}]", func(x *exchange) []call {
		ms := map[string]float64{"a": 60, "b": 60, "c": 60, "d": 60, "huge": 400}[x.query.Get("sort")]
		return []call{{name: "order", ms: ms}}
	})
	if len(run.Findings) != 2 || len(run.Findings[0].Also) != 0 || len(run.Findings[1].Also) != 3 {
		t.Errorf("got %s", summary(run))
	}
}

func TestOneCauseListsItsOtherEndpoints(t *testing.T) {
	const yaml = "requests: [{get: /a, query: {mode: [x, y]}}, {get: /b, query: {view: [x, y]}}, {get: /c, query: {n: 1..9}}]"
	scan := call{name: "query", ms: 50, sql: "SELECT * FROM entries ORDER BY date"}
	run := search(t, traced+yaml, func(x *exchange) []call {
		return slices.Concat(when(x.is("mode", "y"), calling("unread", scan)), when(x.is("view", "y"), calling("starred", scan)), when(x.is("n", "7"), calling("history", scan)))
	})
	if len(run.Findings) != 1 {
		t.Fatalf("got %s", summary(run))
	}
	urls := []string{address(run.Findings[0].Slow)}
	for _, side := range run.Findings[0].Also {
		urls = append(urls, address(side))
	}
	slices.Sort(urls)
	if fmt.Sprint(urls) != "[/a?mode=y /b?view=y /c?n=7]" {
		t.Errorf("got %v", urls)
	}
}

func TestTimesAreTheUntracedApps(t *testing.T) {
	run := search(t, traced+sized, func(x *exchange) []call {
		tracing := 1.0
		if x.Header.Get(simlab.TraceHeader) != "" {
			tracing = 20
		}
		return slices.Concat(when(x.is("mode", "x"), call{name: "trifle", ms: 2 * tracing}), when(x.is("mode", "y"), call{name: "real", ms: 30 * tracing, sql: "SCAN"}))
	})
	if got := summary(run); got != "real hidden-work mode" {
		t.Fatalf("got %q", got)
	}
	f := run.Findings[0]
	for name, ms := range map[string]float64{"slow": f.Slow.MedianMS, "worst": f.Worst.MedianMS, "slowest": run.Slowest[0].MedianMS} {
		if ms < 30 || ms > 37 {
			t.Errorf("%s takes %v ms", name, ms)
		}
	}
	for name, ms := range map[string]float64{"method": f.Slow.MethodMS, "statement": f.SQL[0].MS, "tree": f.Tree[0].SlowMS} {
		if ms < 25 || ms > f.Slow.MedianMS {
			t.Errorf("the %s takes %v ms of %v", name, ms, f.Slow.MedianMS)
		}
	}
}

// The twin of this request is one that gives the field, since it is slow without it.
func TestGrowthHasTheSizesThatWereSent(t *testing.T) {
	cost := func(n float64) float64 { return n * n / 2000 }
	run := search(t, "requests: [{get: /a, query: {n: 1..1000, mode: [x, y]}}]", func(x *exchange) []call {
		if !x.query.Has("n") {
			return []call{{name: "join", ms: cost(500)}}
		}
		return []call{{name: "join", ms: cost(x.size())}}
	})
	points := 0
	for _, f := range run.Findings {
		for i := 0; f.Growth != nil && i < len(f.Growth.Points); i++ {
			point := f.Growth.Points[i]
			points++
			if math.Abs(point.MS-cost(point.Size)) > 1+cost(point.Size)/5 {
				t.Errorf("size %v is given %v ms, and takes %v", point.Size, point.MS, cost(point.Size))
			}
		}
	}
	if points == 0 {
		t.Errorf("no growth in %s", summary(run))
	}
}

// The most promising case has the filter, and is only somewhat slow. Shrinking it meets the real cause.
func TestRequestThatIsFarSlowerWithoutAField(t *testing.T) {
	run := search(t, traced+"requests: [{get: /a, query: {scope: [titles, tags]}}]", func(x *exchange) []call {
		return []call{{name: "search", ms: map[string]float64{"": 2400, "titles": 170, "tags": 60}[x.query.Get("scope")], sql: "SELECT ?"}}
	})
	if len(run.Findings) != 1 || address(run.Findings[0].Slow) != "/a" {
		t.Errorf("got %s", summary(run))
	}
}

func TestTimeoutIsProvedWithFewSendings(t *testing.T) {
	const yaml = "timeout: 3s\nrequests: [{get: /a, query: {n: 1..1000, other: 1..9, view: [a, b, c], mode: [a, b, c, d, e, f, g, z]}}]"
	c, hung := load(t, traced+yaml), 0
	c.Time = 5 * time.Minute
	run, err := simlab.Run(c, newToy(func(x *exchange) []call {
		if x.is("mode", "z") {
			hung++
		}
		return when(x.is("mode", "z"), call{name: "endless", ms: 25_000})
	}), ga.GA, 1)
	if err != nil || summary(run) != "endless timeout mode" {
		t.Fatalf("got %q after %d time-outs, %v", summary(run), hung, err)
	}
	if f := run.Findings[0]; f.Slow.N != 2 || f.P > 0.005 || f.Recipe.Choice != "z" {
		t.Errorf("%d samples of %s, p = %v", f.Slow.N, address(f.Slow), f.P)
	}
}

func TestCountsCarryTheProofOfASlowRequest(t *testing.T) {
	f := search(t, traced+sized, func(x *exchange) []call {
		return when(x.is("mode", "x"), calling("attach", call{name: "query", calls: 100, ms: 600, sql: "SELECT ?"}))
	}).Findings[0]
	if !f.Counted || f.Slow.N != 2 || f.Slow.Statements != 100 {
		t.Errorf("counted: %v, with %d samples and %d statements", f.Counted, f.Slow.N, f.Slow.Statements)
	}
}

func TestNotesCanBeSentAgain(t *testing.T) {
	run := search(t, traced+sized, func(*exchange) []call { return []call{{name: "report", ms: 30, sql: "SELECT count(*) FROM orders"}} })
	note := run.Notes[0]
	f, ok := run.Lookup(note.ID)
	if !ok || len(f.Recipe.Slow) != 1 || !strings.HasPrefix(note.Curl, "curl") || note.SQL[0].Statement != "SELECT count(*) FROM orders" {
		t.Errorf("got %+v", note)
	}
	if !strings.Contains(note.Text, "different inputs") || run.Slowest[0].SQL[0].Calls != 1 || run.Slowest[0].ID == note.ID {
		t.Errorf("%q, and the slowest is %+v", note.Text, run.Slowest[0])
	}
}

func TestAlwaysSlowNeedsSeveralInputs(t *testing.T) {
	c := load(t, "requests: [{get: /a, query: {n: 1..1000}}]")
	c.Requests = 8
	run, err := simlab.Run(c, newToy(func(*exchange) []call { return []call{{name: "page", ms: 300}} }), ga.GA, 1)
	if err != nil || len(run.Notes) > 0 {
		t.Errorf("after %d requests: %+v, %v", run.Requests.Sent, run.Notes, err)
	}
}

func TestRepeatedStatementIsNotedWithoutATwin(t *testing.T) {
	run := search(t, traced+"requests: [{get: /a}]", func(*exchange) []call {
		return []call{calling("menu", call{name: "query", calls: 40, ms: 4, sql: "SELECT * FROM projects WHERE id = ?"})}
	})
	if len(run.Notes) != 1 || run.Notes[0].Kind != result.RepeatedStatement || run.Notes[0].SQL[0].Calls != 40 {
		t.Errorf("got %+v", run.Notes)
	}
}

func TestSlowestRequestsAreRepeatable(t *testing.T) {
	run := search(t, "requests: [{get: /a, query: {n: 1..1000}}, {get: /b, query: {n: 1..1000}}]", func(x *exchange) []call {
		x.state["requests"]++
		return append(when(x.state["requests"] == 50, call{name: "stall", ms: 700}), when(x.URL.Path == "/b", call{name: "page", ms: 50})...)
	})
	if len(run.Slowest) == 0 || run.Slowest[0].Endpoint != "GET /b" || run.Slowest[0].MedianMS > 60 || run.Slowest[0].Curl == "" {
		t.Errorf("got %+v", run.Slowest)
	}
}
