package judging

import (
	"fmt"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
)

func working(ms float64, work int64) Cost {
	return Cost{N: 20, LowMS: ms, MedianMS: 1.1 * ms, Inside: true, Waits: true, Work: work}
}

func sleeping(ms float64) Cost {
	return Cost{N: 20, LowMS: ms + 0.3, MedianMS: ms + 0.5, Inside: true, Waits: true, WaitMS: ms, Work: 50}
}

func opaque(ms float64) Cost { return Cost{N: 20, LowMS: ms, MedianMS: 1.1 * ms} }

// machine is a night on which four other endpoints' quick requests take quick times as long, and their long ones long times.
func machine(cost func(ms float64) Cost, quick, long, yardstick float64) Night {
	n := Night{Yardstick: yardstick}
	for i := range 4 {
		name, ms := fmt.Sprint("other", i), float64(40+10*i)
		if n.Probes = append(n.Probes, Probe{name, cost(ms / 100), cost(quick * ms / 100)}); long > 0 {
			n.Probes = append(n.Probes, Probe{name, cost(ms), cost(long * ms)})
		}
	}
	return n
}

func counted(ms float64) Cost { return working(ms, 1000) }

func TestVerdicts(t *testing.T) {
	finding, endpoint := Limit{1.5, 4}, Limit{2.2, 0.1}
	stalled, querying := working(55, 1000), working(80, 1000)
	stalled.MedianMS, querying.Statements = 200, 50
	for name, c := range map[string]struct {
		night         Night
		before, after Cost
		limit         Limit
		want          Verdict
	}{
		"unchanged":                           {machine(counted, 1, 1, 1), counted(50), counted(52), finding, Same},
		"cheaper":                             {machine(counted, 1, 1, 1), counted(50), working(5, 10), finding, Same},
		"a slower runner":                     {machine(counted, 2, 2, 2), counted(50), counted(100), finding, Same},
		"a hog":                               {machine(counted, 1, 2.5, 2.5), counted(50), counted(125), finding, Same},
		"a hog, and no peers":                 {machine(counted, 1, 0, 2.5), counted(50), counted(125), finding, Near},
		"a hog, and a black box":              {machine(opaque, 1, 1, 2.5), opaque(50), opaque(125), finding, Noisy},
		"stalls in most samples":              {machine(counted, 1, 1, 1), counted(50), stalled, finding, Near},
		"a baseline full of stalls":           {machine(counted, 1, 1, 1), stalled, counted(200), finding, Noisy},
		"twice the work":                      {machine(counted, 1, 1, 1), counted(50), working(100, 2000), finding, MoreWork},
		"twice the work on a faster runner":   {machine(counted, 0.5, 0.5, 0.5), counted(50), working(50, 2000), finding, MoreWork},
		"more counts in less time":            {machine(counted, 1, 1, 1), counted(50), working(30, 5000), finding, Near},
		"more statements":                     {machine(counted, 1, 1, 1), counted(50), querying, finding, MoreWork},
		"a dearer leaf":                       {machine(counted, 1, 1, 1), counted(50), counted(100), finding, Slower},
		"a dearer leaf, and a hog":            {machine(counted, 1, 2.5, 2.5), counted(50), counted(250), finding, Slower},
		"a dearer leaf on a faster runner":    {machine(counted, 0.5, 0.5, 0.5), counted(50), counted(50), finding, Slower},
		"a sleep on a faster runner":          {machine(counted, 0.4, 0.4, 0.4), sleeping(70), sleeping(70), finding, Same},
		"a black box's sleep there":           {machine(opaque, 0.4, 0.4, 0.4), opaque(70), opaque(70), finding, Same},
		"twice the sleep on a slower runner":  {machine(counted, 2, 2, 2), sleeping(70), sleeping(140), finding, Slower},
		"twice the time in a black box":       {machine(opaque, 1, 0, 1), opaque(50), opaque(100), finding, Slower},
		"a quick endpoint, five times":        {machine(counted, 1, 3, 3), counted(0.5), counted(2.5), endpoint, Slower},
		"five times, of next to nothing":      {machine(counted, 1, 1, 1), counted(0.005), counted(0.025), endpoint, Same},
		"every endpoint five times":           {machine(opaque, 5, 5, 1), opaque(0.5), opaque(2.5), endpoint, AllSlower},
		"one reference, as much slower":       {Night{[]Probe{{"other", opaque(50), opaque(100)}}, 1}, opaque(50), opaque(100), finding, Noisy},
		"references of its own do not excuse": {Night{[]Probe{{"own", opaque(50), opaque(100)}}, 1}, opaque(50), opaque(100), finding, Slower},
	} {
		if got, expected := c.night.Judge(Probe{"own", c.before, c.after}, c.limit); got != c.want {
			t.Errorf("%s: got verdict %d, want %d; expected %+v", name, got, c.want, expected)
		}
	}
}

func TestReferencesThatDoMoreWorkExcuseNothing(t *testing.T) {
	n := machine(counted, 5, 5, 1)
	for i := range n.Probes {
		n.Probes[i].After.Work *= 5
	}
	if got, _ := n.Judge(Probe{"own", counted(0.5), working(2.5, 5000)}, Limit{2.2, 0.1}); got != MoreWork {
		t.Errorf("got verdict %d", got)
	}
}

func TestLevelTakesTheMachineOut(t *testing.T) {
	n := machine(counted, 2, 2, 2)
	if work, sleep := n.Level("own", counted(200)), n.Level("own", sleeping(70)); work.LowMS != 100 || sleep.LowMS != 70.15 {
		t.Errorf("got %+v and %+v", work, sleep)
	}
}

func TestSummarise(t *testing.T) {
	const ms = time.Millisecond
	var measurements []traces.Measurement
	for _, stall := range []time.Duration{90 * ms, 0, 4 * ms} {
		measurements = append(measurements, traces.Measurement{Time: 31*ms + stall, Evidence: traces.Evidence{
			Trace: &traces.Trace{Nodes: []traces.Node{{Parent: -1, Calls: 1, Time: 30*ms + stall}, {Calls: 2, Loops: 7, Time: 10 * ms, Wait: 10 * ms}, {Calls: 1, Time: 15 * ms, Wait: 14 * ms}}},
			SQL:   []traces.Statement{{Node: 2, Calls: 4, Time: 15 * ms}},
		}})
	}
	want := Cost{N: 3, LowMS: 30, MedianMS: 34, Inside: true, Waits: true, WaitMS: 10, Work: 11, Statements: 4}
	if got := Summarise(measurements, &result.Source{Counts: true, Waits: true}); got != want {
		t.Errorf("got %+v", got)
	}
	if got := Summarise(measurements, &result.Source{Sampled: true}); got != (Cost{N: 3, LowMS: 31, MedianMS: 35}) {
		t.Errorf("with samples, got %+v", got)
	}
}
