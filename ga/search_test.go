package ga

import (
	"errors"
	"math/rand"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// The endpoints of the toy workload.
const (
	list = iota
	create
	add
	total
	remove
	maze
)

func toyWorkload(t testing.TB) (w workload.Workload) {
	t.Helper()
	id, err := workload.NewExtractor(workload.Rule{JSONPath: "$.id"})
	if err != nil {
		t.Fatal(err)
	}
	cart := workload.Text{workload.Const{Value: "/carts/"}, workload.Saved("cart")}
	var doors workload.Object
	for _, key := range []string{"a", "b", "c", "d", "e"} {
		doors = append(doors, workload.Field{Key: key, Value: workload.Choice(slices.Repeat([]workload.Value{workload.Const{}}, 8))})
	}
	for _, d := range []workload.Definition{
		list:   {Method: "GET", Query: workload.Object{{Key: "n", Value: workload.Range{Min: 1, Max: 1000}}, {Key: "m", Value: workload.Range{Min: -5, Max: 5}, Optional: true}}},
		create: {Method: "POST", Write: true, Save: []workload.Save{{Name: "cart", From: id}}},
		add:    {Method: "POST", Write: true, Path: cart, Body: workload.Array{Max: 5, Of: workload.String{Max: 9}}},
		total:  {Method: "GET", Path: cart},
		remove: {Method: "DELETE", Write: true, Path: cart, Own: []string{"cart"}},
		maze:   {Method: "GET", Query: doors},
	} {
		e, err := workload.Compile(d)
		if err != nil {
			t.Fatal(err)
		}
		w = append(w, e)
	}
	return w
}

var errEnough = errors.New("enough")

// cost says which methods the last request of a sequence calls, and what it takes.
type toyCost func(seq workload.Sequence) (methods []string, d time.Duration)

// jitter is a network's, of up to 50 ms.
func jitter(seq workload.Sequence) time.Duration {
	return time.Duration(len(seq)*37%51) * time.Millisecond
}

func measureToy(seq workload.Sequence, cost toyCost) (steps []traces.Measurement) {
	for i := range seq {
		names, d := cost(seq[:i+1])
		trace := &traces.Trace{}
		for depth, name := range append([]string{"request"}, names...) {
			trace.Nodes = append(trace.Nodes, traces.Node{Method: &traces.Method{Name: name}, Parent: int32(depth - 1), Calls: 1, Time: d})
		}
		steps = append(steps, traces.Measurement{Outcome: traces.Useful, Status: 200, Time: d + jitter(seq[:i+1]), Evidence: traces.Evidence{Trace: trace}})
	}
	return steps
}

// explore runs a search for so many requests, and returns the sequences that it sent.
func explore(t *testing.T, config Config, requests int, cost toyCost) (sent []workload.Sequence) {
	t.Helper()
	search, err := New(toyWorkload(t), config)
	if err != nil {
		t.Fatal(err)
	}
	err = search.Run(func(seqs []workload.Sequence) (measured [][]traces.Measurement, _ error) {
		for _, seq := range seqs {
			requests, sent, measured = requests-len(seq), append(sent, seq), append(measured, measureToy(seq, cost))
		}
		if requests <= 0 {
			return measured, errEnough
		}
		return measured, nil
	}, func() error { return nil })
	if err != nil && !errors.Is(err, errEnough) {
		t.Fatal(err)
	}
	return sent
}

// mazeCost opens one door after another, each for one value in eight.
func mazeCost(seq workload.Sequence) (methods []string, _ time.Duration) {
	r := seq[len(seq)-1]
	for door := 0; r.Endpoint == maze && door < 5 && r.Values[door] == int64(door+2); door++ {
		methods = append(methods, "door"+string(rune('0'+door)))
	}
	if len(methods) == 5 {
		return methods, 50 * time.Millisecond
	}
	return methods, 0
}

func count(sent []workload.Sequence, is func(workload.Sequence) bool) (n int) {
	for _, seq := range sent {
		for i := range seq {
			if is(seq[:i+1]) {
				n++
			}
		}
	}
	return n
}

func TestEverySequenceIsValidAndRepeatable(t *testing.T) {
	w := toyWorkload(t)
	noisy := func(seq workload.Sequence) ([]string, time.Duration) {
		methods, _ := mazeCost(seq)
		return methods, time.Duration(w.Hash(seq)%20) * time.Millisecond
	}
	for _, strategy := range []Strategy{GA, Classic, Forepost, Random} {
		config := Config{Strategy: strategy, Seed: 7, Population: 6, Length: 12, Batch: 2, Crossover: 0.5}
		sent := explore(t, config, 2000, noisy)
		for _, seq := range sent {
			if len(seq) == 0 || !w.Valid(seq) || !w.Holds(seq) {
				t.Fatalf("%s sent %v", strategy, seq)
			}
		}
		if !reflect.DeepEqual(sent, explore(t, config, 2000, noisy)) {
			t.Errorf("%s: one seed and the same measurements gave two searches", strategy)
		}
	}
}

func TestOperatorsKeepChildrenValidAndParentsUntouched(t *testing.T) {
	w, rng := toyWorkload(t), rand.New(rand.NewSource(1))
	g, random := newGuided(w, Config{Length: 10, Gap: time.Second, Tuning: new(DefaultTuning())}), newUniform(w, 10)
	for range 50 {
		seq := random.sequence(random.any, rng)
		g.observe(seq, measureToy(seq, func(seq workload.Sequence) ([]string, time.Duration) {
			return []string{string(rune('a' + w.Hash(seq)%26))}, time.Duration(len(seq)) * time.Millisecond
		}))
	}
	for range 3000 {
		parent, target := g.archive.pick(rng)
		mate, theirs := g.archive.pick(rng)
		before := w.Hash(parent.chain)
		child := g.individual(parent, target, rng)
		child.Crossover(g.individual(mate, theirs, rng), rng)
		for range 1 + rng.Intn(8) {
			child.Mutate(rng)
		}
		seq := child.Genome.(*genome).seq
		if !w.Valid(seq) || !w.Holds(seq) || seq[len(seq)-1].Endpoint != parent.request().Endpoint || w.Hash(parent.chain) != before {
			t.Fatalf("parent %v had the child %v", parent.chain, seq)
		}
	}
}

func TestEvolutionFindsWhatLiesFiveStepsDeep(t *testing.T) {
	found := map[float64]int{}
	for seed := range int64(20) {
		for _, offspring := range []float64{0, -1} {
			found[offspring] += min(1, count(explore(t, Config{Seed: seed, Offspring: offspring}, 2500, mazeCost), func(seq workload.Sequence) bool {
				_, d := mazeCost(seq)
				return d > 0
			}))
		}
	}
	if found[0] < 17 || found[-1] > 4 {
		t.Errorf("of 20 searches, %d got there with offspring and %d without", found[0], found[-1])
	}
}

func TestSweepCoversEndsBandsAndRepeats(t *testing.T) {
	sent := explore(t, Config{Seed: 1}, 1000, func(workload.Sequence) ([]string, time.Duration) { return nil, 0 })
	for _, band := range [][2]int64{{1, 1}, {1000, 1000}, {100, 119}, {480, 499}, {733, 752}} {
		if count(sent, func(seq workload.Sequence) bool {
			r := seq[len(seq)-1]
			return r.Endpoint == list && r.Values[0] >= band[0] && r.Values[0] <= band[1]
		}) == 0 {
			t.Errorf("no value within %v", band)
		}
	}
	if w := toyWorkload(t); count(sent, func(seq workload.Sequence) bool {
		return seq[len(seq)-1].Endpoint == total && len(w.Chain(seq)) > DefaultTuning().Burst
	}) == 0 {
		t.Error("no cart was read after a burst of writes")
	}
}

func TestExpensiveInputsAreNotRepeated(t *testing.T) {
	isExpensive := func(seq workload.Sequence) bool {
		r := seq[len(seq)-1]
		return r.Endpoint == maze && r.Values[1] == 3
	}
	sent := explore(t, Config{Seed: 1}, 3000, func(seq workload.Sequence) ([]string, time.Duration) {
		return nil, map[bool]time.Duration{true: 5 * time.Second}[isExpensive(seq)]
	})
	all := count(sent, func(seq workload.Sequence) bool { return seq[len(seq)-1].Endpoint == maze })
	if expensive := count(sent, isExpensive); expensive == 0 || expensive > all/40 {
		t.Errorf("%d of %d requests had the expensive value, where chance gives an eighth", expensive, all)
	}
}

func TestBaselinesClimb(t *testing.T) {
	isSlow := func(seq workload.Sequence) bool {
		return seq[len(seq)-1].Endpoint == list && seq[len(seq)-1].Values[0] > 900
	}
	cost := func(seq workload.Sequence) ([]string, time.Duration) {
		return []string{"list"}, map[bool]time.Duration{true: 5000 * time.Millisecond}[isSlow(seq)]
	}
	slow := func(strategy Strategy) int {
		return count(explore(t, Config{Strategy: strategy, Seed: 1, Length: 10}, 6000, cost), isSlow)
	}
	if random, classic, forepost := slow(Random), slow(Classic), slow(Forepost); classic < 2*random || forepost < 2*random {
		t.Errorf("slow requests: random %d, classic %d, forepost %d", random, classic, forepost)
	}
}

func TestClassicEndsAfterThirtyGenerations(t *testing.T) {
	if sent := explore(t, Config{Strategy: Classic, Length: 2}, 1e6, mazeCost); len(sent) != 30*30 {
		t.Errorf("sent %d sequences", len(sent))
	}
}
