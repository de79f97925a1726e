package ga

import (
	"fmt"
	"math/bits"
	"math/rand"
	"slices"
	"time"

	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// A record is broken by this factor. Times are noisy and counts are exact.
const (
	timeStep  = 1.5
	countStep = 1.2
	// Below these, a record says nothing about cost.
	leastTime  = time.Millisecond
	leastCount = 8
)

// The records that each pair of endpoint and method has.
const (
	reached = iota
	counted
	timed
	recordKinds
)

// recordWeight says how much each kind of record makes its holder worth breeding from.
var recordWeight = [recordKinds]float64{reached: 1, counted: 0.3, timed: 0.1}

// archive keeps, for each endpoint and method, the first sequence that reached
// the method, and those that made it work and take the most. So one huge
// bottleneck does not crowd out the others.
type archive struct {
	w workload.Workload
	// plainlySlow is the extra time at which a sequence has nothing left to show.
	plainlySlow time.Duration
	records     []map[string]*[recordKinds]record // by endpoint and method
	entries     []*entry
	// costs and slots are costsOf's buffers.
	costs []cost
	slots map[*traces.Method]int
}

type record struct {
	kind   int
	value  float64
	holder *entry
	// hits counts the later requests that matched the record.
	hits int
}

// entry is a sequence that holds records. Its last request set them.
type entry struct {
	// chain is that request with what it is known to depend on, and prefix all that was sent up to it.
	chain, prefix workload.Sequence
	records       []*record
	tries, hits   int
	retired       bool
	// changed and survived count, for each parameter, the requests that differed in it and those that still matched a record.
	changed, survived []float64
	strides           []stride
}

type cost struct {
	method string
	count  int64
	time   time.Duration
}

func newArchive(w workload.Workload, gap time.Duration) *archive {
	return &archive{w: w, plainlySlow: 4 * gap, records: make([]map[string]*[recordKinds]record, len(w)), slots: map[*traces.Method]int{}}
}

// observe files the last request of prefix. extra is its time above its endpoint's quickest.
func (a *archive) observe(prefix workload.Sequence, m traces.Measurement, extra time.Duration) {
	// Quick errors and empty answers earn nothing.
	if m.Outcome != traces.Useful && extra < a.plainlySlow/4 {
		return
	}
	request := prefix[len(prefix)-1]
	if a.records[request.Endpoint] == nil {
		a.records[request.Endpoint] = map[string]*[recordKinds]record{}
	}
	var broken []*record
	for _, c := range a.costsOf(m, extra) {
		records := a.records[request.Endpoint][c.method]
		if records == nil {
			records = &[recordKinds]record{{kind: reached}, {counted, leastCount, nil, 0}, {timed, float64(leastTime), nil, 0}}
			a.records[request.Endpoint][c.method] = records
		}
		for kind, value := range [recordKinds]float64{1, float64(c.count), float64(c.time)} {
			r, step := &records[kind], [recordKinds]float64{1, countStep, timeStep}[kind]
			if value*step >= r.value && r.holder != nil {
				r.hits++
			}
			if value > r.value*step {
				r.value, broken = value, append(broken, r)
			}
		}
	}
	if len(broken) > 0 {
		a.add(prefix, broken, extra >= a.plainlySlow)
	}
}

// costsOf sums a trace by method. For a black box, the kind and size of the answer stand in for the code that ran.
func (a *archive) costsOf(m traces.Measurement, extra time.Duration) []cost {
	if m.Trace == nil {
		return []cost{{"", m.Bytes / 64, extra}, {method: fmt.Sprint(m.Status, bits.Len64(uint64(m.Bytes))/2)}}
	}
	clear(a.slots)
	a.costs = a.costs[:0]
	self, _ := m.Trace.Times()
	for i, node := range m.Trace.Nodes {
		slot, ok := a.slots[node.Method]
		if !ok {
			slot, a.slots[node.Method] = len(a.costs), len(a.costs)
			a.costs = append(a.costs, cost{method: node.Method.Name})
		}
		a.costs[slot].count += node.Calls + node.Recursions + node.Loops
		a.costs[slot].time += self[i]
	}
	return a.costs
}

func (a *archive) add(prefix workload.Sequence, records []*record, retired bool) {
	parameters := len(prefix[len(prefix)-1].Values)
	e := &entry{
		chain: a.w.Chain(prefix), prefix: prefix, records: records, retired: retired,
		changed: make([]float64, parameters), survived: make([]float64, parameters),
	}
	for _, r := range records {
		if old := r.holder; old != nil {
			old.records = slices.DeleteFunc(old.records, func(held *record) bool { return held == r })
		}
		r.holder, r.hits = e, 0
	}
	a.entries = append(slices.DeleteFunc(a.entries, func(old *entry) bool { return len(old.records) == 0 }), e)
}

func (e *entry) request() workload.Request { return e.chain[len(e.chain)-1] }

// rarest returns the record that makes the entry worth most, and that worth:
// high for a record that few requests match, while its holder has had few children.
func (e *entry) rarest() (rarest *record, weight float64) {
	for _, r := range e.records {
		age := 1 + float64(r.hits) + float64(e.tries)/4
		if w := recordWeight[r.kind] / (age * age); w > weight {
			rarest, weight = r, w
		}
	}
	return rarest, weight
}

// learn notes whether a child still matched the record that it was bred for.
// If not, the parameters that were changed share the blame, the doubtful ones most.
func (e *entry) learn(child workload.Request, matched bool) {
	parent := e.request()
	doubts, total := make([]float64, len(child.Values)), 0.0
	for i, value := range child.Values {
		if value != parent.Values[i] {
			doubts[i] = 1 - e.freedom(i)
			total += doubts[i]
		}
	}
	for i, doubt := range doubts {
		if doubt > 0 && matched {
			e.changed[i]++
			e.survived[i]++
		} else if doubt > 0 {
			e.changed[i] += 2 * doubt / total
		}
	}
	if matched {
		e.hits++
	}
}

// freedom estimates the chance that a parameter can change without losing the record.
func (e *entry) freedom(parameter int) float64 {
	return (e.survived[parameter] + 0.3) / (e.changed[parameter] + 0.8)
}

// pick draws a parent, or nil if none is worth breeding from.
func (a *archive) pick(rng *rand.Rand) *entry {
	var picked *entry
	total := 0.0
	for _, e := range a.entries {
		if e.retired {
			continue
		}
		_, weight := e.rarest()
		if total += weight; rng.Float64()*total < weight {
			picked = e
		}
	}
	return picked
}
