package experiment

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"strconv"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// scripted is a lab whose function gives the nth measurement of a value, which is the last request's.
type scripted struct {
	respond func(value int64, n int) traces.Measurement
	sent    map[int64]int
}

func (l *scripted) Repeat(_ context.Context, seq workload.Sequence) (measure.Record, error) {
	value := seq.Last().Values[0]
	l.sent[value]++
	return measure.Record{Steps: []traces.Measurement{l.respond(value, l.sent[value]-1)}}, nil
}
func (*scripted) Reset(context.Context) error { return nil }
func (*scripted) Left() (int, time.Duration)  { return 1e6, time.Hour }

func took(ms float64) traces.Measurement {
	return traces.Measurement{Outcome: traces.Useful, Time: time.Duration(ms * float64(time.Millisecond))}
}

func valued(value int64, length int) workload.Sequence {
	return append(make(workload.Sequence, length-1), workload.Request{Values: []int64{value}})
}

func scriptedRunner(p Policy, respond func(value int64, n int) traces.Measurement) *Runner {
	return New(context.Background(), &scripted{respond, map[int64]int{}}, p, rand.New(rand.NewPCG(1, 2)))
}

var verdictNames = []string{"unmeasured", "unfair", "sometimes fast", "too close", "overlapping", "slower"}

// proving compares two series of measurements, each repeated as often as needed.
func proving(length int, slow, fast []traces.Measurement) func(Policy) string {
	return func(p Policy) string {
		sides := [][]traces.Measurement{fast, slow}
		r := scriptedRunner(p, func(side int64, n int) traces.Measurement {
			m := sides[side][n%len(sides[side])]
			m.Time += time.Duration(n) // no ties
			return m
		})
		c := r.Prove(Pair{Slow: Arm{Sequence: valued(1, length)}, Fast: Arm{Sequence: valued(0, 1)}, SlowTime: slow[0].Time, FastTime: fast[0].Time})
		return fmt.Sprintf("%s in %d and %d", verdictNames[c.Verdict], len(c.Slow), len(c.Fast))
	}
}

func series(ms ...float64) (all []traces.Measurement) {
	for _, one := range ms {
		all = append(all, took(one))
	}
	return all
}

func running(statements int64, ms float64) []traces.Measurement {
	m := took(ms)
	m.SQL = []traces.Statement{{Calls: statements}}
	return []traces.Measurement{m}
}

func delaying(ms ...float64) func(Policy) string {
	return func(p Policy) string {
		r := scriptedRunner(p, func(_ int64, n int) traces.Measurement { return took(ms[n%len(ms)]) })
		arm := Arm{Sequence: valued(0, 1)}
		isRandom := r.IsRandomDelay(arm, r.Interleave(6, arm)[0], nil)
		return fmt.Sprintf("random %v in %d", isRandom, r.lab.(*scripted).sent[0])
	}
}

func curveOf(p Policy, ms func(n float64) float64) *Curve {
	r := scriptedRunner(p, func(n int64, _ int) traces.Measurement {
		m := took(1 + ms(float64(n)))
		m.Bytes = 100 * n
		return m
	})
	return r.Curve(Axis{
		Min: 1, Max: 100, At: func(n int64) workload.Sequence { return valued(n, 1) },
		Amount: func(n int64) float64 { return float64(n) }, Format: func(n int64) string { return strconv.FormatInt(n, 10) },
	}, Arm{}, took(1))
}

// Each threshold has a case that it decides: with another value, the result is wrong or costs more.
func TestEachThresholdDecides(t *testing.T) {
	failed := traces.Measurement{Outcome: traces.Failed, Status: 500, Time: time.Millisecond}
	tests := map[string]struct {
		run  func(Policy) string
		want string
		off  any
	}{
		"Threshold":    {proving(1, series(15), series(9)), "too close in 12 and 12", mining.Threshold{}},
		"MaxP":         {proving(1, series(40), series(2, 2, 90)), "overlapping in 6 and 6", 1.0},
		"NearMissP":    {proving(1, series(40), series(2, 2, 2, 90, 2, 2, 2, 2, 2, 2, 2, 2)), "slower in 12 and 12", 0.0},
		"Expensive":    {proving(1, series(5000), series(2)), "slower in 2 and 19", time.Hour},
		"LongSequence": {proving(40, series(40), series(2)), "slower in 2 and 19", 1000},
		"CountsFrom":   {proving(1, running(200, 900), running(20, 300)), "slower in 2 and 2", time.Hour},
		"LeastCount":   {proving(1, running(4, 900), running(1, 300)), "slower in 6 and 6", 0.0},
		"SteadySpread": {delaying(40, 42, 45), "random false in 6", 0.0},
		"RandomSpread": {delaying(10, 200, 90, 300, 150), "random true in 6", 9.0},
		"MaxBend": {func(p Policy) string {
			return fmt.Sprint(curveOf(p, func(n float64) float64 { return n + n*n/300 }).Shape(nil, 50) == Linear)
		}, "true", 0.0},
		"CliffJump": {func(p Policy) string {
			c := curveOf(p, func(n float64) float64 { return math.Pow(2, min(n, 12)) / 10 })
			return c.Growth(1, 12, nil).Law
		}, "exponential", 1.0},
	}
	usual := DefaultPolicy(mining.Threshold{Gap: 8 * time.Millisecond, Ratio: 2})
	for field := range reflect.TypeFor[Policy]().Fields() {
		test, ok := tests[field.Name]
		if !ok {
			t.Errorf("%s has no case", field.Name)
			continue
		}
		other := usual
		reflect.ValueOf(&other).Elem().FieldByName(field.Name).Set(reflect.ValueOf(test.off))
		if got, without := test.run(usual), test.run(other); got != test.want || without == got {
			t.Errorf("%s: got %q, want %q; without it %q", field.Name, got, test.want, without)
		}
	}
	for want, run := range map[string]func(Policy) string{
		"unfair in 6 and 6":         proving(1, series(40), []traces.Measurement{failed}),
		"sometimes fast in 6 and 6": proving(1, series(40, 40, 40, 3), series(2)),
	} {
		if got := run(usual); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestInterleaveSendsEachArmInEachRound(t *testing.T) {
	var order []int64
	r := scriptedRunner(Policy{}, func(value int64, _ int) traces.Measurement {
		order = append(order, value)
		return took(1)
	})
	samples := r.Interleave(20, Arm{Sequence: valued(1, 1)}, Arm{Sequence: valued(0, 1), PerRound: 2})
	places := map[int]bool{}
	for i := 0; i < len(order); i += 3 {
		if order[i]+order[i+1]+order[i+2] != 1 {
			t.Fatalf("a round is %v", order[i:i+3])
		}
		places[int(order[i+1]+2*order[i+2])] = true
	}
	if len(samples[0]) != 20 || len(samples[1]) != 40 || len(places) != 3 {
		t.Errorf("%d and %d samples, with the first arm in %d places", len(samples[0]), len(samples[1]), len(places))
	}
}
