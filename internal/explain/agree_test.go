package explain

import (
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

func measured(slow, twin float64) result.Finding {
	return result.Finding{
		Kind: result.HiddenWork, Method: &traces.Method{Name: "main.list", Line: 7}, Difference: "without filter",
		Slow: result.Side{MedianMS: slow, N: 5}, Fast: result.Side{MedianMS: twin, N: 5},
	}
}

func model(slow, twin, percent float64) *result.Influence {
	return &result.Influence{Sentence: "A model.", SlowMS: slow, TwinMS: twin, Error: &result.ModelError{Percent: percent}}
}

func TestAModelThatDisagreesIsWithheld(t *testing.T) {
	const items = "repeats of POST /items"
	cubic, timeout := measured(50, 1), measured(3000, 5)
	cubic.Growth, timeout.Slow.TimedOut = &result.Growth{Parameter: items, Law: "cubic", Exponent: 3.2}, true
	power := func(degree float64) *result.Influence {
		in := model(50, 1, 3)
		in.Terms = []result.Term{{Powers: map[string]float64{items: degree}}}
		return in
	}
	counted := []result.Loop{{Growth: &result.Iterations{Parameter: items, Law: "cubic", Exponent: 3.2}}}
	for name, c := range map[string]struct {
		e    result.Explanation
		want string
	}{
		"a fair one":             {result.Explanation{Finding: measured(218, 4), Influence: model(120, 3, 24)}, ""},
		"5 ms of 218":            {result.Explanation{Finding: measured(218, 4), Influence: model(8.01, 3, 4)}, "5.0 ms above its twin, and the finding has measured 214 ms"},
		"far too much":           {result.Explanation{Finding: measured(20, 4), Influence: model(900, 3, 4)}, "above its twin"},
		"more than the time-out": {result.Explanation{Finding: timeout, Influence: model(90_000, 3, 4)}, ""},
		"a rough one":            {result.Explanation{Finding: measured(640, 10), Influence: model(600, 9, 39)}, "off by 39%"},
		"the same law":           {result.Explanation{Finding: cubic, Influence: power(3)}, ""},
		"a fifth power of cubic": {result.Explanation{Finding: cubic, Influence: power(5)}, "than the cubic law"},
		"against a loop's law":   {result.Explanation{Finding: measured(50, 1), Influence: power(5), Loops: counted}, "than the cubic law"},
	} {
		e := &c.e
		e.Hotspots = []result.Hotspot{{}}
		reconcile(e)
		reconcile(e)
		isWithheld := e.Influence == nil && e.Hotspots == nil && len(e.Missing) == 1 && strings.Contains(e.Missing[0].Reason, c.want)
		if isShown := summary(e)[0] == "A model."; isWithheld == (c.want == "") || isShown != (c.want == "") {
			t.Errorf("%s: the model is %+v, and missing is %v", name, e.Influence, e.Missing)
		}
	}
}

func TestRepeatedStatementsAreNotExplainedByTheDriver(t *testing.T) {
	f := measured(60, 1)
	f.Kind, f.SQL = result.RepeatedCalls, []result.Statement{{Statement: "SELECT ?", Calls: 142, MS: 20}}
	e := &result.Explanation{
		Finding: f, Predicates: []result.Predicate{{Method: "main.(*driver).scan"}},
		Loops: []result.Loop{{Method: "main.(*driver).scan", Text: "The driver's.", Wastes: []result.Waste{{}}}, {Method: "main.list.func1", Text: "The app's."}},
	}
	reconcile(e)
	if got, want := why(e), "The request spends 20 ms on this statement, in 142 calls: SELECT ?. The app's."; got != want || len(e.Loops) != 1 || len(e.Predicates) != 0 {
		t.Errorf("got %q, with %+v and %+v", got, e.Loops, e.Predicates)
	}
}

func TestALoopHasNoSteeperLawThanItsFinding(t *testing.T) {
	f := measured(50, 1)
	f.Growth = &result.Growth{Parameter: "n", Law: "quadratic", Exponent: 2}
	outer, noisy := &result.Iterations{Parameter: "n", Law: "linear", Exponent: 1}, &result.Iterations{Parameter: "n", Law: "polynomial", Exponent: 4}
	reconcile(&result.Explanation{Finding: f, Loops: []result.Loop{{Growth: outer}, {Growth: noisy}}})
	if outer.Law != "linear" || noisy.Law != "" {
		t.Errorf("got %+v and %+v", outer, noisy)
	}
}

func TestWaitsMustBeThoseOfTheFinding(t *testing.T) {
	for _, c := range []struct {
		kind    string
		blocked float64
		isKept  bool
	}{{result.Wait, 90, true}, {result.Wait, 2, false}, {result.Superlinear, 90, false}, {result.Superlinear, 2, true}} {
		e := &result.Explanation{Finding: measured(100, 1), Waits: &result.Waits{MS: 100, TwinMS: 1, Sites: []result.WaitSite{{MS: c.blocked}}}}
		e.Finding.Kind, e.Finding.Slow.Work = c.kind, 1000
		reconcile(e)
		if (e.Waits != nil) != c.isKept {
			t.Errorf("%+v: got %+v", c, e.Missing)
		}
	}
}

func TestOneAnalysisKeepsTheOthers(t *testing.T) {
	earlier := &result.Explanation{
		Finding: measured(100, 1), Influence: model(100, 1, 3), Loops: []result.Loop{{Text: "A loop."}}, Allocations: &result.Allocations{Summary: "old"},
		Missing: []result.Missing{{Analysis: "source lines"}, {Analysis: "allocations"}},
	}
	fresh := &result.Explanation{Finding: measured(130, 1), Allocations: &result.Allocations{Summary: "new"}}
	got := Merge(earlier, fresh, []string{"allocations"})
	if got.Allocations.Summary != "new" || got.Summary[0] != "A model." || got.Summary[2] != "A loop." || len(got.Missing) != 1 || got.Missing[0].Analysis != "source lines" {
		t.Errorf("got %+v", got)
	}
	for name, change := range map[string]func(*result.Finding){
		"costs far more": func(f *result.Finding) { f.Slow.MedianMS = 210 },
		"has moved":      func(f *result.Finding) { f.Method.Line = 9 },
		"has other keys": func(f *result.Finding) { f.Parameters = []string{"sort"} },
	} {
		changed := &result.Explanation{Finding: measured(100, 1)}
		change(&changed.Finding)
		if Merge(earlier, changed, []string{"allocations"}).Loops != nil {
			t.Errorf("a finding that %s keeps its old loops", name)
		}
	}
}

func TestAChainMustLeadToTheFindingsMethod(t *testing.T) {
	f := measured(2800, 90)
	f.Slow.MethodMS, f.Recipe.Fast = 250, workload.Sequence{{}}
	e := &result.Explanation{Finding: f, Chain: &result.Chain{Sentence: "Elsewhere.", Paths: []result.CallPath{{Methods: []*traces.Method{{Name: "main.expand"}}}}}}
	reconcile(e)
	if got := summary(e)[1]; got != "Of the extra time, 250 ms goes to main.list." || e.Chain != nil {
		t.Errorf("got %q", got)
	}
}
