package allocations

import (
	"fmt"
	"slices"

	"github.com/gaprof/gaprof/internal/goruntime"
	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
)

// summary says in one sentence how much is allocated, where, and whether it is let go of.
func summary(a *result.Allocations, writes bool) string {
	sentence := fmt.Sprintf("It allocates %s against its twin's %s", phrase.Bytes(a.Slow.Bytes), phrase.Bytes(a.Twin.Bytes))
	if a.Twin.Bytes == 0 && a.SampleBytes > 1 {
		sentence = fmt.Sprintf("It allocates %s, and its twin too little to sample", phrase.Bytes(a.Slow.Bytes))
	}
	if len(a.Sites) > 0 {
		sentence += fmt.Sprintf("; %s is from %s", phrase.Bytes(a.Sites[0].Slow.Bytes), goruntime.Place(a.Sites[0].CodeSite))
	}
	replays := a.Heap.Moments[len(a.Heap.Moments)-1].Replays
	switch {
	case len(a.Leaks) > 0:
		sentence += fmt.Sprintf("; %s leaks %s in each of %d replays", goruntime.Place(a.Leaks[0].CodeSite), phrase.Bytes(a.Leaks[0].BytesPerReplay), replays)
		if writes {
			sentence += ", unless that is data which its writes are meant to keep"
		}
	case replays < leastReplays:
		sentence += "; there was no time for enough replays to tell whether anything leaks"
	case slices.ContainsFunc(a.Heap.Marks, func(m result.HeapMark) bool { return m.Fate == result.Growing }):
		sentence += fmt.Sprintf("; %d replays did not tell whether what it keeps is a leak", replays)
	default:
		sentence += fmt.Sprintf("; no leak showed in %d replays", replays)
	}
	return sentence + "."
}
