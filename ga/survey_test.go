package ga

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// sending is one request to a slow toy app: its endpoint, its values by key, and what it took.
type sending struct {
	endpoint int
	values   map[string]string
	time     time.Duration
}

func (s sending) has(key string) bool { return s.values[key] != "" }

// searchSlowly runs a search for some of the app's time. As a lab does, it cuts a sequence short after a second and a half.
func searchSlowly(t *testing.T, w workload.Workload, config Config, budget time.Duration, serve func(sending) traces.Measurement) (sent []sending) {
	t.Helper()
	search, err := New(w, config)
	if err != nil {
		t.Fatal(err)
	}
	_ = search.Run(func(seqs []workload.Sequence) ([][]traces.Measurement, error) {
		steps, start := make([]traces.Measurement, len(seqs[0])), budget
		for i := 0; i < len(steps) && start-budget < 1500*time.Millisecond; i++ {
			r := seqs[0][i]
			s := sending{endpoint: r.Endpoint, values: map[string]string{}}
			for j, p := range w[r.Endpoint].Parameters {
				if w[r.Endpoint].Active(r.Values, j) && (!p.Optional() || r.Values[j] == 1) {
					s.values[p.Key] = p.Format(r.Values[j])
				}
			}
			steps[i] = serve(s)
			s.time, budget = steps[i].Time, budget-steps[i].Time
			sent = append(sent, s)
		}
		if budget <= 0 {
			return nil, errEnough
		}
		return [][]traces.Measurement{steps}, nil
	}, func() error { return nil })
	return sent
}

func words(prefix string, n int) (list []workload.Const) {
	for i := range n {
		list = append(list, workload.Const{Value: fmt.Sprint(prefix, i)})
	}
	return list
}

// tracker has 40 pages without parameters, and last a list with columns, groups, a page size and six filters.
func tracker(t *testing.T) workload.Workload {
	query := workload.Object{
		{Key: "c", Value: workload.Some{Of: words("column", 30)}, Optional: true},
		{Key: "group", Value: workload.Learnt(words("group", 15)), Optional: true},
		{Key: "size", Value: workload.Learnt{{Value: "25"}, {Value: "50"}, {Value: "100"}}, Optional: true},
	}
	query = append(query, fields(6, workload.Learnt(words("value", 3)), true)...)
	return compileQueries(t, append(make([]workload.Object, 40), query)...)
}

const trackerList = 40

// serveTracker runs a statement for each row for one column and for one group. Every filter matches nothing.
func serveTracker(s sending) traces.Measurement {
	rows := map[string]int64{"50": 25, "100": 75}[s.values["size"]] + 25
	for key := range s.values {
		if strings.HasPrefix(key, "k") {
			rows = 0
		}
	}
	m := traces.Measurement{Outcome: traces.Useful, Time: 400 * time.Millisecond, Bytes: 20_000 + 1000*rows}
	run := func(method string, calls, rows int64) {
		m.SQL = append(m.SQL, traces.Statement{Text: "SELECT * FROM t", Node: -1, Calls: calls, Rows: rows, Callers: []traces.Frame{{Method: &traces.Method{Name: method}}}})
	}
	run("list", 1, rows)
	for method, isOn := range map[string]bool{"column": s.has("c=column23"), "group": s.values["group"] == "group13"} {
		if isOn && rows > 0 {
			run(method, rows, rows)
			m.Time += time.Duration(rows) * 8 * time.Millisecond
		}
	}
	return m
}

func TestASlowAppHasEveryEndpointFirstAndThenEachChoiceOnRows(t *testing.T) {
	for seed := range int64(5) {
		sent := searchSlowly(t, tracker(t), Config{Seed: seed}, 45*time.Second, serveTracker)
		seen := map[string]bool{}
		for i, s := range sent {
			if name := fmt.Sprint(s.endpoint); i <= trackerList && seen[name] {
				t.Fatalf("request %d repeats endpoint %d", i, s.endpoint)
			}
			seen[fmt.Sprint(s.endpoint)] = true
			for key, value := range s.values {
				seen[key+value] = seen[key+value] || serveTracker(s).SQL[0].Rows > 0
			}
		}
		for i := range 30 {
			if column, group := fmt.Sprint("c=column", i, "<given>"), fmt.Sprint("groupgroup", i/2); !seen[column] || !seen[group] {
				t.Errorf("seed %d: in %d requests, %s or %s never had a row to work on", seed, len(sent), column, group)
			}
		}
		if plain := slices.DeleteFunc(sent, func(s sending) bool { return s.endpoint == trackerList }); len(plain) > 2*trackerList {
			t.Errorf("seed %d: pages without parameters had %d requests", seed, len(plain))
		}
	}
}

func TestBreedingTakesARepeatedStatementToTheLargestPage(t *testing.T) {
	found := 0
	for seed := range int64(5) {
		sent := searchSlowly(t, tracker(t), Config{Seed: seed}, 80*time.Second, serveTracker)
		for _, cause := range []func(sending) bool{
			func(s sending) bool { return s.has("c=column23") }, func(s sending) bool { return s.values["group"] == "group13" },
		} {
			if slices.ContainsFunc(sent, func(s sending) bool { return cause(s) && s.time >= 1200*time.Millisecond }) {
				found++
			}
		}
	}
	if found < 10 {
		t.Errorf("%d of ten causes were sent with the largest page", found)
	}
}

func TestSizesGrowFromSmallAndStopBeforeTheyHurt(t *testing.T) {
	w := compileQueries(t, fields(1, workload.Range{Min: 1, Max: 100_000}, false))
	sent := searchSlowly(t, w, Config{Seed: 1}, time.Minute, func(s sending) traces.Measurement {
		var n float64
		_, _ = fmt.Sscan(s.values["k0"], &n)
		return took(200 + int64(n*n/10))
	})
	slowest := slices.MaxFunc(sent, func(a, b sending) int { return int(a.time - b.time) })
	if sent[0].values["k0"] != "1" || slowest.time < 2*time.Second || slowest.time > 5500*time.Millisecond {
		t.Errorf("began with %v, and the slowest request was %v", sent[0], slowest)
	}
}

func TestAValueThatTimesOutIsSentOnceMoreAndHidesNoOther(t *testing.T) {
	w := compileQueries(t, workload.Object{{Key: "c", Value: workload.Some{Of: words("", 12)}, Optional: true}})
	sent := searchSlowly(t, w, Config{Seed: 1}, 26*time.Second, func(s sending) traces.Measurement {
		if s.has("c=4") {
			return traces.Measurement{Outcome: traces.TimedOut, Time: 10 * time.Second}
		}
		return took(300)
	})
	for i := range 12 {
		key := fmt.Sprint("c=", i)
		if isShown := slices.ContainsFunc(sent, func(s sending) bool { return s.has(key) && s.time < time.Second }); isShown == (i == 4) {
			t.Errorf("%s was in a request that ended: %t", key, isShown)
		}
	}
}

func TestAnEndpointThatOnlyFailsGetsAFewTries(t *testing.T) {
	wide := fields(3, workload.Range{Max: 999}, false)
	sent := searchSlowly(t, compileQueries(t, wide, wide), Config{Seed: 1}, 5*time.Second, func(s sending) traces.Measurement {
		return traces.Measurement{Outcome: []traces.Outcome{traces.Useful, traces.Failed}[s.endpoint], Time: 5 * time.Millisecond}
	})
	all := len(sent)
	if failed := len(slices.DeleteFunc(sent, func(s sending) bool { return s.endpoint == 0 })); failed < 3 || failed > 30 {
		t.Errorf("%d of %d requests went to it", failed, all)
	}
}
