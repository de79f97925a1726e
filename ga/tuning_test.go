package ga

import (
	"fmt"
	"math/rand"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// A benefit measures one thing that a weight is there for. More is better.
type benefit func(*testing.T, *Tuning) float64

// reply says how a toy app responds to the last request of a sequence.
type reply func(workload.Sequence) traces.Measurement

func took(ms int64) traces.Measurement {
	return traces.Measurement{Outcome: traces.Useful, Time: time.Duration(ms) * time.Millisecond}
}

func quick(workload.Sequence) traces.Measurement { return took(0) }

// ifLast responds with m to the requests for which a condition holds.
func ifLast(holds func(workload.Request) bool, m traces.Measurement) reply {
	return func(seq workload.Sequence) traces.Measurement {
		if holds(seq.Last()) {
			return m
		}
		return took(0)
	}
}

func compileQueries(t *testing.T, queries ...workload.Object) (w workload.Workload) {
	for _, query := range queries {
		e, err := workload.Compile(workload.Definition{Method: "GET", Query: query})
		if err != nil {
			t.Fatal(err)
		}
		w = append(w, e)
	}
	return w
}

func fields(n int, value workload.Value, optional bool) (query workload.Object) {
	for i := range n {
		query = append(query, workload.Field{Key: fmt.Sprint("k", i), Value: value, Optional: optional})
	}
	return query
}

// sweepOnly returns a sweep whose survey is over.
func sweepOnly(w workload.Workload, tuning *Tuning, rng *rand.Rand) *sweep {
	s := newSweep(w, Config{Length: 5, Harm: 5 * time.Second, Tuning: tuning}, rng)
	s.survey.open = nil
	return s
}

// swept returns what several sweeps of so many sequences send.
func swept(w workload.Workload, tuning *Tuning, sequences int, respond reply) (sweeps [][]workload.Sequence) {
	for seed := range int64(6) {
		rng := rand.New(rand.NewSource(seed))
		s := sweepOnly(w, tuning, rng)
		var sent []workload.Sequence
		for range sequences {
			seq := s.sequence(rng)
			steps := make([]traces.Measurement, len(seq))
			for i := range seq {
				steps[i] = respond(seq[:i+1])
			}
			s.observe(seq, steps, func(int) bool { return false })
			sent = append(sent, seq)
		}
		sweeps = append(sweeps, sent)
	}
	return sweeps
}

// sends counts the swept requests for which a condition holds.
func sends(respond reply, wanted func(workload.Request) bool, queries ...workload.Object) benefit {
	return func(t *testing.T, tuning *Tuning) float64 {
		sweeps := swept(compileQueries(t, queries...), tuning, 20, respond)
		return float64(count(slices.Concat(sweeps...), func(seq workload.Sequence) bool { return wanted(seq.Last()) }))
	}
}

// avoids counts the swept requests that do not meet a trouble.
func avoids(isTrouble func(workload.Request) bool, m traces.Measurement, queries ...workload.Object) benefit {
	return sends(ifLast(isTrouble, m), func(r workload.Request) bool { return !isTrouble(r) }, queries...)
}

// covers counts the different keys that each sweep's requests have.
func covers(respond reply, sequences int, keys func(v []int64) []int64, query workload.Object) benefit {
	return func(t *testing.T, tuning *Tuning) (total float64) {
		for _, sent := range swept(compileQueries(t, query), tuning, sequences, respond) {
			seen := map[int64]bool{}
			for _, r := range slices.Concat(sent...) {
				for _, key := range keys(r.Values) {
					seen[key] = true
				}
			}
			total += float64(len(seen))
		}
		return total
	}
}

// follows counts the toy workload's swept requests for which a condition on their sequence holds.
func follows(respond reply, wanted func(workload.Workload, workload.Sequence) bool) benefit {
	return func(t *testing.T, tuning *Tuning) float64 {
		w := toyWorkload(t)
		return float64(count(slices.Concat(swept(w, tuning, 20, respond)...), func(seq workload.Sequence) bool { return wanted(w, seq) }))
	}
}

func sweepBenefits() map[string]benefit {
	options, wide := workload.Choice(slices.Repeat([]workload.Value{workload.Const{}}, 6)), workload.Range{Min: 0, Max: 99_999}
	choices, ranges := fields(3, options, false), fields(3, wide, false)
	mixed := slices.Concat(ranges[:1], choices)
	isFirst := func(r workload.Request) bool { return r.Endpoint == 0 }
	hasOption := func(r workload.Request) bool { return r.Values[1] == 3 }
	isLarge := func(r workload.Request) bool { return r.Values[0] > 2000 }
	isOverfull := func(r workload.Request) bool {
		return len(slices.DeleteFunc(slices.Clone(r.Values), func(v int64) bool { return v == 0 })) > 6
	}
	bands := func(v []int64) []int64 { return []int64{v[0] / 2000} }
	isUpper := func(r workload.Request) bool { return r.Values[0] > 66_666 }
	failed := traces.Measurement{Outcome: traces.Failed}
	reachesBottom := sends(quick, func(r workload.Request) bool { return r.Values[0] == 1 && r.Values[1] == 0 }, fields(1, wide, true))
	return map[string]benefit{
		"LeastShare":       readsBesideAWrite,
		"MostShare":        sends(quick, isFirst, choices, nil),
		"MostCharged":      sends(ifLast(func(r workload.Request) bool { return r.Endpoint == 1 && r.Values[0] > 0 }, took(250)), isFirst, choices, choices),
		"Candidates":       covers(quick, 12, bands, ranges),
		"Given":            avoids(isOverfull, traces.Measurement{Outcome: traces.Empty}, fields(12, workload.Const{}, true)),
		"Top":              sends(quick, func(r workload.Request) bool { return r.Values[0] == wide.Max }, ranges),
		"Bottom":           reachesBottom,
		"SingleWorth":      covers(quick, 5, func(v []int64) []int64 { return v[:1] }, slices.Concat(fields(1, workload.Choice(slices.Repeat([]workload.Value{workload.Const{}}, 30)), false), ranges)),
		"SmallIfExpensive": sends(ifLast(isUpper, took(2000)), func(r workload.Request) bool { return !isLarge(r) }, ranges),
		"StridePatience":   covers(ifLast(isUpper, took(2000)), 40, bands, ranges),
		"InsideWorth":      sends(quick, func(r workload.Request) bool { return r.Values[0] == wide.Max }, mixed),
		"StrideWorth":      covers(quick, 20, bands, mixed),
		"FailurePenalty":   avoids(hasOption, failed, mixed),
		"UsefulSize":       avoids(hasOption, failed, mixed),
		"TimePrice":        avoids(hasOption, took(2000), mixed),
		"ExpensiveTime":    avoids(hasOption, took(2000), mixed),
		"TimeoutFactor": sends(ifLast(func(r workload.Request) bool { return r.Endpoint == 1 && r.Values[0] > 0 }, traces.Measurement{Outcome: traces.TimedOut, Time: 100 * time.Millisecond}),
			isFirst, choices, choices),
		"Burst":       follows(quick, func(w workload.Workload, seq workload.Sequence) bool { return len(w.Chain(seq)) > 15 }),
		"WritesFirst": readsAfterWrites,
		"Reliable":    suppliesUsefully,
	}
}

// readsBesideAWrite counts the requests to a read without parameters, which only a write can make slow.
func readsBesideAWrite(t *testing.T, tuning *Tuning) float64 {
	w := compileQueries(t, nil, fields(3, workload.Range{Max: 999}, false))
	w[1].Write, w[1].Method = true, "DELETE"
	return float64(count(slices.Concat(swept(w, tuning, 20, quick)...), func(seq workload.Sequence) bool { return seq.Last().Endpoint == 0 }))
}

// readsAfterWrites counts the reads that follow a write in their sequence.
func readsAfterWrites(t *testing.T, tuning *Tuning) float64 {
	w := compileQueries(t, nil, nil, nil, nil)
	w[0].Write = true
	return float64(count(slices.Concat(swept(w, tuning, 20, quick)...), func(seq workload.Sequence) bool {
		return seq.Last().Endpoint > 0 && slices.ContainsFunc(seq, func(r workload.Request) bool { return r.Endpoint == 0 })
	}))
}

// suppliesUsefully counts how often a supplier that mostly fails is sent with the values that work.
func suppliesUsefully(t *testing.T, tuning *Tuning) (n float64) {
	id, _ := workload.NewExtractor(workload.Rule{JSONPath: "$.id"})
	supplier, err := workload.Compile(workload.Definition{Query: fields(1, workload.Range{Max: 999}, false), Save: []workload.Save{{Name: "cart", From: id}}})
	if err != nil {
		t.Fatal(err)
	}
	rng := rand.New(rand.NewSource(1))
	s := sweepOnly(workload.Workload{supplier, toyWorkload(t)[total]}, tuning, rng)
	s.spaces[0].observe([]int64{7}, took(1), false)
	s.spaces[0].observe([]int64{8}, traces.Measurement{Outcome: traces.Empty}, false)
	for range 20 {
		if s.repair(workload.Sequence{{Endpoint: 1, Values: []int64{0}}}, rng)[0].Values[0] == 7 {
			n++
		}
	}
	return n
}

// nursery is a search that has seen one request: a read of a cart after many writes, or one of the toy list.
type nursery struct {
	*guided
	parent *entry
	rng    *rand.Rand
}

func listing(n, given int64) workload.Sequence {
	return workload.Sequence{{Endpoint: list, Values: []int64{n, given, 0}}}
}

func afterWrites(w workload.Workload) workload.Sequence {
	writes := slices.Repeat(workload.Sequence{{Endpoint: add, Values: w[add].Least()}}, 20)
	return slices.Concat(workload.Sequence{{Endpoint: create}}, writes, workload.Sequence{{Endpoint: total, Values: []int64{0}}})
}

func (n nursery) see(seq workload.Sequence, method string, loops, ms int64, parent *record) {
	m := took(ms)
	m.Trace = &traces.Trace{Nodes: []traces.Node{{Method: &traces.Method{Name: method}, Parent: -1, Loops: loops, Time: m.Time}}}
	n.archive.observe(seq, m, n.spaces[seq.Last().Endpoint], parent)
}

func (n nursery) record(kind int) *record {
	return &n.archive.records[n.parent.request().Endpoint]["m"][kind]
}

func (n nursery) worth() float64 {
	_, worth := n.parent.rarest()
	return worth
}

// children counts those of 200, bred for a record, for which a condition holds.
func (n nursery) children(target *record, wanted func(workload.Sequence) bool) (count float64) {
	for range 200 {
		if wanted(n.conceive(target.holder, target, n.rng)) {
			count++
		}
	}
	return count
}

func bred(hasWrites bool, measure func(nursery) float64) benefit {
	return func(t *testing.T, tuning *Tuning) float64 {
		w, seq := toyWorkload(t), listing(500, 1)
		if hasWrites {
			seq = afterWrites(w)
		}
		n := nursery{guided: newGuided(w, Config{Length: 30, Gap: 8 * time.Millisecond, Mutation: 1, Offspring: 1, Tuning: tuning}), rng: rand.New(rand.NewSource(1))}
		// The endpoint has been sent before, at its largest, and was quick.
		last := n.spaces[seq.Last().Endpoint]
		last.observe(last.route.plain, took(0), false)
		for i, p := range last.endpoint.Parameters {
			last.route.inputs[i].ceiling = p.Max
		}
		n.see(seq, "m", 100, 2, nil)
		n.parent = n.archive.entries[0]
		return measure(n)
	}
}

func breedingBenefits() map[string]benefit {
	keepsSize := func(seq workload.Sequence) bool { return seq.Last().Values[0] == 500 }
	loseRecord := func(n nursery) { n.parent.learn(n.record(reached), listing(900, 1)[0], false) }
	keepsRecords := func(loops, ms int64) benefit {
		return bred(false, func(n nursery) float64 {
			n.see(listing(501, 1), "m", loops, ms, nil)
			return float64(len(n.parent.records))
		})
	}
	givesUp := func(n nursery) float64 { n.offspring(n.rng); return -n.worth() }
	return map[string]benefit{
		"HeadStart": bred(false, func(n nursery) float64 {
			n.sent = 10
			_, _ = n.breed(0, nil, n.rng)
			return -float64(n.bred)
		}),
		"CountStep": keepsRecords(110, 2),
		"TimeStep":  keepsRecords(100, 3),
		"RetireGaps": bred(false, func(n nursery) float64 {
			n.see(listing(9, 1), "slow", 0, 50, nil)
			_, worth := n.archive.entries[1].rarest()
			return -worth
		}),
		"Rarity": bred(false, func(n nursery) float64 { n.see(listing(9, 1), "m", 100, 2, nil); return -n.worth() }),
		"Breadth": bred(false, func(n nursery) float64 {
			n.spaces[maze].observe(n.spaces[maze].route.plain, took(0), false)
			n.see(workload.Sequence{{Endpoint: maze, Values: make([]int64, 5)}}, "m", 100, 2, nil)
			_, worth := n.archive.entries[1].rarest()
			return worth / n.worth()
		}),
		"PerHit": bred(false, func(n nursery) float64 { n.see(listing(9, 1), "m", 100, 2, n.record(reached)); return -n.worth() }),
		"CostWorth": bred(false, func(n nursery) float64 {
			n.see(listing(900, 1), "m", 1000, 2, nil)
			_, worth := n.archive.entries[1].rarest()
			return -worth
		}),
		"GrowingWorth": bred(true, func(n nursery) float64 { n.parent.records = []*record{n.record(counted)}; return n.worth() }),
		"PerChild":     bred(false, givesUp),
		"PerRequest":   bred(true, givesUp),
		"DoubleWrites": bred(true, func(n nursery) float64 {
			return n.children(n.record(counted), func(seq workload.Sequence) bool { return len(seq) > 40 })
		}),
		"FreeEvidence": bred(false, func(n nursery) float64 {
			n.see(listing(9, 1), "m", 100, 2, nil)
			return -n.children(n.record(reached), keepsSize)
		}),
		"Near": bred(false, func(n nursery) float64 {
			n.see(listing(510, 1), "m", 100, 2, nil)
			return n.record(reached).evidence[1].freedom() - 2*n.record(reached).evidence[0].freedom()
		}),
		"MissEvidence": bred(false, func(n nursery) float64 { loseRecord(n); return n.children(n.record(reached), keepsSize) }),
		"Inherit": bred(false, func(n nursery) float64 {
			loseRecord(n)
			n.see(listing(500, 0), "deeper", 0, 0, n.record(reached))
			return n.children(&n.archive.records[list]["deeper"][reached], keepsSize)
		}),
		"LeaveOut": bred(false, func(n nursery) float64 {
			return n.children(n.record(reached), func(seq workload.Sequence) bool { return seq.Last().Values[1] == 1 })
		}),
	}
}

// switchedOff has the value that takes a weight's effect away, where that is not zero.
var switchedOff = map[string]any{
	"Candidates": 1, "SingleWorth": 1.0, "Given": []float64{0.8}, "StridePatience": 1 << 30, "InsideWorth": 1.0, "TimePrice": 1000 * time.Hour, "ExpensiveTime": time.Hour,
	"TimeoutFactor": 1, "Burst": 1, "CountStep": 1.0, "TimeStep": 1.0, "RetireGaps": 1e9, "CostWorth": 1.0, "GrowingWorth": 0.002, "PerChild": 1.0, "PerHit": 1.0, "LeaveOut": 1.0,
}

func TestEachWeightEarnsItsPlace(t *testing.T) {
	sweep, breeding := sweepBenefits(), breedingBenefits()
	for field := range reflect.TypeFor[Tuning]().Fields() {
		t.Run(field.Name, func(t *testing.T) {
			measure := sweep[field.Name]
			if measure == nil {
				measure = breeding[field.Name]
			}
			if measure == nil {
				t.Fatal("no test says what it is for")
			}
			on, off := DefaultTuning(), DefaultTuning()
			weight := reflect.ValueOf(&off).Elem().FieldByName(field.Name)
			weight.SetZero()
			if value, ok := switchedOff[field.Name]; ok {
				weight.Set(reflect.ValueOf(value))
			}
			with, without := measure(t, &on), measure(t, &off)
			t.Logf("%.4g with it, and %.4g without", with, without)
			if with <= without {
				t.Error("nothing is lost without it")
			}
		})
	}
}

func TestEveryStrategySearchesWhatIsAdded(t *testing.T) {
	for _, strategy := range []Strategy{GA, Forepost, Random} {
		w := compileQueries(t, fields(1, workload.Learnt{{Value: "first"}}, false), fields(2, workload.Range{Max: 99}, false))
		search, err := New(w[:1], Config{Strategy: strategy, Length: 10})
		if err != nil {
			t.Fatal(err)
		}
		var sent []workload.Sequence
		generations := 0
		_ = search.Run(func(seqs []workload.Sequence) ([][]traces.Measurement, error) {
			sent = append(sent, seqs...)
			return [][]traces.Measurement{slices.Repeat([]traces.Measurement{took(1)}, len(seqs[0]))}, nil
		}, func() error {
			generations++
			if generations == 10 {
				sent, err = nil, w[0].Learn("k0", "second")
				search.Grow(w)
			} else if generations > 10 {
				return errEnough
			}
			return err
		})
		learnt := count(sent, func(seq workload.Sequence) bool { return seq.Last().Endpoint == 0 && seq.Last().Values[0] == 1 })
		if added := count(sent, func(seq workload.Sequence) bool { return seq.Last().Endpoint == 1 }); learnt == 0 || added == 0 {
			t.Errorf("%s sent the added value %d times, and the added endpoint %d times", strategy, learnt, added)
		}
	}
}
