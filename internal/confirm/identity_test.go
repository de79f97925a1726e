package confirm

import (
	"slices"
	"testing"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/workload"
)

func TestFindingAccountsForOtherShapesUnlessItNeedsItsOwn(t *testing.T) {
	c, err := campaign.Parse("toy.yaml", []byte("target: http://127.0.0.1:1\nrequests: [{get: /a, query: {q: {$string: 0..100}}, required: [q]}]"), campaign.Options{})
	if err != nil {
		t.Fatal(err)
	}
	p, parameters := Prover{Config: Config{Workload: c.Workload}}, c.Workload[0].Parameters
	length := slices.IndexFunc(parameters, func(p workload.Parameter) bool { return p.Kind == workload.Length })
	long := workload.Request{Values: make([]int64, len(parameters))}.With(length, 90)
	for shape, want := range []bool{true, false} {
		f := result.Finding{Parameters: []string{"q"}, Recipe: result.Recipe{Slow: workload.Sequence{long.With(length+1, int64(shape))}}}
		if got := p.hasValuesOf(f, long.With(length+1, 2).Values); got != want {
			t.Errorf("a finding of shape %d accounts for another: %v", shape, got)
		}
	}
}
