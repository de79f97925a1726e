package probing

import (
	"testing"
	"time"
)

func TestOneLuckySendingDoesNotMakeAHeavyRunFast(t *testing.T) {
	for name, c := range map[string]struct {
		work, twinWork float64
		costs          []time.Duration
		slow, inDoubt  bool
	}{
		"heavy, and slow":                   {100, 1, []time.Duration{80}, true, false},
		"heavy, and fast at first":          {100, 1, []time.Duration{17}, false, true},
		"heavy, and fast only once":         {92, 1, []time.Duration{83, 17, 90}, true, false},
		"heavy, and fast but for a stall":   {100, 1, []time.Duration{2, 70, 3}, false, false},
		"light, and fast but for stalls":    {10, 1, []time.Duration{70, 8, 70}, false, false},
		"as heavy as the twin, and as fast": {100, 100, []time.Duration{70, 2}, false, false},
	} {
		run := Run{hash: 3, work: c.work}
		b := Bench{
			Runs:  []Run{{hash: 1, work: 100}, {hash: 2, work: c.twinWork}, run},
			costs: map[uint64][]time.Duration{1: {105, 83, 92}, 2: {1}, 3: c.costs},
		}
		if b.IsSlow(run) != c.slow || b.isInDoubt(run) != c.inDoubt || !b.IsSlow(b.Runs[0]) || b.IsSlow(b.Runs[1]) {
			t.Errorf("%s: slow is %t, and in doubt %t", name, b.IsSlow(run), b.isInDoubt(run))
		}
	}
}
