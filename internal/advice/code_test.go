package advice

import (
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
)

func TestOnlyALongScanWithFewHitsIsToldToUseAMap(t *testing.T) {
	for loop, want := range map[result.LoopCounts]bool{
		{IsLookup: true, Starts: 10, Iterations: 640, Hits: 32}: true,
		{IsLookup: true, Starts: 10, Iterations: 640, Hits: 33}: false,
		{IsLookup: true, Starts: 10, Iterations: 630}:           false,
		{Starts: 10, Iterations: 64_000}:                        false,
	} {
		if got := For(result.Finding{Code: &result.Code{Loop: &loop}}, nil); strings.Contains(got, "in a map") != want {
			t.Errorf("%+v got %q", loop, got)
		}
	}
}

func TestOnlyAStepThatAReadAloneTakesIsToldToKeepItsResult(t *testing.T) {
	for want, change := range map[bool][]func(*result.Finding){
		true: {func(*result.Finding) {}},
		false: {
			func(f *result.Finding) { f.Slow.Requests[0].Method = "POST" },
			func(f *result.Finding) { f.Tree[0].FastCalls = 1 },
			func(f *result.Finding) { f.Tree[0].SlowCalls = 0 },
			func(f *result.Finding) { f.Recipe.Choice = "" },
			func(f *result.Finding) { f.SQL = []result.Statement{{Statement: "COMMIT"}} },
		},
	} {
		for i := range change {
			method := &traces.Method{Name: "plan"}
			f := result.Finding{
				Kind: result.HiddenWork, Method: method, Slow: result.Side{Requests: []result.Request{{Method: "GET"}}},
				Tree: []result.Frame{{Method: method, SlowCalls: 1}}, Recipe: result.Recipe{Key: "service", Choice: "freight"},
			}
			change[i](&f)
			if got := For(f, nil); strings.Contains(got, keepResult) != want {
				t.Errorf("change %d got %q", i, got)
			}
		}
	}
}
