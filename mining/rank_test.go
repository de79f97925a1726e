package mining

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/bench/ratio"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

var usual = Threshold{Gap: 8 * time.Millisecond, Ratio: 2}

// app makes flat traces: a handler, and the methods that it calls.
type app map[string]*traces.Method

type spent struct {
	method string
	ms     float64
}

func (a app) measure(endpoint int, callees ...spent) traces.Measurement {
	trace := &traces.Trace{}
	for i, callee := range append([]spent{{"request", 0}, {fmt.Sprint("handler", endpoint), 0.1}}, callees...) {
		if a[callee.method] == nil {
			a[callee.method] = &traces.Method{Name: callee.method, Library: i == 0}
		}
		trace.Nodes = append(trace.Nodes, traces.Node{Method: a[callee.method], Parent: int32(min(i-1, 1)), Calls: 1, Time: duration(callee.ms)})
		for up := min(i-1, 1); up >= 0; up-- {
			trace.Nodes[up].Time += duration(callee.ms)
		}
	}
	return traces.Measurement{Outcome: traces.Useful, Time: trace.Nodes[0].Time, Evidence: traces.Evidence{Trace: trace}}
}

func add(table *Table, endpoint int, m traces.Measurement) {
	table.Add(workload.Sequence{{Endpoint: endpoint}}, []traces.Measurement{m})
}

func names(ranking []Ranked) (list []string) {
	for _, r := range ranking {
		list = append(list, r.Method.Name)
	}
	return list
}

func TestRankingIsByWhatInputsAdd(t *testing.T) {
	table, a := NewTable(2, usual), app{}
	for i := range 400 {
		callees := []spent{{"constant", 200}}
		if i%10 == 0 { // one cause, spread over two methods
			callees = append(callees, spent{"parse", 30}, spent{"sort", 20})
		}
		if i%97 == 5 {
			callees = append(callees, spent{"rare", 40})
		}
		add(table, 0, a.measure(0, callees...))
		add(table, 1, a.measure(1, spent{"small", float64(i%2) * 5}))
	}
	analysis := table.Analyse()
	r := analysis.Ranking
	if got := names(r); !slices.Equal(got, []string{"parse", "rare", "sort", "small"}) {
		t.Fatal(got)
	}
	if math.Abs(r[0].Score-50) > 3 || r[0].Group == 0 || r[2].Group != r[0].Group || r[1].Group != 0 {
		t.Errorf("the two methods of one cause should be one group that scores 50: %+v", r)
	}
	if analysis.Slow != 40+5+200 || analysis.Fast != 800-analysis.Slow {
		t.Errorf("clusters of %d and %d", analysis.Slow, analysis.Fast)
	}
	var suspects []string
	for _, s := range analysis.Suspects {
		suspects = append(suspects, fmt.Sprint(s.Method.Name, " ", s.Constant))
	}
	if !slices.Equal(suspects, []string{"parse false", "rare false", "sort false", "constant true"}) {
		t.Error(suspects)
	}
	if got := names(table.RankByDistance()); !slices.Contains(got[:3], "parse") {
		t.Errorf("the paper's ranking is %v", got)
	}
}

func TestMethodsThatAreSlowOnOtherRequestsAreNoGroup(t *testing.T) {
	table, a := NewTable(1, usual), app{}
	for i := range 400 {
		var callees []spent
		switch {
		case i%100 == 0: // both, by far the most
			callees = []spent{{"parse", 900}, {"sort", 800}}
		case i%10 == 1:
			callees = []spent{{"parse", 10}}
		case i%10 == 2:
			callees = []spent{{"sort", 10}}
		}
		add(table, 0, a.measure(0, callees...))
	}
	if r := table.Analyse().Ranking; len(r) != 2 || r[0].Group != 0 || r[1].Group != 0 {
		t.Errorf("got %+v", r)
	}
}

func TestCalleesOfACauseAreNotRankedBesideIt(t *testing.T) {
	table, a := NewTable(1, usual), app{}
	for i := range 100 {
		size := float64(i % 4 * i)
		m := a.measure(0, spent{"encode", 11 * size}, spent{"escape", size})
		m.Trace.Nodes[3].Parent = 2
		m.Trace.Nodes[2].Time += m.Trace.Nodes[3].Time
		add(table, 0, m)
	}
	if analysis := table.Analyse(); !slices.Equal(names(analysis.Ranking), []string{"encode"}) || len(analysis.Suspects) != 1 {
		t.Error(names(analysis.Ranking))
	}
}

func TestWhatDoesNotRepeatLeavesTheRanking(t *testing.T) {
	table, a := NewTable(1, usual), app{}
	for i := range 100 {
		add(table, 0, a.measure(0, spent{"lucky", float64(i % 10 / 9 * 30)}))
	}
	before := table.Analyse()
	table.Repeat(before.Suspects[0].Cases[0].Row, a.measure(0, spent{"lucky", 0}))
	if after := table.Analyse(); len(before.Ranking) != 1 || len(after.Ranking) != 0 {
		t.Errorf("before %v, after %v", names(before.Ranking), names(after.Ranking))
	}
}

// BenchmarkRanking adds and ranks 20,000 traces of 5,000 methods, against a tenth of the traces.
// Each trace has 100 methods, 300 of all are slow on one request in twenty, and the machine stalls now and then.
func BenchmarkRanking(b *testing.B) {
	const endpoints, each = 50, 100
	rng, a := rand.New(rand.NewPCG(1, 1)), app{}
	measurements := make([]traces.Measurement, 20_000)
	for i := range measurements {
		callees := make([]spent, each)
		for j := range callees {
			callees[j] = spent{fmt.Sprint(i%endpoints, ".", j), rng.Float64() / 3}
			if (j < 6 && rng.IntN(20) == 0) || rng.IntN(5000) == 0 {
				callees[j].ms = 5 + 50*rng.Float64()
			}
		}
		measurements[i] = a.measure(i%endpoints, callees...)
	}
	rank := func(n int) func() time.Duration {
		return func() time.Duration {
			start, table := time.Now(), NewTable(endpoints, usual)
			for i, m := range measurements[:n] {
				add(table, i%endpoints, m)
			}
			if len(table.Analyse().Ranking) == 0 {
				b.Fatal("nothing was ranked")
			}
			return time.Since(start)
		}
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	took := rank(len(measurements))()
	runtime.ReadMemStats(&after)
	b.Logf("20,000 traces: %v, %d MB allocated in all", took.Round(time.Millisecond), (after.TotalAlloc-before.TotalAlloc)>>20)
	ratio.Report(b, "tenfold", rank(len(measurements)/10), rank(len(measurements)))
}
