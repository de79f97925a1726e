package explain

import (
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/result"
)

func TestSummaryGivesTheReasonThatHoldsTheTime(t *testing.T) {
	loop, waste := result.Loop{Text: "A loop."}, result.Loop{Text: "A waste.", Wastes: []result.Waste{{}}}
	waits := func(ms float64) *result.Waits {
		return &result.Waits{Summary: "A wait.", MS: 100, TwinMS: 10, Sites: []result.WaitSite{{MS: ms, TwinMS: 5}}}
	}
	inSQL := result.Finding{Recipe: result.Recipe{InSQL: true}, SQL: []result.Statement{{Statement: "SELECT ?", Calls: 30, MS: 80}}}
	for want, e := range map[string]result.Explanation{
		"A waste.": {Loops: []result.Loop{loop, waste}, Waits: waits(90)},
		"A wait.":  {Loops: []result.Loop{loop}, Waits: waits(90)},
		"A loop.":  {Loops: []result.Loop{loop}, Waits: waits(20)},
		"The request spends 80 ms on this statement, in 30 calls: SELECT ?. A loop.": {Finding: inSQL, Loops: []result.Loop{loop}, Waits: waits(90)},
		"No analysis that was made shows why.":                                       {Waits: waits(20)},
	} {
		if got := summary(&e); len(got) != 3 || got[2] != want || !strings.Contains(got[1], "not known") {
			t.Errorf("got %q, want it to end with %q", got, want)
		}
	}
}

func TestStatementsSayWhereAndWhy(t *testing.T) {
	f := result.Finding{Slow: result.Side{MedianMS: 100}, SQL: []result.Statement{{Statement: "SELECT ?", Calls: 30, MS: 80, Site: &result.Site{File: "app/list.rb", Line: 9}}}}
	const want = "The request takes 100 ms, and no faster form of it is known. The time goes to the statement at list.rb:9. " +
		"The request spends 80 ms on this statement, in 30 calls: SELECT ?."
	if got := strings.Join(summary(&result.Explanation{Finding: f, Chain: &result.Chain{Sentence: "It bounds a loop."}}), " "); got != want {
		t.Errorf("got %q", got)
	}
}

func TestStatementsAreNotGivenTimeThatTheyDoNotHold(t *testing.T) {
	sql := []result.Statement{{Calls: 81, MS: 240, Site: &result.Site{File: "wiki.rb", Line: 58}}, {Calls: 150, MS: 660}}
	f := result.Finding{Kind: result.RepeatedCalls, Slow: result.Side{MedianMS: 4000}, SQL: sql}
	const want = "Of the time, 900 ms is spent waiting for statements, and the rest in the app; the finding names the statement at wiki.rb:58."
	if got := summary(&result.Explanation{Finding: f})[1]; got != want {
		t.Errorf("got %q", got)
	}
}

func TestTheReasonIsAtTheFindingsOwnLine(t *testing.T) {
	at := func(line int) result.Spot { return result.Spot{File: "shop/reports.go", Line: line} }
	loops := []result.Loop{{Spot: at(52), Text: "Another loop."}, {Spot: at(47), Text: "Its loop."}}
	for role, want := range map[string]string{result.CodeLoop: "Its loop.", result.CodeCall: "The call at reports.go:47 holds more of it than any other line."} {
		if got := why(&result.Explanation{Finding: result.Finding{Code: &result.Code{Role: role, Spot: at(47)}}, Loops: loops}); got != want {
			t.Errorf("got %q", got)
		}
	}
}
