package ga

import (
	"fmt"
	"math"
	"math/bits"
	"math/rand"
	"slices"
	"time"

	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// Below these, a record says nothing about cost.
const (
	leastTime  = time.Millisecond
	leastCount = 8
)

// slowGapShare of its usual time is the least gap on an endpoint. A request is then retired at about three times the usual.
const slowGapShare = 0.8

// The records that each pair of endpoint and method has.
const (
	reached = iota
	counted
	timed
	recordKinds
)

// archive keeps, for each endpoint and method, the first sequence that reached
// the method, and those that made it work and take the most. So one huge
// bottleneck does not crowd out the others.
type archive struct {
	tuning  *Tuning
	w       workload.Workload
	gap     time.Duration
	records []map[string]*[recordKinds]record // by endpoint and method
	entries []*entry
	// spent counts the entries that have lost all their records.
	spent int
	// costs and slots are costsOf's buffers.
	costs []cost
	slots map[*traces.Method]int
}

type record struct {
	kind   int
	value  float64
	holder *entry
	// hits counts the later requests that matched the record, and chanceHits those of them that were not bred.
	hits, chanceHits int
	// weight is what those leave of its worth.
	weight float64
	// evidence says, for each parameter, whether the record needs the holder's value.
	evidence []evidence
}

// match notes a request that came up to the record.
func (r *record) match(request workload.Request, parent *record) {
	r.hits++
	if parent == nil {
		r.chanceHits++
	}
	t := r.holder.tuning
	r.weight = math.Pow(t.PerHit, float64(r.hits-r.chanceHits)) / math.Pow(float64(1+r.chanceHits), t.Rarity)
	r.witness(request)
}

type cost struct {
	method string
	count  int64
	time   time.Duration
}

func newArchive(w workload.Workload, gap time.Duration, t *Tuning) *archive {
	return &archive{tuning: t, w: w, gap: gap, records: make([]map[string]*[recordKinds]record, len(w)), slots: map[*traces.Method]int{}}
}

func (a *archive) grow(w workload.Workload) {
	a.w, a.records = w, append(a.records, make([]map[string]*[recordKinds]record, len(w)-len(a.records))...)
}

// observe files the last request of prefix, before its space has seen it. parent is nil unless
// it was bred. It reports whether the request reached a method or set a count for the first time.
func (a *archive) observe(prefix workload.Sequence, m traces.Measurement, s *space, parent *record) (isNews bool) {
	var extra time.Duration
	if s.sent > 0 {
		extra = max(0, m.Time-s.route.usual)
	}
	// What stands out on a quick endpoint is noise on a slow one.
	gap := max(a.gap, time.Duration(slowGapShare*float64(s.route.usual)))
	// Quick errors and empty responses earn nothing.
	if m.Outcome != traces.Useful && extra < gap {
		return false
	}
	request := prefix[len(prefix)-1]
	if a.records[request.Endpoint] == nil {
		a.records[request.Endpoint] = map[string]*[recordKinds]record{}
	}
	var broken []*record
	measurable := false
	for _, c := range a.costsOf(m, extra) {
		records := a.records[request.Endpoint][c.method]
		if records == nil {
			records = &[recordKinds]record{{kind: reached}, {kind: counted, value: leastCount}, {kind: timed, value: float64(leastTime)}}
			a.records[request.Endpoint][c.method] = records
		}
		for kind, value := range [recordKinds]float64{1, float64(c.count), float64(c.time)} {
			r, step := &records[kind], [recordKinds]float64{1, a.tuning.CountStep, a.tuning.TimeStep}[kind]
			if value*step >= r.value && r.holder != nil {
				r.match(request, parent)
			}
			if value > r.value*step {
				r.value, broken = value, append(broken, r)
				isNews = isNews || kind != timed
				measurable = measurable || (kind == counted && c.time >= leastTime/2)
			}
		}
	}
	if len(broken) > 0 {
		e := &entry{tuning: a.tuning, space: s, endpoint: a.w[request.Endpoint], chain: a.w.Chain(prefix), records: broken, retired: float64(extra) >= a.tuning.RetireGaps*float64(gap)}
		if measurable {
			a.noteBursts(e, prefix)
		}
		a.add(e, parent)
		// What the first request reaches is no rarity, however seldom the endpoint is sent.
		for _, r := range broken {
			if s.useful == 0 {
				r.match(request, nil)
				r.match(request, nil)
			}
		}
	}
	return isNews
}

// allocationsEach make one count, so that the few of a small request set no record.
const allocationsEach = 1000

// costsOutside is for a request without a tree. The kind and size of its response stand in for the code that ran,
// and so does each line that ran statements on a table. Their whole texts would make every mix of filters look like new code.
func costsOutside(m traces.Measurement, extra time.Duration) []cost {
	costs := []cost{{"", m.Bytes / 64, extra}, {method: fmt.Sprint(m.Status, bits.Len64(uint64(m.Bytes))/2)}}
	if m.Counts.Allocations > 0 {
		costs = append(costs, cost{method: "allocations", count: m.Counts.Allocations / allocationsEach})
	}
	slots := map[string]int{}
	for _, s := range slices.Concat(m.SQL, m.Calls) {
		site := lineOf(s) + " " + s.Table()
		if slots[site] == 0 {
			slots[site], costs = len(costs), append(costs, cost{method: site})
		}
		costs[slots[site]].count += s.Calls + s.Cached
		costs[slots[site]].time += s.Time
	}
	return costs
}

// costsOf sums a request's work by method.
func (a *archive) costsOf(m traces.Measurement, extra time.Duration) []cost {
	if m.Trace == nil {
		return costsOutside(m, extra)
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

// noteBursts marks an entry that came after many like writes. Those that take no saved
// value may feed it through the visitor's session, or have nothing to do with it.
func (a *archive) noteBursts(e *entry, prefix workload.Sequence) {
	repeated := func(seq workload.Sequence, isWanted func(*workload.Endpoint) bool) (writes workload.Sequence) {
		counts := map[int]int{}
		for _, r := range seq {
			counts[r.Endpoint]++
		}
		return slices.DeleteFunc(slices.Clone(seq[:len(seq)-1]), func(r workload.Request) bool {
			return !a.w[r.Endpoint].Write || counts[r.Endpoint] < a.tuning.Burst/2 || !isWanted(a.w[r.Endpoint])
		})
	}
	e.growing = len(repeated(e.chain, func(*workload.Endpoint) bool { return true })) > 0
	if !e.growing && !e.endpoint.Write {
		e.bursts = repeated(prefix, func(write *workload.Endpoint) bool { return len(write.Needs()) == 0 })
		e.growing = len(e.bursts) > 0
	}
}

func (a *archive) add(e *entry, parent *record) {
	start := inherit(e, parent)
	for _, r := range e.records {
		if old := r.holder; old != nil {
			old.records = slices.DeleteFunc(old.records, func(held *record) bool { return held == r })
			if len(old.records) == 0 {
				a.spent++
			}
		}
		r.holder, r.hits, r.chanceHits, r.weight, r.evidence = e, 0, 0, 1, slices.Clone(start)
	}
	// Sweeping a large archive for each new entry would make the search quadratic.
	if a.spent > len(a.entries)/considered {
		a.entries, a.spent = slices.DeleteFunc(a.entries, func(old *entry) bool { return len(old.records) == 0 }), 0
	}
	a.entries = append(a.entries, e)
}

// considered bounds the work of one pick, which would otherwise grow with the app.
const considered = 256

// pick draws a parent with the record to breed for, or nil if none is worth it. Of a large
// archive it considers the newest entries, and a sample of the others that stands for them all.
func (a *archive) pick(rng *rand.Rand) (picked *entry, target *record) {
	total := 0.0
	consider := func(e *entry, standsFor float64) {
		r, weight := e.rarest()
		total += standsFor * weight
		if rng.Float64()*total < standsFor*weight {
			picked, target = e, r
		}
	}
	newest := a.entries
	if older := len(a.entries) - considered; older > considered {
		for range considered {
			consider(a.entries[rng.Intn(older)], float64(older)/considered)
		}
		newest = a.entries[older:]
	}
	for _, e := range newest {
		consider(e, 1)
	}
	return picked, target
}
