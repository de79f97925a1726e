package confirm_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/result"
)

const (
	sized   = "requests: [{get: /a, query: {n: 1..1000, mode: [x, y, z], other: 1..9}}]"
	carts   = "requests: [{post: /carts, save: {cart: {header: Location}}}, {post: '/carts/{cart}'}, {get: '/carts/{cart}'}]"
	session = "requests: [{get: /a, query: {other: 1..9}}, {post: /set, query: {zone: [utc, oslo, rome]}, required: [zone]}, {get: /b}]"
)

// summary gives each finding as "method kind parameters", and each note as "method (kind)".
func summary(run *result.Run) string {
	var lines []string
	for _, f := range run.Findings {
		name := "-"
		if f.Method != nil {
			name = f.Method.Name
		}
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s %s %s", name, f.Kind, strings.Join(f.Parameters, ","))))
	}
	for _, n := range run.Notes {
		name := "-"
		if n.Method != nil {
			name = n.Method.Name
		}
		lines = append(lines, fmt.Sprintf("%s (%s)", name, n.Kind))
	}
	slices.Sort(lines)
	return strings.Join(lines, "; ")
}

func quadratic(x *exchange) []call {
	return []call{{name: "pairs", ms: math.Pow(x.size(), 2) / 1e4, loops: int(math.Pow(x.size(), 2))}}
}

func cliff(x *exchange) []call { return when(x.size() >= 731, call{name: "spill", ms: 40}) }

func listing(x *exchange) []call {
	x.bytes = 100 + 200*int(x.size())
	return []call{{name: "render", ms: x.size() / 20, loops: int(x.size())}}
}

