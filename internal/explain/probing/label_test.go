package probing

import (
	"testing"

	"github.com/gaprof/gaprof/internal/experiment"
)

func TestOneLuckySendingDoesNotMakeAHeavyRunFast(t *testing.T) {
	for name, c := range map[string]struct {
		work, twinWork float64
		costs          experiment.Times
		slow, inDoubt  bool
	}{
		"heavy, and slow":                   {100, 1, experiment.Times{80}, true, false},
		"heavy, and fast at first":          {100, 1, experiment.Times{17}, false, true},
		"heavy, and fast only once":         {92, 1, experiment.Times{83, 17, 90}, true, false},
		"heavy, and fast but for a stall":   {100, 1, experiment.Times{2, 70, 3}, false, false},
		"light, and fast but for stalls":    {10, 1, experiment.Times{70, 8, 70}, false, false},
		"as heavy as the twin, and as fast": {100, 100, experiment.Times{70, 2}, false, false},
	} {
		run := Run{hash: 3, work: c.work}
		b := Bench{
			Runs:  []Run{{hash: 1, work: 100}, {hash: 2, work: c.twinWork}, run},
			costs: map[uint64]experiment.Times{1: {105, 83, 92}, 2: {1}, 3: c.costs},
		}
		if b.IsSlow(run) != c.slow || b.isInDoubt(run) != c.inDoubt || !b.IsSlow(b.Runs[0]) || b.IsSlow(b.Runs[1]) {
			t.Errorf("%s: slow is %t, and in doubt %t", name, b.IsSlow(run), b.isInDoubt(run))
		}
	}
}
