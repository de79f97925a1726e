package node

import (
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/testbed/live"
	"github.com/gaprof/gaprof/traces"
)

func TestLateResponsesDoNotShiftTheAppsClock(t *testing.T) {
	// A ping is sent at a time, takes so long to be read and to come back, and finds the app's clock behind by so much. All are in ms.
	type ping struct{ at, out, back, behind int }
	ms := func(n int) time.Duration { return time.Duration(n) * time.Millisecond }
	for name, pings := range map[string][]ping{
		"a quick one":                {{0, 1, 1, 0}},
		"the app has become busy":    {{0, 1, 1, 0}, {2000, 300, 1, 0}, {2400, 250, 1, 0}},
		"each is late in one way":    {{0, 300, 1, 0}, {400, 1, 200, 0}},
		"the app's clock has stood":  {{0, 1, 1, 0}, {9000, 1, 1, 5000}},
		"the app's clock is slow":    {{0, 1, 1, 0}, {600_000, 20, 20, 15}},
		"a far app, with even paths": {{0, 40, 40, 0}, {100, 45, 60, 0}},
	} {
		var clock appClock
		zero := time.Now()
		for _, p := range pings {
			clock.learn(zero.Add(ms(p.at)), zero.Add(ms(p.at+p.out+p.back)), micros(1000*(p.at+p.out-p.behind)))
		}
		if off := clock.epoch().Sub(zero) - ms(pings[len(pings)-1].behind); off.Abs() > ms(1) {
			t.Errorf("%s: the epoch is off by %v", name, off)
		}
	}
}

func TestAWaitBelongsToItsRequestHoweverFarTheClockIsOff(t *testing.T) {
	earlier, own := &traces.Method{Name: "earlier"}, &traces.Method{Name: "own"}
	// The last response has set a timer, as Node does for its Date header. The request starts to wait 400 µs later.
	line := &timeline{waits: []wait{{9_800, 140_000, []*traces.Method{earlier}}, {10_200, 160_000, []*traces.Method{own}}}}
	for at := micros(0); at < 170_000; at += 500 {
		line.samples = append(line.samples, sample{at, activity{state: idle}})
	}
	for _, off := range []micros{-200_000, -3000, 0, 1200, 3000} {
		trace := line.trace(10_000, 10_100+off, 160_100+off)
		if trace.Within(earlier) > 0 || trace.Within(own) < 145*time.Millisecond {
			t.Errorf("with the clock off by %d µs, got\n%s", off, live.Outline(trace))
		}
	}
}