func TestVerdicts(t *testing.T) {
	for _, test := range []struct {
		name, yaml string
		handle     func(*exchange) []call
		want       string
	}{
		{"quadratic", traced + sized, quadratic, "pairs superlinear n"},
		{"cliff", traced + sized, cliff, "spill cliff n"},
		{"slow at the low end only", traced + "requests: [{get: /a, query: {n: 1..1000}, required: [n]}]", func(x *exchange) []call {
			return when(x.size() <= 3, call{name: "tiny", ms: 40})
		}, "tiny cliff n"},
		{"two parameters together", traced + sized, func(x *exchange) []call {
			return when(x.is("mode", "z") && x.is("other", "7"), call{name: "rare", ms: 40})
		}, "rare hidden-work mode,other"},
		{"a wait", traced + sized, func(x *exchange) []call {
			return when(x.is("mode", "y"), call{name: "retry", ms: 40, waits: true})
		}, "retry wait mode"},
		{"slow for most inputs", traced + "requests: [{get: /a, query: {mode: [a, b, c, d, e, f, g, h, i, j]}, required: [mode]}]", func(x *exchange) []call {
			return when(!x.is("mode", "h"), call{name: "unindexed", ms: 40})
		}, "unindexed hidden-work mode"},
		{"an N+1 is blamed on its loop, although it follows its output", traced + sized, func(x *exchange) []call {
			n := int(x.size())
			x.bytes = 100 + 200*n
			return when(n > 0, calling("attach", call{name: "query", calls: n, ms: float64(n) / 5, sql: "SELECT ?"}))
		}, "attach repeated-calls n"},
		{"an N+1 on an unsteady network", traced + sized, func(x *exchange) []call {
			return when(x.is("mode", "x"), calling("attach", call{name: "fetch", calls: 50, ms: 20 + 200*x.rng.Float64(), waits: true}))
		}, "attach repeated-calls mode"},
		{"a closure is blamed on its function", traced + sized, func(x *exchange) []call {
			return when(x.is("mode", "x"), calling("arrange", call{name: "arrange.func1", ms: 40}))
		}, "arrange hidden-work mode"},
		{"two causes in one helper", traced + sized, func(x *exchange) []call {
			burn := func(isSlow bool) call { return call{name: "helper", ms: map[bool]float64{true: 40}[isSlow] + 0.1} }
			return []call{calling("first", burn(x.is("mode", "x"))), calling("second", burn(x.is("other", "3")))}
		}, "first hidden-work mode; second hidden-work other"},
		{"a helper of which only one caller is seen", traced + sized, func(x *exchange) []call {
			return when(x.is("mode", "x"), calling("plan", calling("sleep", call{name: "nap", ms: 40, waits: true})))
		}, "plan wait mode"},
		{"two causes in the handler itself", traced + strings.Replace(sized, "[{", "[{get: /b}, {", 1), func(x *exchange) []call {
			return when(x.is("mode", "x") || x.is("other", "3"), call{name: "sleep", ms: 40})
		}, "handle_a hidden-work mode; handle_a hidden-work other"},
		{"slow unless a field has one value", traced + sized, func(x *exchange) []call {
			return when(!x.is("other", "4"), call{name: "fallback", ms: 40})
		}, "fallback hidden-work other"},
		{"scattered values are no cliff", traced + sized, func(x *exchange) []call {
			return when(int(x.size())%7 == 3, call{name: "shard", ms: 40})
		}, "shard hidden-work n"},
		{"a cause and its callee are one", traced + sized, func(x *exchange) []call {
			return when(x.is("mode", "x"), call{name: "outer", ms: 30, callees: []call{{name: "inner", ms: 40}}})
		}, "outer hidden-work mode"},
		{"a caller with a small share does not take the blame", traced + sized, func(x *exchange) []call {
			return when(x.is("mode", "x"), call{name: "outer", ms: 12, callees: []call{{name: "inner", ms: 400}}})
		}, "inner hidden-work mode"},
		{"one method with two statements is two causes", traced + sized, func(x *exchange) []call {
			return []call{calling("exec", slices.Concat(
				when(x.is("mode", "x"), call{name: "exec.func1", ms: 40, sql: "SORT"}),
				when(x.is("other", "3"), call{name: "exec.func2", ms: 60, sql: "SCAN"}))...)}
		}, "exec hidden-work mode; exec hidden-work other"},
		{"and so is each choice with a statement of its own", traced + sized, func(x *exchange) []call {
			return []call{calling("exec", when(x.is("mode", "x") || x.is("mode", "y"), call{name: "exec.func1", ms: 40, sql: "ORDER BY " + x.query.Get("mode")})...)}
		}, "exec hidden-work mode; exec hidden-work mode"},
		{"a choice that multiplies the output", traced + sized, func(x *exchange) []call {
			if x.is("mode", "z") {
				x.bytes = 100_000
			}
			return []call{{name: "encode", ms: float64(x.bytes) / 2000}}
		}, "encode amplified mode"},
		{"a time-out", traced + "timeout: 2s\n" + sized, func(x *exchange) []call {
			return when(x.is("mode", "z"), call{name: "endless", ms: 5000})
		}, "endless timeout mode"},
		{"a cold cache", traced + "requests: [{get: /a, query: {n: 1..100000}, required: [n]}]", func(x *exchange) []call {
			x.state[x.URL.RawQuery]++
			return when(x.state[x.URL.RawQuery] == 1, call{name: "fill", ms: 40})
		}, "fill cold-cache n"},
		{"state in a cookie", traced + session, func(x *exchange) []call {
			if x.URL.Path == "/set" {
				x.header.Set("Set-Cookie", "zone="+x.query.Get("zone"))
			}
			return when(x.URL.Path == "/a" && x.Header.Get("Cookie") == "zone=oslo", call{name: "convert", ms: 40})
		}, "convert state-dependent zone"},
		{"a switch that outlives the visitor", traced + session, globalSwitch, "convert state-dependent zone"},
		{"the same with a reset", traced + "reset: 'true'\n" + session, globalSwitch, "convert state-dependent zone"},
		{"a cart that needs more writes than a burst has", traced + carts, func(x *exchange) []call {
			id := strings.Split(x.URL.Path+"/", "/")[2]
			switch {
			case id == "":
				x.state["carts"]++
				x.header.Set("Location", fmt.Sprint(x.state["carts"]))
			case x.Method == "POST":
				x.state[id]++
			}
			lines := x.state[id] * x.state[id]
			return when(x.Method == "GET", call{name: "price", ms: float64(lines) / 300, loops: lines})
		}, "price state-dependent"},
		{"the same in a session", traced + session, func(x *exchange) []call {
			lines := len(x.Header.Get("Cookie"))
			if x.URL.Path == "/set" {
				x.header.Set("Set-Cookie", "c="+strings.Repeat("x", max(1, lines-1)))
			}
			return when(x.URL.Path == "/b", call{name: "price", ms: float64(lines*lines) / 300, loops: lines * lines})
		}, "price state-dependent"},
		{"a black box", sized, func(x *exchange) []call {
			return slices.Concat(cliff(x), when(x.is("mode", "y"), call{name: "retry", ms: 90}))
		}, "- cliff n; - hidden-work mode"},
		{"the same where stalls are slower than the cause", "requests: [{get: /a, query: {n: 1..1000, mode: [a, b, c, d, e, f, g, h]}}]", func(x *exchange) []call {
			x.state["requests"]++
			return slices.Concat(when(x.is("mode", "g"), call{name: "retry", ms: 40}), when(x.state["requests"]%37 == 0 && !x.is("mode", "g"), call{name: "stall", ms: 150}))
		}, "- hidden-work mode"},

		{"in proportion to output", traced + sized, listing, "render (proportional)"},
		{"the same as a black box", sized, listing, "- (proportional)"},
		{"the same beside a milder cost that has no twin", "requests: [{get: /a, query: {n: 1..1000, mode: [x, y, z], other: 1..9}, required: [n]}]", func(x *exchange) []call {
			calls := listing(x)
			calls[0].ms *= 4
			return append(calls, when(!x.is("mode", "y") || !x.is("other", "5"), call{name: "walk", ms: 12})...)
		}, "- (proportional)"},
		{"the same with a choice of sizes", traced + "requests: [{get: /a, query: {n: [1, 10, 1000]}}]", listing, "render (proportional)"},
		{"the same on a machine that stretches long requests", traced + sized, func(x *exchange) []call {
			calls := listing(x)
			if calls[0].ms > 15 {
				calls[0].queued = 11 * calls[0].ms
			}
			return calls
		}, "render (proportional)"},
		{"the same where all but the shortest stand in line", traced + sized, func(x *exchange) []call {
			x.bytes = 100 + 200*int(x.size())
			return []call{inLine(call{name: "render", ms: x.size() / 150, loops: int(x.size())})}
		}, "render (proportional)"},
		{"the same with a choice of sizes that stand in line", traced + "requests: [{get: /a, query: {n: [100, 1000]}, required: [n]}]", func(x *exchange) []call {
			x.bytes = 100 + 200*int(x.size())
			return []call{inLine(call{name: "render", ms: x.size() / 50, loops: int(x.size())})}
		}, "render (proportional)"},
		{"but quadratic work in a linear loop is a finding", traced + sized, func(x *exchange) []call {
			calls := listing(x)
			calls[0].ms *= x.size() / 500
			return calls
		}, "render superlinear n"},
		{"in proportion to output within a large frame", traced + sized, func(x *exchange) []call {
			x.bytes = 4000 + 2*int(x.size())
			return []call{{name: "page", ms: x.size() / 20}}
		}, "page (proportional)"},
		{"a pause on every other request", traced + sized, func(x *exchange) []call {
			x.state["requests"]++
			return when(x.state["requests"]%2 == 0, call{name: "pause", ms: 30})
		}, "pause (uncontrolled)"},
		{"always slow", traced + sized, func(*exchange) []call { return []call{{name: "remote", ms: 30}} }, "remote (always-slow)"},
		{"an error is no twin", traced + sized, func(x *exchange) []call {
			if x.is("mode", "x") {
				x.status = 400
			}
			return when(x.status == 200, call{name: "remote", ms: 30})
		}, "remote (always-slow)"},
		{"steady work on an unsteady machine is no delay of chance", traced + sized, func(x *exchange) []call {
			x.state["requests"]++
			return when(!x.is("mode", "y") || !x.is("other", "5"), call{name: "walk", ms: float64(20 + x.state["requests"]%2*80)})
		}, "walk (no-twin)"},
		{"randomly slow", traced + sized, func(x *exchange) []call {
			return when(x.rng.IntN(3) == 0, call{name: "flush", ms: 30})
		}, "flush (uncontrolled)"},
		{"a throttle of random length", traced + sized, func(x *exchange) []call {
			return when(x.is("mode", "x"), call{name: "throttle", ms: 500 * x.rng.Float64(), waits: true})
		}, "throttle (uncontrolled)"},
		{"writes that pile up", traced + session, func(x *exchange) []call {
			if x.URL.Path == "/set" {
				x.state["rows"]++
			}
			return when(x.URL.Path == "/b", call{name: "count", ms: float64(x.state["rows"]) / 5, loops: x.state["rows"]})
		}, "count (drift)"},
		{"nothing", traced + sized, func(*exchange) []call { return []call{{name: "hot", ms: 3}} }, ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			run := search(t, test.yaml, test.handle)
			if got := summary(run); got != test.want {
				t.Errorf("got %q, want %q; unconfirmed: %v, slowest: %v ms", got, test.want, run.Unconfirmed, run.SlowestMS)
			}
			for _, f := range run.Findings {
				if (f.P > 0.005 && !f.Counted) || f.Slow.MedianMS < f.Fast.MedianMS+4 || f.Curl == "" {
					t.Errorf("finding without its proof: %+v", f)
				}
			}
			if run.Requests.Sent > budget {
				t.Errorf("sent %d requests of %d", run.Requests.Sent, budget)
			}
		})
	}
}

