package confirm

import (
	"slices"

	"github.com/gaprof/gaprof/workload"
)

// shrink deletes the earlier requests that the slowness does not need: first by
// endpoint, since few of those matter, and then among the repeats of each.
func (t *trial) shrink() {
	if len(t.slow.seq) == 1 || t.isDear() {
		return
	}
	var endpoints []int
	for _, r := range earlier(t.slow.seq) {
		if !slices.Contains(endpoints, r.Endpoint) {
			endpoints = append(endpoints, r.Endpoint)
		}
	}
	// Reads seldom leave a mark, so they go first and together.
	reads := slices.DeleteFunc(slices.Clone(endpoints), func(e int) bool { return t.Workload[e].Write })
	writes := slices.DeleteFunc(endpoints, func(e int) bool { return !t.Workload[e].Write })
	for _, group := range [][]int{reads, writes} {
		eliminate(group, func(chunk []int) bool {
			return t.cut(func(_ int, r workload.Request) bool { return slices.Contains(chunk, r.Endpoint) })
		})
	}
	for _, endpoint := range slices.Concat(reads, writes) {
		t.thin(endpoint)
	}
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

func earlier(seq workload.Sequence) workload.Sequence { return seq[:len(seq)-1] }

// without drops earlier requests, but for those that supply the ones that stay.
func (t *trial) without(drop func(i int, r workload.Request) bool) workload.Sequence {
	var seq workload.Sequence
	for i, r := range t.slow.seq {
		if i == len(t.slow.seq)-1 || !drop(i, r) {
			seq = append(seq, r)
		}
	}
	repaired := t.Workload.Repair(seq, func(consumer int, name string) (workload.Request, bool) {
		// The supplier is the latest before the consumer's own latest request.
		seen := false
		for _, r := range slices.Backward(t.slow.seq) {
			if seen && t.Workload[r.Endpoint].Supplies(t.Workload[consumer], name) {
				return r, true
			}
			seen = seen || r.Endpoint == consumer
		}
		return workload.Request{}, false
	})
	if last := len(repaired) - 1; last < 0 || repaired[last].Endpoint != t.file.endpoint {
		return t.slow.seq
	}
	return repaired
}

// cut reports whether the sequence stays slow without some of its earlier requests, and then leaves them out.
func (t *trial) cut(drop func(i int, r workload.Request) bool) bool {
	seq := t.without(drop)
	if len(seq) >= len(t.slow.seq) {
		return true
	}
	_, ok := t.adopt(seq)
	return ok
}

// places lists where an endpoint stands among the earlier requests.
func places(seq workload.Sequence, endpoint int) (at []int) {
	for i, r := range earlier(seq) {
		if r.Endpoint == endpoint {
			at = append(at, i)
		}
	}
	return at
}

// thin halves the repeats of an endpoint while one half will do. If their number
// is what matters, it makes them all alike, which reads better.
func (t *trial) thin(endpoint int) {
	at := places(t.slow.seq, endpoint)
	dropping := func(chunk []int) bool {
		before := len(t.slow.seq)
		return t.cut(func(i int, _ workload.Request) bool { return slices.Contains(chunk, i) }) && len(t.slow.seq) < before
	}
	if len(at) > 2 && dropping(at[:len(at)-1]) {
		return
	}
	for len(at) > 1 && (dropping(at[:len(at)/2]) || dropping(at[len(at)/2:])) {
		at = places(t.slow.seq, endpoint)
	}
	if at = places(t.slow.seq, endpoint); len(at) > 2 {
		alike := slices.Clone(t.slow.seq)
		for _, i := range at {
			alike[i] = alike[at[len(at)-1]]
		}
		if t.Workload.Hash(alike) != t.Workload.Hash(t.slow.seq) {
			t.adopt(alike)
		}
	}
}
