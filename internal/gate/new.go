package gate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gaprof/gaprof/internal/gate/baseline"
	"github.com/gaprof/gaprof/internal/gate/judging"
	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/stats"
	"github.com/gaprof/gaprof/traces"
)

const (
	// Up to maxCandidates of the baseline's requests are sent for one new finding, until enoughControls show its cause.
	maxCandidates  = 24
	enoughControls = 3
)

// judgeNewEndpoints gives a verdict on each endpoint that the baseline never saw at work.
func (g *gateRun) judgeNewEndpoints(b *bench) {
	var usual []judging.Cost
	for _, c := range g.base.Cases {
		if c.Kind == result.WholeEndpoint {
			usual = append(usual, c.Probes[0].Cost)
		}
	}
	slices.SortFunc(usual, func(a, b judging.Cost) int { return cmp.Compare(a.LowMS, b.LowMS) })
	var added []*watchedCase
	var probes []*probe
	for i, e := range g.seen.campaign.Workload {
		if g.seen.off[e.Name] || slices.ContainsFunc(g.tried[e.Name], isServed) {
			continue
		}
		c := ordinaryCase(g.base.Campaign, e.Name, g.seen.triedAt(i), g.seen.limits)
		if len(c.Probes) > 0 {
			added = append(added, watch(c, g.reader, g.seen))
			probes = append(probes, added[len(added)-1].probes...)
		} else if len(g.tried[e.Name]) == 0 && len(g.seen.byEndpoint[i]) == 0 {
			v := verdictOn(c)
			v.State, v.Reason = result.New, "not tested: the baseline lacks it, and the budget ended before it was sent; raise it"
			g.gate.Cases = append(g.gate.Cases, v)
		}
	}
	b.batch(probes, batchRounds, batchShare)
	for _, c := range added {
		g.gate.Cases = append(g.gate.Cases, g.judgeNewEndpoint(c, usual))
	}
}

// judgeNewEndpoint holds an endpoint's ordinary requests to the limit of the baseline's typical endpoint. usual is sorted.
func (g *gateRun) judgeNewEndpoint(c *watchedCase, usual []judging.Cost) result.Case {
	v := verdictOn(c.Case)
	v.State, v.Reason = result.New, c.doubt()
	if v.Reason != "" {
		return v
	}
	current := c.current(g.seen)
	g.tried[c.Endpoint] = append(g.tried[c.Endpoint], current.Probes...)
	cost := slices.MinFunc(current.Probes, func(a, b baseline.Probe) int { return cmp.Compare(a.Cost.MS(), b.Cost.MS()) }).Cost
	typicalMS := 0.0
	if len(usual) > 0 {
		typicalMS = usual[(len(usual)-1)/2].MS()
	}
	v.After, v.Limit, v.Level = cost.LowMS, result.Round(g.seen.limits.ForRequest().Above(typicalMS)), c.level(g.seen, "")
	v.Reason = fmt.Sprintf("a new endpoint whose ordinary requests take %s, where the typical one's take %s", phrase.MS(cost.MS()), phrase.MS(typicalMS))
	switch {
	case cost.MS() < v.Limit:
		v.Verdict, v.Reason = result.Pass, "a new endpoint, as quick as the others; pin again to have it watched"
	case cost.NetMS > 0 || cost.MS() >= v.Limit*cost.Machine.Load():
		v.Verdict = result.Regression
	default:
		v.Reason += ", on a busy machine"
	}
	return v
}

// judgeNewFindings gives a verdict on each finding that the baseline lacks.
func (g *gateRun) judgeNewFindings(b *bench, run *result.Run) {
	judge := g.judge()
	for _, f := range run.Findings {
		if g.base.Index(f.ID) >= 0 {
			continue
		}
		c := watch(baseline.CaseOf(f, run, g.seen.campaign.Workload), g.reader, g.seen)
		k, _ := causeOf(c, g.seen) // its requests were just made
		v := verdictOn(c.Case)
		v.State, v.After, v.Level = result.New, f.Slow.MedianMS, level(c.Case)
		switch {
		case !slices.Contains(g.base.Endpoints, f.Endpoint):
			v.Verdict, v.Reason = result.Regression, "a new finding, on an endpoint that the baseline lacks"
		case g.settled.cover(g.seen.find(f.Recipe.Slow), c.Probes[0].Cost) && !k.grows:
			v.Verdict, v.State, v.Reason = result.Pass, result.Known, "it costs no more than what was accepted of its endpoint, or is judged with that"
		case c.goesByMedian():
			g.dateOccasional(&v, c)
		default:
			g.date(b, judge, &v, c, k)
		}
		// Counts and times inside the app make a better baseline than the latencies of its proof.
		if v.Verdict != result.Pass && !c.goesByMedian() && f.Kind != result.Timeout {
			b.batch(c.probes, batchRounds, batchShare)
			if c.doubt() == "" {
				v.Level = c.level(g.seen, "")
			}
		}
		g.gate.Cases, g.settled = append(g.gate.Cases, v), append(g.settled, k)
	}
}

