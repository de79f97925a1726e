package chain

import (
	"testing"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
)

func TestTheFindingsOwnPathComesBeforeASlowerOne(t *testing.T) {
	own := &traces.Method{Name: "encode"}
	f := result.Finding{Method: own, Tree: []result.Frame{
		{Method: &traces.Method{}, Parent: -1, SlowMS: 1900}, {Method: &traces.Method{Name: "expand"}, SlowMS: 1600}, {Method: own, SlowMS: 250},
	}}
	paths := differingPaths(f.Tree, own)
	if got := sentence(&result.Chain{Paths: paths}, f); len(paths) != 2 || got != "The time goes to encode." {
		t.Errorf("got %q of %+v", got, paths)
	}
}
