package allocations

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/gaprof/gaprof/internal/goruntime"
	"github.com/gaprof/gaprof/internal/result"
)

// summary says in one sentence how much is allocated, where, and whether it is let go of.
func summary(a *result.Allocations, writes bool) string {
	sentence := fmt.Sprintf("It allocates %s against its twin's %s", size(a.Slow.Bytes), size(a.Twin.Bytes))
	if len(a.Sites) > 0 {
		sentence += fmt.Sprintf(", %s of that in %s", size(a.Sites[0].Slow.Bytes), goruntime.Place(a.Sites[0].CodeSite))
	}
	replays := a.Heap.Moments[len(a.Heap.Moments)-1].Replays
	growing := slices.IndexFunc(a.Heap.Marks, func(m result.HeapMark) bool { return m.Fate == result.Growing })
	switch {
	case len(a.Leaks) > 0:
		sentence += fmt.Sprintf("; %s leaks %s in each of %d replays", goruntime.Place(a.Leaks[0].CodeSite), size(a.Leaks[0].BytesPerReplay), replays)
		if writes {
			sentence += ", unless that is data which its writes are meant to keep"
		}
	case growing >= 0 || replays < leastReplays:
		sentence += fmt.Sprintf("; %d replays did not tell whether anything leaks", replays)
	default:
		sentence += fmt.Sprintf("; no leak showed in %d replays", replays)
	}
	return sentence + "."
}

func size(bytes int64) string { return humanize.Bytes(uint64(bytes)) }
