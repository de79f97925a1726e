package gate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gaprof/gaprof/internal/gate/baseline"
	"github.com/gaprof/gaprof/internal/gate/judging"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
)

// maxTried requests to one endpoint are kept, and beyond them any that is slow, stalls or fails, up to twice as many.
const maxTried = 300

func isServed(p baseline.Probe) bool { return p.Outcome == traces.Useful || p.Outcome == traces.Empty }

func isWorthKeeping(kept int, cost judging.Cost, hasFailed bool, limits judging.Limits) bool {
	return kept < maxTried || (kept < 2*maxTried && (cost.MS() >= limits.GapMS || cost.Stalls > 0 || hasFailed))
}

// triedAt returns the requests to an endpoint as a baseline keeps them.
func (l *log) triedAt(endpoint int) (tried []baseline.Probe) {
	for _, r := range l.byEndpoint[endpoint] {
		if isWorthKeeping(len(tried), l.cost(&r.series), slices.ContainsFunc(r.readings, judging.Reading.IsServerError), l.limits) {
			tried = append(tried, l.pinned(&r.series))
		}
	}
	return tried
}

// mergeTried adds later requests to earlier ones. Of two that are the same, it keeps the one with more samples.
func mergeTried(earlier, later []baseline.Probe, limits judging.Limits) []baseline.Probe {
	merged, places := slices.Clone(earlier), map[string]int{}
	for i, p := range earlier {
		places[fmt.Sprint(p.Requests)] = i
	}
	for _, p := range later {
		i, isKnown := places[fmt.Sprint(p.Requests)]
		switch {
		case isKnown && p.Cost.N > merged[i].Cost.N:
			merged[i] = p
		case !isKnown && isWorthKeeping(len(merged), p.Cost, p.Errors > 0, limits):
			merged = append(merged, p)
		}
	}
	return merged
}

// ordinaryCase returns an endpoint's case: of its useful requests that are neither slow nor long, a quick one and a slower one.
// It has no probes if no request was served.
func ordinaryCase(campaign, endpoint string, tried []baseline.Probe, limits judging.Limits) baseline.Case {
	c := baseline.Case{ID: result.Identity(campaign, result.WholeEndpoint, endpoint), Kind: result.WholeEndpoint, Endpoint: endpoint}
	probes := slices.DeleteFunc(slices.Clone(tried), func(p baseline.Probe) bool { return !isServed(p) })
	if len(probes) == 0 {
		return c
	}
	// A request that finds rows shows when the data has gone.
	rank := func(p baseline.Probe) int {
		if p.Content == traces.NoRows {
			return 2*int(p.Outcome) + 1
		}
		return 2 * int(p.Outcome)
	}
	slices.SortStableFunc(probes, func(a, b baseline.Probe) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(len(a.Requests), len(b.Requests)), cmp.Compare(a.Cost.MS(), b.Cost.MS()))
	})
	best := probes[0]
	probes = slices.DeleteFunc(probes, func(p baseline.Probe) bool {
		return rank(p) != rank(best) || len(p.Requests) != len(best.Requests) || p.Cost.MS() > best.Cost.MS()+limits.GapMS/2
	})
	for _, i := range slices.Compact([]int{len(probes) / 4, len(probes) * 3 / 4}) {
		c.Probes = append(c.Probes, probes[i])
	}
	return c
}
