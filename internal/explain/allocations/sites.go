package allocations

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/goruntime"
	"github.com/gaprof/gaprof/internal/result"
)

const (
	maxSites = 10
	// A line is shown if its extra bytes or objects are a shownShare-th of all that the slow sequence allocates.
	shownShare = 50
	// leastExtra bytes are more than a buffer that one request happened to need.
	leastExtra = 8 << 10
	// sigmas is how many standard errors of sampling a difference must exceed.
	sigmas = 3
)

// lines has the stacks that lead to each line of the app, by goruntime.Stack.Line and then by Context.
type lines map[string]map[string]goruntime.Stack

// moment is a heap, by line.
type moment struct {
	replays         int
	heap            float64
	total           goruntime.Amount
	allocated, live ledger
}

// ledger has amounts by line and then by context.
type ledger map[string]map[string]goruntime.Amount

func (l ledger) add(line, context string, amount goruntime.Amount) {
	if l[line] == nil {
		l[line] = map[string]goruntime.Amount{}
	}
	l[line][context] = l[line][context].Plus(1, amount)
}

// since returns what a line has gained.
func (l ledger) since(earlier ledger, line string) (gain goruntime.Amount) {
	for context, amount := range l[line] {
		gain = gain.Plus(1, amount.Since(earlier[line][context]))
	}
	return gain
}

func (l lines) moment(heap goruntime.Heap, rate, replays int) moment {
	m := moment{replays, heap.Live, heap.Total, ledger{}, ledger{}}
	for _, s := range heap.Samples {
		line, context := s.Stack.Line(), s.Stack.Context()
		if l[line] == nil {
			l[line] = map[string]goruntime.Stack{}
		}
		l[line][context] = s.Stack
		m.allocated.add(line, context, goruntime.Estimate(s.Allocated, s.Size, rate))
		m.live.add(line, context, goruntime.Estimate(s.Allocated-s.Freed, s.Size, rate))
	}
	return m
}

// site describes a line with the stack that has gained the most.
func (l lines) site(line string, before, after ledger) result.CodeSite {
	gain := func(context string) float64 { return after[line][context].Bytes - before[line][context].Bytes }
	return l[line][slices.MaxFunc(slices.Sorted(maps.Keys(l[line])), func(a, b string) int { return cmp.Compare(gain(a), gain(b)) })].Site()
}

// usage is the heap before and after some sendings, which took so long.
type usage struct {
	before, after moment
	time          time.Duration
}

func (u usage) allocated(line string) goruntime.Amount {
	return u.after.allocated.since(u.before.allocated, line)
}

// perSending returns what a line allocates for one sending, beyond what it would have with no request.
func (u usage) perSending(line string, idle usage) goruntime.Amount {
	own := u.allocated(line)
	if background := idle.allocated(line); background.Bytes > 0 {
		// A job that runs now and then falls unevenly into the two times, so a line that is mostly its own is left out whole.
		share := u.time.Seconds() / idle.time.Seconds()
		own = own.Plus(-share, background)
		if own.Bytes < 2*max(share, 1)*background.Bytes {
			return goruntime.Amount{}
		}
	}
	return goruntime.Amount{}.Plus(1/float64(u.after.replays), own)
}

func rounded(a goruntime.Amount) result.Allocated {
	return result.Allocated{Bytes: int64(math.Round(max(a.Bytes, 0))), Objects: int64(math.Round(max(a.Objects, 0)))}
}

// compare gives a its totals and its sites.
func (l lines) compare(a *result.Allocations, slowUsage, twinUsage, idle usage) {
	var slowTotal, twinTotal goruntime.Amount
	for line := range l {
		slowTotal, twinTotal = slowTotal.Plus(1, slowUsage.perSending(line, idle)), twinTotal.Plus(1, twinUsage.perSending(line, idle))
	}
	a.Slow, a.Twin, a.Sites = rounded(slowTotal), rounded(twinTotal), []result.AllocationSite{}
	for _, line := range slices.Sorted(maps.Keys(l)) {
		slow, twin := slowUsage.perSending(line, idle), twinUsage.perSending(line, idle)
		extra := slow.Plus(-1, twin)
		isClear := extra.Bytes >= max(leastExtra, twin.Bytes/2, sigmas*math.Sqrt(extra.Variance))
		if isClear && (shownShare*extra.Bytes >= slowTotal.Bytes || shownShare*extra.Objects >= slowTotal.Objects) {
			site := l.site(line, slowUsage.before.allocated, slowUsage.after.allocated)
			a.Sites = append(a.Sites, result.AllocationSite{CodeSite: site, Slow: rounded(slow), Twin: rounded(twin)})
		}
	}
	slices.SortStableFunc(a.Sites, func(x, y result.AllocationSite) int {
		return cmp.Compare(y.Slow.Bytes-y.Twin.Bytes, x.Slow.Bytes-x.Twin.Bytes)
	})
	a.Sites = a.Sites[:min(len(a.Sites), maxSites)]
}