// inLine gives a call a first slice of 4 ms at once, and then a 32nd of a processor.
func inLine(c call) call {
	c.queued = 31 * max(0, c.ms-4)
	return c
}

func globalSwitch(x *exchange) []call {
	if x.URL.Path == "/set" {
		x.state["oslo"] = map[bool]int{true: 1}[x.is("zone", "oslo")]
	}
	return when(x.URL.Path == "/a" && x.state["oslo"] == 1, call{name: "convert", ms: 40})
}

// The first endpoint is slow in many ways that look different from outside, and ranks higher.
func TestOneSuspectDoesNotUseUpTheBudget(t *testing.T) {
	run := search(t, "requests: [{get: /a, query: {mode: [x, a, b, c, d, e, f, g, h, p, q, r, s, t, u, v, w]}, required: [mode]}, {get: /b, query: {mode: [x, y]}}]", func(x *exchange) []call {
		if x.URL.Path == "/a" && x.query.Get("mode") < "p" {
			return []call{{name: "expensive", ms: 90}}
		}
		return when(x.is("mode", "y"), call{name: "other", ms: 20})
	})
	if len(run.Findings) != 2 || run.Findings[1].FoundAt-run.Findings[0].FoundAt > 25 {
		t.Errorf("got %s, the second too late", summary(run))
	}
}

