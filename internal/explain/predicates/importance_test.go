package predicates

import (
	"math"
	"testing"

	"github.com/gaprof/gaprof/internal/agent/sites"
	"github.com/gaprof/gaprof/internal/explain/probing"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/source/agent"
)

func (e *evidence) add(runs int, slow bool, onTrue, onFalse int64) {
	sheet := &agent.Sheet{Method: "f", Sites: []sites.Site{{Kind: sites.True}, {Kind: sites.False}}, Counts: []agent.Count{{Count: onTrue}, {Count: onFalse}}}
	for range runs {
		e.runs, e.slow = append(e.runs, probing.Run{Counters: agent.Counters{"f": sheet}}), append(e.slow, slow)
	}
	e.all = e.tally(func(int) bool { return true })
}

func TestABranchThatNeedsASizeTooIsNamed(t *testing.T) {
	e := &evidence{methods: []string{"f"}}
	e.add(10, true, 1, 0)
	e.add(12, false, 1, 0)
	e.add(20, false, 0, 1)
	if got := e.rank(); len(got) != 1 || got[0].arms[0] != 0 {
		t.Errorf("got %+v", got)
	}
}

func TestImportance(t *testing.T) {
	e := new(evidence)
	e.add(8, true, 3, 1)
	e.add(8, true, 0, 0)
	e.add(2, false, 1, 0)
	e.add(10, false, 0, 5)
	// Increase is 8/10 - 8/20, and log 8 / log 16 is 3/4.
	if p, want := e.candidates("f")[0], 2/(1/0.4+1/0.75); math.Abs(p.increase-0.4) > 1e-9 || math.Abs(p.importance-want) > 1e-9 {
		t.Errorf("got %+v, want an importance of %v", p, want)
	}
}

func TestChanceIsFishers(t *testing.T) {
	// The lady tasting tea, with three cups of four right.
	if got := chance(result.Tally{Slow: 3, Fast: 1}, result.Tally{Slow: 4, Fast: 4}); math.Abs(got-17.0/70) > 1e-9 {
		t.Errorf("got %v", got)
	}
}
