package influence

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/explain/subject"
	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

var seeds = flag.Int("seeds", 1, "how many seeds of noise each simulated app is tried with")

// input has what a simulated app is given: values by key, and the number of earlier requests as "earlier".
type input map[string]string

func (in input) number(key string) float64 {
	x, _ := strconv.ParseFloat(in[key], 64)
	return x
}

func when(condition bool, ms float64) float64 {
	if condition {
		return ms
	}
	return 0
}

// simulated is an app whose methods cost what a function says, with noise and stalls on top. It takes no time.
type simulated struct {
	text string
	// slow and twin are queries, such as "n=5&sort=date".
	slow, twin string
	costs      func(input) map[string]float64
	blackBox   bool
	// statementsOnly has each method spend its time in a statement, and gives no call tree.
	statementsOnly bool
	// slowMS and twinMS are what the run measured, where that matters.
	slowMS, twinMS float64
	growth         *result.Growth

	c        *campaign.Campaign
	rng      *rand.Rand
	setting  []int
	inputs   map[string]bool
	timeouts int
}

func (a *simulated) Reset(context.Context) error { return nil }

func (a *simulated) Left() (int, time.Duration) { return math.MaxInt, time.Hour }

func (a *simulated) Configure(_ context.Context, setting []int) error {
	a.setting = setting
	return nil
}

func (a *simulated) Repeat(_ context.Context, seq workload.Sequence) (measure.Record, error) {
	last := seq[len(seq)-1]
	e, in := a.c.Workload[last.Endpoint], input{"earlier": strconv.Itoa(len(seq) - 1)}
	for i, p := range e.Parameters {
		if e.Active(last.Values, i) && !p.Optional() {
			in[p.Key] = p.Format(last.Values[i])
		}
	}
	for i, option := range a.c.Start.Options {
		in[option.Name] = option.Values[a.setting[i]]
	}
	a.inputs[fmt.Sprint(in)] = true
	trace := &traces.Trace{Nodes: []traces.Node{{Method: &traces.Method{Library: true}, Parent: -1, Time: 300 * time.Microsecond}}}
	costs := a.costs(in)
	for _, name := range slices.Sorted(maps.Keys(costs)) {
		if costs[name] == 0 {
			continue
		}
		ms := min(1e6, costs[name]*(1+0.04*a.rng.ExpFloat64())+when(a.rng.IntN(15) == 0, 20*a.rng.Float64()))
		node := traces.Node{Method: &traces.Method{Name: name}, Calls: 1, Time: time.Duration(ms * 1e6)}
		// Each method spends its time in one shared helper, which no model should be about.
		helper := traces.Node{Method: &traces.Method{Name: "spin", Helper: true}, Parent: int32(len(trace.Nodes)), Calls: 1, Time: node.Time}
		trace.Nodes = append(trace.Nodes, node, helper)
		trace.Nodes[0].Time += node.Time
	}
	m := traces.Measurement{Outcome: traces.Useful, Status: 200, Time: trace.Nodes[0].Time, Evidence: traces.Evidence{Trace: trace}}
	if m.Time > a.c.Timeout {
		m.Outcome, a.timeouts = traces.TimedOut, a.timeouts+1
	}
	for _, node := range trace.Nodes[1:] {
		if a.statementsOnly && !node.Method.Helper {
			m.SQL = append(m.SQL, traces.Statement{Text: "SELECT ?", Calls: 1, Time: node.Time, Callers: []traces.Frame{{Method: node.Method}}})
		}
	}
	if a.blackBox || a.statementsOnly {
		m.Trace = nil
	}
	return measure.Record{Steps: []traces.Measurement{m}}, nil
}

// sequence takes the earlier requests from the workload's first endpoint, and the last one from its last.
func (a *simulated) sequence(query string) (seq workload.Sequence) {
	in, w := input{}, a.c.Workload
	for pair := range strings.SplitSeq(query, "&") {
		key, value, _ := strings.Cut(pair, "=")
		in[key] = value
	}
	for range int(in.number("earlier")) {
		seq = append(seq, workload.Request{Values: w[0].Least()})
	}
	e := w[len(w)-1]
	values := e.Least()
	for i, p := range e.Parameters {
		for value := p.Min; value <= p.Max && in[p.Key] != ""; value++ {
			if p.Format(value) == in[p.Key] || p.Format(value) == "<given>" {
				values[i] = value
			}
		}
	}
	return append(seq, workload.Request{Endpoint: len(w) - 1, Values: values})
}

