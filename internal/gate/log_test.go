package gate

import (
	"testing"
	"time"

	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

func TestUntracedSendingsDoNotCostARequestItsCPUTime(t *testing.T) {
	c := newSim(t).campaign()
	seq := workload.Sequence{{Values: c.Workload[0].Least()}}
	untraced := traces.Measurement{Outcome: traces.Useful, Time: time.Second}
	traced := untraced
	traced.Trace, traced.Counts.CPU = &traces.Trace{Nodes: []traces.Node{{Parent: -1, Time: time.Second}}}, 100*time.Millisecond
	seen := newLog(c, nil)
	for _, m := range []traces.Measurement{untraced, traced, untraced, untraced} {
		seen.add(seq, []traces.Measurement{m})
	}
	if cost := seen.cost(&seen.find(seq).series); cost.MS() != 100 {
		t.Errorf("got %+v", cost)
	}
}