func TestGrowth(t *testing.T) {
	if g := search(t, traced+sized, cliff).Findings[0].Growth; g == nil || g.Law != "cliff" || g.Threshold != "731" {
		t.Errorf("got %+v, want a cliff at 731", g)
	}
	if g := search(t, traced+sized, quadratic).Findings[0].Growth; g == nil || g.Law != "quadratic" || g.Interval[0] < 1.7 || g.Interval[1] > 2.3 {
		t.Errorf("got %+v, want a quadratic law", g)
	}
}

func TestGrowthFallsBackOnCounts(t *testing.T) {
	run := search(t, traced+sized, func(x *exchange) []call {
		calls := quadratic(x)
		calls[0].ms *= 1 + 2*x.rng.Float64()
		return calls
	})
	if g := run.Findings[0].Growth; g == nil || g.Law != "quadratic" {
		t.Errorf("got %+v, want a quadratic law", g)
	}
}

func TestFindingIsSmallestAndItsTwinNearest(t *testing.T) {
	f := search(t, traced+sized, func(x *exchange) []call {
		return []call{calling("outer", when(x.is("mode", "z"), call{name: "scan", ms: 40})...)}
	}).Findings[0]
	var path []string
	for _, m := range f.Path {
		path = append(path, m.Name)
	}
	if got := fmt.Sprint(f.Slow.Requests[0].URL, " ", f.Fast.Requests[0].URL, " ", f.Difference, " ", path[len(path)-3:]); got != "/a?mode=z /a without mode [handle_a outer scan]" {
		t.Error(got)
	}
}

func TestMachineThatSlowsDownMakesNoCliff(t *testing.T) {
	const yaml = "requests: [{get: /a, query: {n: 0..1000}, required: [n]}]"
	slowingAfter := func(requests int) *result.Run {
		return search(t, yaml, func(x *exchange) []call {
			x.state["requests"]++
			return []call{{name: "scan", ms: (10 + x.size()/10) * map[bool]float64{false: 1, true: 5}[x.state["requests"] > requests]}}
		})
	}
	// The growth is measured last, just before a finding is entered.
	foundAt := slowingAfter(budget).Findings[0].FoundAt
	for back := 2; back <= 14; back += 4 {
		if got := summary(slowingAfter(foundAt - back)); !strings.Contains(got, " n") || strings.Contains(got, "cliff") {
			t.Errorf("%d requests before the end: got %q", back, got)
		}
	}
}