// explain calls check for each seed, on an explanation whose error is below 10% and whose hotspots add up.
func (a simulated) explain(t *testing.T, check func(*testing.T, *simulated, *result.Explanation)) {
	t.Helper()
	c, err := campaign.Parse("c.yaml", []byte("target: http://127.0.0.1:1\n"+a.text), campaign.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			a.c, a.rng, a.setting, a.inputs, a.timeouts = c, rand.New(rand.NewPCG(uint64(seed), 0)), make([]int, len(c.Start.Options)), map[string]bool{}, 0
			f := result.Finding{Difference: "with " + a.twin, Recipe: result.Recipe{Slow: a.sequence(a.slow), Fast: a.sequence(a.twin), Useful: true}}
			f.Slow.MedianMS, f.Fast.MedianMS, f.Growth = a.slowMS, a.twinMS, a.growth
			sub := &subject.Subject{Finding: f, Campaign: c, Until: time.Now().Add(time.Minute), Warn: func(warning string) { t.Error(warning) }}
			if !a.blackBox {
				sub.Source = &result.Source{Counts: true}
			}
			e := &result.Explanation{}
			if err := explain(t.Context(), sub, &a, e); err != nil {
				t.Fatal(err)
			}
			in := e.Influence
			t.Logf("%s\nT = %s; %d experiments; %q", in.Sentence, in.Formula, in.Experiments, in.Limits)
			if in.Error == nil || in.Error.Percent >= 10 {
				t.Errorf("the error is %+v", in.Error)
			}
			if !a.blackBox {
				checkSum(t, e)
			}
			check(t, &a, e)
		})
	}
}

func checkSum(t *testing.T, e *result.Explanation) {
	t.Helper()
	left := map[string]float64{}
	for _, term := range e.Influence.Terms {
		left[fmt.Sprint(term.Factors)] += term.Coefficient
	}
	for _, h := range e.Hotspots {
		for _, term := range h.Terms {
			left[fmt.Sprint(term.Factors)] -= term.Coefficient
		}
	}
	for factors, rest := range left {
		if math.Abs(rest) > 1e-9 {
			t.Errorf("the hotspots' terms in %s differ from the whole by %v", factors, rest)
		}
	}
}

// shape is a model without its coefficients.
func shape(m result.Model) string {
	var terms []string
	for _, term := range m.Terms[1:] {
		terms = append(terms, strings.Join(term.Factors, "·"))
	}
	slices.Sort(terms)
	return strings.Join(terms, " + ")
}

func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestLaws(t *testing.T) {
	const text = "requests: [{get: /, required: [n, idle], query: {n: 1..500, idle: 1..900, mode: [a, b, c]}}]"
	for want, cost := range map[string]func(n float64, mode string) float64{
		"n":                     func(n float64, _ string) float64 { return 0.2 * n },
		"n^3":                   func(n float64, _ string) float64 { return n * n * n / 2e6 },
		"[n≥367]":               func(n float64, _ string) float64 { return when(n > 366, 90) },
		"2^min(n, 19)":          func(n float64, _ string) float64 { return math.Pow(2, min(n, 19)) / 8000 },
		"2^n":                   func(n float64, _ string) float64 { return when(n < 400, math.Pow(2, n)/1e4) + when(n >= 400, 1e6) },
		"n^2·[mode=b]":          func(n float64, mode string) float64 { return when(mode == "b", n*n/2000) },
		"[n≥100]·[mode=b|c]":    func(n float64, mode string) float64 { return when(n >= 100 && mode > "a", 40) },
		"[mode=c] + n·[mode=b]": func(n float64, mode string) float64 { return when(mode == "b", n/4) + when(mode == "c", 30) },
	} {
		t.Run(want, func(t *testing.T) {
			a := simulated{text: text, slow: "n=400&mode=b", twin: "n=3&mode=b", costs: func(in input) map[string]float64 {
				return map[string]float64{"work": cost(in.number("n"), in["mode"]), "parse": 0.5}
			}}
			if want == "2^n" {
				a.slow = "n=20&mode=b"
			}
			a.explain(t, func(t *testing.T, a *simulated, e *result.Explanation) {
				equal(t, "model", shape(e.Influence.Model), want)
				equal(t, "time-outs", a.timeouts, 0)
				if !strings.Contains(e.Influence.Sentence, "no cost was seen for idle") {
					t.Error("the sentence does not clear idle")
				}
			})
		})
	}
}

