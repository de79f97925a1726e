package loops

import (
	"cmp"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/agent/sites"
	"github.com/gaprof/gaprof/internal/explain/probing"
	"github.com/gaprof/gaprof/internal/source/agent"
	"github.com/gaprof/gaprof/internal/stats"
)

// leastShare of the slow request's time must go to a loop, or to a waste, for it to be named.
const leastShare = 0.1

// loop is one that the slow request spends more time in than its twin does.
type loop struct {
	sheet *agent.Sheet
	site  int
	// slow and twin are its counters in those two requests.
	slow, twin agent.Count
	// slowness is the share of its counts that fall to topics of slow runs only.
	slowness float64
	// These are shares of the slow request's time. own leaves out the loops inside it, and
	// extra the twin's time. idle is the time of all but its rare work.
	own, extra, idle float64
	wastes           []waste
}

// isNamed leaves out a loop that does in slow runs what it does in fast ones, and only waits longer for a callee.
func (l *loop) isNamed() bool { return len(l.wastes) > 0 || l.slowness*l.extra >= leastShare }

func (l *loop) score() float64 {
	if len(l.wastes) > 0 {
		return l.extra
	}
	return l.slowness * l.own
}

// word is a site with a counter.
type word struct {
	sheet *agent.Sheet
	site  int
}

// rank returns the loops that could matter, grouped by method.
func rank(b *probing.Bench, methods []string) (found []*loop) {
	words := wordsOf(b.Runs[0], methods)
	if len(words) == 0 {
		return nil
	}
	var slow, fast [][]float64
	for _, run := range b.Runs {
		counts := make([]float64, len(words))
		for i, w := range words {
			counts[i] = float64(run.Count(w.sheet.Method, w.site).Count)
		}
		if b.IsSlow(run) {
			slow = append(slow, counts)
		} else {
			fast = append(fast, counts)
		}
	}
	slowOnly := slowCounts(slow, fast)
	for _, w := range words {
		if w.sheet.Sites[w.site].Kind != sites.Loop {
			continue
		}
		l := measure(w, b.Like(b.Runs[0]), b.Like(b.Runs[1]))
		var inSlowTopics, all float64
		for i, other := range words {
			if other.sheet == w.sheet && (other.site == w.site || w.sheet.Sites[other.site].Region == w.site) {
				inSlowTopics, all = inSlowTopics+slowOnly[i], all+slow[0][i]
			}
		}
		l.slowness = inSlowTopics / all
		if l.slow.Count > l.slow.Starts && l.extra >= leastShare {
			found = append(found, l)
		}
	}
	return found
}

// wordsOf lists the loops that a run has made, and the arms that it has taken in them.
func wordsOf(run probing.Run, methods []string) (words []word) {
	for _, method := range methods {
		if sheet := run.Counters[method]; sheet != nil {
			for i, site := range sheet.Sites {
				if sheet.Counts[i].Count > 0 && (site.Kind == sites.Loop || site.IsArm() && site.Region >= 0) {
					words = append(words, word{sheet, i})
				}
			}
		}
	}
	return words
}

// measure takes the median share over the slow runs, and the least time over the twin's.
func measure(w word, slow, twins []probing.Run) *loop {
	count := func(run probing.Run) agent.Count { return run.Count(w.sheet.Method, w.site) }
	inTwin := count(slices.MinFunc(twins, func(x, y probing.Run) int { return cmp.Compare(count(x).Whole, count(y).Whole) }))
	share := func(of func(agent.Count) time.Duration) float64 {
		var shares []float64
		for _, run := range slow {
			shares = append(shares, min(1, float64(of(count(run)))/float64(max(1, run.Trace.Nodes[0].Time))))
		}
		return stats.Median(shares)
	}
	return &loop{
		sheet: w.sheet, site: w.site, slow: count(slow[0]), twin: inTwin,
		own:   share(func(c agent.Count) time.Duration { return c.Time }),
		extra: share(func(c agent.Count) time.Duration { return c.Whole - inTwin.Whole }),
		idle:  share(func(c agent.Count) time.Duration { return c.Whole - c.Working }),
	}
}
