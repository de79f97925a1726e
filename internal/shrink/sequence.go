// Package shrink makes a slow sequence as small as it can be, and finds its twin: the one change that
// makes it fast. It is given functions that measure, and knows nothing of times, budgets or reports.
// What a simpler request is, it asks of workload.
package shrink

import (
	"slices"

	"github.com/gaprof/gaprof/workload"
)

// Minimize deletes the earlier requests that a slow sequence does not need: first by endpoint, since few of
// those matter, and then among the repeats of each. It returns the last sequence that isSlow accepted, or else seq.
func Minimize(w workload.Workload, seq workload.Sequence, isSlow func(workload.Sequence) bool) workload.Sequence {
	m := &minimizer{w, seq, isSlow}
	var reads, writes []int
	for _, r := range seq.Earlier() {
		group := &reads
		if w[r.Endpoint].Write {
			group = &writes
		}
		if !slices.Contains(*group, r.Endpoint) {
			*group = append(*group, r.Endpoint)
		}
	}
	// Reads seldom leave a mark, so they go first and together.
	for _, group := range [][]int{reads, writes} {
		eliminate(group, func(endpoints []int) bool {
			return m.cut(func(_ int, r workload.Request) bool { return slices.Contains(endpoints, r.Endpoint) })
		})
	}
	for _, endpoint := range slices.Concat(reads, writes) {
		m.thin(endpoint)
	}
	return m.seq
}

type minimizer struct {
	workload workload.Workload
	seq      workload.Sequence
	isSlow   func(workload.Sequence) bool
}

// eliminate tries to remove all items, and where that fails each half of them in turn.
func eliminate[T any](items []T, remove func([]T) bool) {
	if len(items) > 0 && !remove(items) {
		bisect(items, remove)
	}
}

// bisect is eliminate for items that are known not to be removable all at once.
func bisect[T any](items []T, remove func([]T) bool) {
	if len(items) < 2 {
		return
	}
	left, right := items[:len(items)/2], items[len(items)/2:]
	if remove(left) {
		bisect(right, remove)
		return
	}
	eliminate(right, remove)
	bisect(left, remove)
}

// cut reports whether the sequence stays slow without some of its earlier requests, and then leaves them out.
func (m *minimizer) cut(drop func(i int, r workload.Request) bool) bool {
	seq := without(m.workload, m.seq, drop)
	return len(seq) >= len(m.seq) || m.adopt(seq)
}

func (m *minimizer) adopt(seq workload.Sequence) bool {
	isSlow := m.isSlow(seq)
	if isSlow {
		m.seq = seq
	}
	return isSlow
}

// thin halves the repeats of an endpoint while one half will do. If their number
// is what matters, it makes them all alike, which reads better.
func (m *minimizer) thin(endpoint int) {
	at := places(m.seq, endpoint)
	drops := func(chunk []int) bool {
		before := len(m.seq)
		return m.cut(func(i int, _ workload.Request) bool { return slices.Contains(chunk, i) }) && len(m.seq) < before
	}
	if len(at) > 2 && drops(at[:len(at)-1]) {
		return
	}
	for len(at) > 1 && (drops(at[:len(at)/2]) || drops(at[len(at)/2:])) {
		at = places(m.seq, endpoint)
	}
	alike := slices.Clone(m.seq)
	for _, i := range at {
		alike[i] = alike[at[len(at)-1]]
	}
	if len(at) > 2 && m.workload.Hash(alike) != m.workload.Hash(m.seq) {
		m.adopt(alike)
	}
}

// without drops earlier requests, but for those that supply the ones that stay.
func without(w workload.Workload, seq workload.Sequence, drop func(i int, r workload.Request) bool) workload.Sequence {
	var kept workload.Sequence
	for i, r := range seq {
		if i == len(seq)-1 || !drop(i, r) {
			kept = append(kept, r)
		}
	}
	repaired := w.Repair(kept, func(consumer int, name string) (workload.Request, bool) {
		// The supplier is the latest before the consumer's own latest request.
		seen := false
		for _, r := range slices.Backward(seq) {
			if seen && w[r.Endpoint].Supplies(w[consumer], name) {
				return r, true
			}
			seen = seen || r.Endpoint == consumer
		}
		return workload.Request{}, false
	})
	if len(repaired) == 0 || repaired.Last().Endpoint != seq.Last().Endpoint {
		return seq
	}
	return repaired
}

// places lists where an endpoint stands among the earlier requests.
func places(seq workload.Sequence, endpoint int) (at []int) {
	for i, r := range seq.Earlier() {
		if r.Endpoint == endpoint {
			at = append(at, i)
		}
	}
	return at
}

// MostRepeated returns the endpoint that the earlier requests of a sequence call most often.
func MostRepeated(seq workload.Sequence) (endpoint, repeats int) {
	counts := map[int]int{}
	for _, r := range seq.Earlier() {
		counts[r.Endpoint]++
		if counts[r.Endpoint] > repeats {
			endpoint, repeats = r.Endpoint, counts[r.Endpoint]
		}
	}
	return endpoint, repeats
}

// WithRepeats keeps only the first n of the earlier requests to an endpoint.
func WithRepeats(w workload.Workload, seq workload.Sequence, endpoint, n int) workload.Sequence {
	at := places(seq, endpoint)
	return without(w, seq, func(i int, _ workload.Request) bool { return slices.Contains(at[min(n, len(at)):], i) })
}