func TestAnInteractionAndASumThatIsNone(t *testing.T) {
	for _, blackBox := range []bool{false, true} {
		simulated{
			text: "requests: [{get: /, query: {limit: 1..200, expand: [author, tags], sort: [name, date], lang: [de, en]}}]",
			slow: "limit=150&expand=tags&sort=date", twin: "limit=150&sort=date", blackBox: blackBox,
			costs: func(in input) map[string]float64 {
				return map[string]float64{"list": 2 + 0.4*in.number("limit") + when(in["lang"] == "de", 25), "join": when(in["expand"] == "tags" && in["sort"] == "date", 38)}
			},
		}.explain(t, func(t *testing.T, _ *simulated, e *result.Explanation) {
			equal(t, "model", shape(e.Influence.Model), "[expand=tags]·[sort=date] + [lang=de] + limit")
			equal(t, "interactions", e.Influence.Interactions, [][]string{{"expand", "sort"}})
			if blackBox {
				equal(t, "what is missing", fmt.Sprint(e.Influence.Measure, len(e.Hotspots), e.Missing[0].Analysis), "latency0hotspots")
				return
			}
			equal(t, "hotspots", len(e.Hotspots), 3)
			equal(t, "the first", e.Hotspots[0].Method.Name+" "+shape(e.Hotspots[0].Model), "list [lang=de] + limit")
		})
	}
}

func TestEightIndependentOptionsNeedFewCombinations(t *testing.T) {
	const names = "abcdefgh"
	var list, slots string
	for _, name := range names {
		list, slots = list+fmt.Sprintf("%c: [off, on], ", name), slots+fmt.Sprintf(" {%c}", name)
	}
	for _, text := range []string{
		"requests: [{get: /, required: [a, b, c, d, e, f, g, h], query: {" + list + "}}]",
		"requests: [{get: /}]\nstart: app" + slots + "\noptions: {" + list + "}",
	} {
		simulated{text: text, slow: "h=on", costs: func(in input) map[string]float64 {
			costs := map[string]float64{}
			for i, name := range names {
				costs[string(name)] = 0.2 + when(in[string(name)] == "on", float64(5+3*i))
			}
			return costs
		}}.explain(t, func(t *testing.T, a *simulated, e *result.Explanation) {
			equal(t, "model", shape(e.Influence.Model), "[a=on] + [b=on] + [c=on] + [d=on] + [e=on] + [f=on] + [g=on] + [h=on]")
			equal(t, "experiments", e.Influence.Experiments, len(a.inputs))
			equal(t, "the setting that is left", a.setting, make([]int, len(a.setting)))
			if len(a.inputs) > 32 || slices.ContainsFunc(e.Influence.Error.Points, func(p result.FreshPoint) bool { return p.Seen }) {
				t.Errorf("%d combinations, and the fresh points %v", len(a.inputs), e.Influence.Error.Points)
			}
		})
	}
}

func TestRepeatsOfAnEarlierWrite(t *testing.T) {
	simulated{text: "requests: [{post: /items}, {get: /total}]", slow: "earlier=40", twin: "earlier=2", costs: func(in input) map[string]float64 {
		return map[string]float64{"total": math.Pow(in.number("earlier"), 2) / 20}
	}}.explain(t, func(t *testing.T, _ *simulated, e *result.Explanation) {
		equal(t, "model", shape(e.Influence.Model), "count(POST /items)^2")
	})
}

func TestAValueThatTimesOutIsSentOnceAndNamed(t *testing.T) {
	simulated{
		text: "requests: [{get: /, required: [n], query: {n: 1..1000, mode: [a, b, endless], filter: '{x}{y}'}}]\nvalues: {x: [1, 2], y: [3, 4]}",
		slow: "n=100&mode=b", twin: "n=100&mode=a",
		costs: func(in input) map[string]float64 {
			return map[string]float64{"work": when(in["mode"] == "b", 6*in.number("n")) + when(in["mode"] == "endless" || in["filter"] != "", 1e5)}
		},
	}.explain(t, func(t *testing.T, a *simulated, e *result.Explanation) {
		equal(t, "model", shape(e.Influence.Model), "n·[mode=b]")
		equal(t, "time-outs", a.timeouts, 1)
		for _, want := range []string{"mode=endless took too long", "n was not tried beyond", "No other value was tried for filter"} {
			if !strings.Contains(strings.Join(e.Influence.Limits, " "), want) {
				t.Errorf("no limit says %q", want)
			}
		}
	})
}

