package allocations

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gaprof/gaprof/internal/result"
)

const maxMarks = 16

// picture gives a its leaks and its heap. The marks are the leaks, and then the lines that keep or allocate the most.
func (l lines) picture(a *result.Allocations, replays, twins series) {
	first, last, fates := replays[0], replays.at(1), fates(replays, twins)
	weight := func(line string) float64 {
		return max(0, last.live.since(first.live, line).Bytes) + last.allocated.since(first.allocated, line).Bytes/float64(max(1, last.replays))
	}
	var leaks, others []string
	for _, line := range slices.SortedFunc(maps.Keys(fates), func(x, y string) int { return cmp.Or(cmp.Compare(weight(y), weight(x)), cmp.Compare(x, y)) }) {
		if fates[line] == result.Leaked {
			leaks = append(leaks, line)
		} else if weight(line) > 0 {
			others = append(others, line)
		}
	}
	marks := slices.Concat(leaks, others)[:min(len(leaks)+len(others), maxMarks)]
	a.Leaks, a.Heap.Marks = []result.Leak{}, []result.HeapMark{}
	for _, line := range leaks {
		a.Leaks = append(a.Leaks, result.Leak{CodeSite: l.site(line, first.live, last.live), BytesPerReplay: int64(replays.gain(line, 0.5, 1).Bytes), Replays: last.replays})
	}
	for _, line := range marks {
		site := l.site(line, first.live, last.live)
		if fates[line] == result.Collected {
			site = l.site(line, first.allocated, last.allocated)
		}
		a.Heap.Marks = append(a.Heap.Marks, result.HeapMark{CodeSite: site, Fate: fates[line]})
	}
	for _, m := range replays {
		shown := result.HeapMoment{Replays: m.replays, HeapBytes: int64(m.heap), Live: []result.Allocated{}, Allocated: []result.Allocated{}}
		for _, line := range marks {
			shown.Live = append(shown.Live, rounded(m.live.since(first.live, line)))
			shown.Allocated = append(shown.Allocated, rounded(m.allocated.since(first.allocated, line)))
		}
		a.Heap.Moments = append(a.Heap.Moments, shown)
	}
}