const undated = "a new finding, but the baseline has no request that shows whether its cause is new; fix it, accept it or pin again"

// date tells a new cause from one that was there when the baseline was pinned, but was not found.
func (g *gateRun) date(b *bench, judge judging.Judge, v *result.Case, c *watchedCase, k cause) {
	risen, old := g.summon(b, judge, c, k)
	if r, ok := g.confirmRisen(b, judge, risen); ok {
		r.fill(v)
		r.fail(v, result.New)
		v.Reason = "a new finding: a request of the baseline now " + v.Reason
		return
	}
	for _, p := range risen { // they were slow by chance, and may have been slow for this cause all along
		if r, ok := g.glance(b, judge, p); ok && g.wasSlow(r, k) {
			old = append(old, r)
		}
	}
	switch {
	case len(old) > 0:
		old[0].fill(v)
		v.Expected, v.Limit = 0, 0 // it is not watched yet
		v.Verdict, v.State = result.Pass, result.Known
		v.Reason = fmt.Sprintf("first found now, but such a request already took %s in the baseline; accept it to watch it", phrase.MS(old[0].Before.LowMS))
	case b.Err() != nil:
		v.Reason = "a new finding, but the budget ended before it was compared with the baseline; raise it"
	default:
		v.Reason = undated
	}
}

// summon sends the baseline's requests to a finding's endpoint, those most like the finding's first.
// Of those that show its cause, it returns the ones that look slower than they were, and the rulings on the others.
func (g *gateRun) summon(b *bench, judge judging.Judge, c *watchedCase, k cause) (risen []*probe, old []ruling) {
	distances := map[*probe]float64{}
	candidates := slices.Clone(g.referencesOf(c.Endpoint))
	for _, p := range candidates {
		distances[p] = c.Probes[0].Requests.Distance(p.Requests, c.Cause.Parameters)
	}
	slices.SortStableFunc(candidates, func(a, b *probe) int { return cmp.Compare(distances[a], distances[b]) })
	twinMS := c.Probes[baseline.Twin].Cost.LowMS
	for _, p := range candidates[:min(len(candidates), maxCandidates)] {
		r, ok := g.glance(b, judge, p)
		if p.Outcome == traces.TimedOut && distances[p] < 1 {
			old = append(old, ruling{Ruling: judging.Ruling{Before: p.Cost, After: c.Probes[0].Cost}})
		}
		if !ok {
			continue
		}
		// Where no method tells, because there is none or it may hold other causes too, the choices must be the same.
		sent := g.seen.find(p.seq)
		shows := k.holds(sent, r.After.MS())
		if k.method == nil || sent.slow == nil || !sent.slow.IsExact() {
			shows = distances[p] < 1 && p.latencyMS() >= twinMS+judge.GapMS/2
		}
		switch {
		case shows && r.IsPast():
			risen = append(risen, p)
		case shows && g.wasSlow(r, k):
			old = append(old, r)
		}
		if len(risen) == enoughControls || len(old) >= 2*enoughControls || (len(risen) > 0 && p.timesOut()) {
			break
		}
	}
	return risen, old
}

// wasSlow reports whether a control cost as much in the baseline. One that was slow for a known cause says nothing of another, unless a method tells them apart.
func (g *gateRun) wasSlow(r ruling, k cause) bool {
	isKnown := k.method == nil && g.known.cover(g.seen.find(r.probe.seq), r.Before)
	return !r.IsPast() && r.Before.MS() >= g.seen.limits.GapMS/2 && !isKnown
}

// dateOccasional judges a new finding of a cold cache or of contention. No control shows those on demand,
// so it goes by whether the baseline's requests were as slow when they were first sent.
func (g *gateRun) dateOccasional(v *result.Case, c *watchedCase) {
	var times []float64
	floor := c.Probes[0].Cost.MedianMS / g.seen.limits.RequestRatio
	for _, p := range g.referencesOf(c.Endpoint) {
		once := p.Cost.StallMS
		if p.Cost.N == 1 && !g.known.cover(&request{series: p.series}, p.Cost) {
			once = p.Cost.MS()
		}
		if once >= floor {
			times = append(times, once)
		}
	}
	v.Reason = "a new finding, and no request of the baseline was as slow now and then; fix it, accept it or pin again"
	if len(times) >= enoughControls {
		v.Verdict, v.State, v.Before = result.Pass, result.Known, stats.Median(times)
		v.Reason = fmt.Sprintf("first found now, but %d requests of the baseline were as slow once; accept it to watch it", len(times))
	}
}