func TestASlowRequestThatTimesOutGetsNoPrice(t *testing.T) {
	simulated{text: "requests: [{get: /, query: {n: 1..50, mode: [a, b]}}]", slow: "mode=b", twin: "mode=a", costs: func(in input) map[string]float64 {
		return map[string]float64{"work": when(in["mode"] == "b", 1e5)}
	}}.explain(t, func(t *testing.T, a *simulated, e *result.Explanation) {
		equal(t, "model", shape(e.Influence.Model), "")
		equal(t, "time-outs", a.timeouts, 1)
		equal(t, "sentence", e.Influence.Sentence, "The slow request takes too long to be modelled; it is fast with mode=a.")
	})
}

func TestAnExpensiveFindingIsModelledFromACheaperPoint(t *testing.T) {
	simulated{
		text: "requests: [{get: /, query: {page: 1..200, size: 1..1000, sort: [id, author], expand: [tags, comments]}}]",
		slow: "sort=author&expand=comments", twin: "sort=author&expand=tags", slowMS: 5000, twinMS: 2000,
		costs: func(in input) map[string]float64 {
			size := in.number("size") + when(in["size"] == "", 30)
			return map[string]float64{"query": 3 + when(in["sort"] == "author", 2000), "expand": when(in["expand"] == "comments", 100*size)}
		},
	}.explain(t, func(t *testing.T, a *simulated, e *result.Explanation) {
		equal(t, "interactions", e.Influence.Interactions, [][]string{{"expand", "size"}})
		equal(t, "time-outs", a.timeouts, 0)
	})
}

func TestStatementsWithoutACallTreeGiveHotspots(t *testing.T) {
	simulated{
		text: "requests: [{get: /a, query: {n: 1..100, sort: [name, date]}, required: [n, sort]}]", slow: "n=100&sort=date", twin: "n=1&sort=date", statementsOnly: true,
		costs: func(in input) map[string]float64 { return map[string]float64{"list": 2 * in.number("n"), "session": 5} },
	}.explain(t, func(t *testing.T, _ *simulated, e *result.Explanation) {
		if h := e.Hotspots[0]; h.Method == nil || h.Method.Name != "list" || !slices.Equal(h.Parameters, []string{"n"}) || e.Influence.Measure != result.Latency {
			t.Errorf("got %+v", e.Hotspots)
		}
	})
}

func TestAModelKeepsToTheFindingsLaw(t *testing.T) {
	simulated{
		text: "requests: [{get: /, required: [n], query: {n: 1..20}}]", slow: "n=20", twin: "n=1",
		growth: &result.Growth{Parameter: "n", Law: "cubic", Exponent: 3.2},
		costs: func(in input) map[string]float64 {
			n := in.number("n")
			return map[string]float64{"triples": n * (n - 1) * (n - 2) / 120}
		},
	}.explain(t, func(t *testing.T, _ *simulated, e *result.Explanation) {
		in := e.Influence
		if degree := in.Terms[1].Powers["n"]; degree == 0 || degree > 3.2 || !strings.Contains(in.Sentence, "n (cubic)") {
			t.Errorf("T = %s: %s", in.Formula, in.Sentence)
		}
		if in.SlowMS < 50 || in.SlowMS > 65 || in.TwinMS > 1 {
			t.Errorf("it gives %v ms and %v ms for the finding's sides", in.SlowMS, in.TwinMS)
		}
	})
}

func TestAPickIsWrittenAsItWasSent(t *testing.T) {
	side := func(url string) result.Side { return result.Side{Requests: []result.Request{{URL: url}}} }
	format := pickFormat(result.Finding{Slow: side("/issues/29998"), Fast: side("/issues/12")}, "issue", 734)
	equal(t, "the two values", []string{format(734), format(3)}, []string{"29998", "12"})
}

func TestValuesThatWereNotTriedAreNotBlamed(t *testing.T) {
	s := &study{finding: result.Finding{Recipe: result.Recipe{Key: "sort", Choice: "popular"}}}
	s.space = &space{vars: []variable{{key: "sort", name: "sort", levels: []int64{0, 1}, isPresence: true, parent: -1, format: whole}}}
	isSent := factor{mask: 0b10}
	equal(t, "with all values tried", s.words(isSent), "sort given")
	s.untried = []string{"sort=price"}
	equal(t, "without", s.words(isSent), "sort=popular")
}
