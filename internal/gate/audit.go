package gate

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/gate/baseline"
	"github.com/gaprof/gaprof/internal/gate/judging"
	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	// nearMargin is how much further than the nearest a request of the baseline may lie and still be a neighbour. Another choice lies 1 further.
	nearMargin = 0.25
	// repeats that are all slow show that an input is, and not chance.
	repeats = 3
	// maxCover controls are sent to try each value of a request that nothing accounts for.
	maxCover = 6
)

// audit accounts for all that was sent to one endpoint: whatever was slower than
// the baseline's requests, or failed where they did not, needs an explanation.
type audit struct {
	*gateRun
	bench    *bench
	judge    judging.Judge
	index    int
	endpoint *workload.Endpoint
	// references are the baseline's requests to the endpoint.
	references     []*probe
	settled, known causes
	// allowances are the accepted cases of the endpoint's other requests, by kind.
	allowances map[string]baseline.Case
}

// auditEndpoints adds a case for whatever the baseline's cases and the new findings do not account for.
func (g *gateRun) auditEndpoints(b *bench) {
	hasFailed, allowances := map[string]bool{}, map[string]map[string]baseline.Case{}
	for _, v := range g.gate.Cases {
		// A case that fails says more than its side effects would.
		hasFailed[v.Endpoint] = hasFailed[v.Endpoint] || v.Verdict == result.Regression || (v.Verdict != result.Pass && v.Kind == result.WholeEndpoint)
	}
	for _, c := range g.cases {
		if c.IsAllowance() && allowances[c.Endpoint] == nil {
			allowances[c.Endpoint] = map[string]baseline.Case{}
		}
		if c.IsAllowance() {
			allowances[c.Endpoint][c.Kind] = c.Case
		}
	}
	judge, drifts := g.judge(), g.drifts()
	for i, e := range g.seen.campaign.Workload {
		if hasFailed[e.Name] || g.seen.off[e.Name] {
			continue
		}
		drift, isDrifting := drifts[e.Name]
		a := &audit{g, b, judge, i, e, g.referencesOf(e.Name), append(g.settled.concerning(i), drift...), g.known.concerning(i), allowances[e.Name]}
		a.report(result.Errors, a.checkResponses())
		kind, v := result.SomeInputs, a.checkTimes()
		if v == nil {
			a.report(kind, nil)
			kind, v = result.Stalls, a.checkStalls()
		}
		if isDrifting {
			doubtDrift(v)
		}
		a.report(kind, v)
	}
}

// report adds the verdict on one kind of trouble. If there was none, it only mentions an acceptance.
func (a *audit) report(kind string, v *result.Case) {
	accepted, isAccepted := a.allowances[kind]
	if v == nil && isAccepted {
		v = new(verdictOn(accepted))
		v.Verdict, v.Reason, v.Before = result.Pass, "accepted: "+accepted.Accepted, accepted.Probes[0].Cost.LowMS
	}
	if v != nil {
		a.gate.Cases = append(a.gate.Cases, *v)
	}
}

// trouble returns an inconclusive verdict on a kind of trouble. Accepting it allows what the example shows.
func (a *audit) trouble(kind string, example baseline.Probe, reason string) *result.Case {
	c := baseline.Case{ID: result.Identity(a.base.Campaign, kind, a.endpoint.Name), Kind: kind, Endpoint: a.endpoint.Name, Probes: []baseline.Probe{example}}
	if kind == result.Errors { // each status is accepted by itself
		c.Probes = append(c.Probes, a.allowances[kind].Probes...)
	}
	v := verdictOn(c)
	v.State, v.After, v.Reason, v.Level = result.New, example.Cost.LowMS, reason, level(c)
	return &v
}

// describe names the last request of a recipe by its values.
func describe(recipe baseline.Recipe) string {
	values, _ := url.QueryUnescape(recipe[len(recipe)-1].Values) // Write has escaped them
	shown := slices.DeleteFunc(strings.Split(values, "&"), func(v string) bool { return v == "" || strings.Contains(v, ".given=") })
	if len(shown) == 0 {
		return "the request"
	}
	return "the request with " + phrase.Clip(strings.ReplaceAll(strings.Join(shown, ", "), ".choice=", "="), 120)
}

// byDistance returns the references, those most like a sequence first, and how many of them are its neighbours.
func (a *audit) byDistance(seq workload.Sequence) (sorted []*probe, neighbours int) {
	type placed struct {
		*probe
		distance float64
	}
	all := make([]placed, len(a.references))
	for i, p := range a.references {
		longer, shorter := float64(max(len(seq), len(p.seq))), float64(min(len(seq), len(p.seq)))
		all[i] = placed{p, a.endpoint.Distance(seq.Last(), p.seq.Last()) + (longer-shorter)/longer}
	}
	slices.SortStableFunc(all, func(x, y placed) int { return cmp.Compare(x.distance, y.distance) })
	for i, p := range all {
		sorted = append(sorted, p.probe)
		if p.distance <= all[0].distance+nearMargin && i < repeats {
			neighbours++
		}
	}
	return sorted, neighbours
}

// checkTimes looks into each request that was slow every time that it was sent, the slowest first.
func (a *audit) checkTimes() *result.Case {
	if len(a.references) == 0 {
		return nil // its errors or its being new have a verdict
	}
	quickest := slices.MinFunc(a.references, func(x, y *probe) int { return cmp.Compare(x.Cost.MS(), y.Cost.MS()) })
	costs := map[*request]float64{}
	suspects := slices.DeleteFunc(slices.Clone(a.seen.byEndpoint[a.index]), func(r *request) bool {
		cost := a.seen.cost(&r.series)
		costs[r] = max(cost.LowMS, cost.LatencyMS)
		return costs[r] < max(quickest.Cost.MS()+a.judge.GapMS, a.randomDelays[a.endpoint.Name])
	})
	slices.SortStableFunc(suspects, func(x, y *request) int { return cmp.Compare(costs[y], costs[x]) })
	for _, r := range suspects {
		if v := a.examine(r); v != nil {
			return v
		}
	}
	return nil
}

// against rules on a request as if it were the neighbour that excuses it best.
func (a *audit) against(neighbours []*probe, r *request) (best judging.Ruling) {
	cost := a.seen.cost(&r.series)
	for i, p := range neighbours {
		ruling := a.judge.Rule(p.Cost, cost, a.judge.ForRequest())
		if !ruling.IsPast() {
			return ruling
		}
		if i == 0 || ruling.Verdict < best.Verdict {
			best = ruling
		}
	}
	return best
}

// examine returns a verdict on a slow request, unless something accounts for it. The cheapest explanations are tried first.
func (a *audit) examine(r *request) *result.Case {
	sorted, count := a.byDistance(r.seq)
	neighbours, cost := sorted[:count], a.seen.cost(&r.series)
	if sorted[0].Cost.Inside && !cost.Inside && a.against(neighbours, r).IsPast() { // it has only been sent untraced
		a.bench.send(r.seq, false)
		cost = a.seen.cost(&r.series)
	}
	if !a.against(neighbours, r).IsPast() || a.settled.cover(r, cost) {
		return nil
	}
	if v := a.sendControls(sorted[:1]); v != nil {
		return v
	}
	if a.known.cover(r, cost) {
		return nil
	}
	sendings := repeats
	if cost.LowMS >= a.judge.LongMS {
		sendings = expensiveRounds
	}
	for sent := len(r.readings); sent < sendings && a.against(neighbours, r).IsPast(); sent++ {
		had := len(r.readings)
		if s, _ := a.bench.send(r.seq, false); s.WasSent() && len(r.readings) == had { // the log took it for a shorter chain
			r.add(judging.ReadSample(s), a.seen.calibrator.Mark())
		}
	}
	if !a.against(neighbours, r).IsPast() {
		return nil // it is a stall, and is counted as one
	}
	if v := a.sendControls(a.covering(r.seq, sorted)); v != nil {
		return v
	}
	example := a.seen.pinned(&r.series)
	took := describe(example.Requests) + " took " + phrase.MS(example.Cost.LowMS)
	if example.Outcome == traces.TimedOut {
		took = describe(example.Requests) + " timed out"
	}
	reason := fmt.Sprintf("%s, where the nearest request of the baseline took %s", took, phrase.MS(sorted[0].Cost.LowMS))
	switch {
	case a.bench.Err() != nil:
		reason += ", and the gate ended before that was explained"
	case example.Cost.MS() <= a.judge.ForRequest().Above(a.usualCeiling()):
		return nil
	default:
		reason += "; the baseline has no request that shows whether that is new, so fix it, accept it or pin again"
	}
	v := a.trouble(result.SomeInputs, example, reason)
	v.Before = sorted[0].Cost.LowMS
	return v
}

// sendControls sends controls, and returns a verdict if one has become slower.
func (a *audit) sendControls(controls []*probe) *result.Case {
	for _, p := range controls {
		if r, ok := a.glance(a.bench, a.judge, p); !ok || !r.IsPast() || a.settled.cover(a.seen.find(p.seq), r.After) {
			continue
		}
		if r, ok := a.confirmRisen(a.bench, a.judge, []*probe{p}); ok {
			v := a.trouble(result.SomeInputs, a.seen.pinned(&p.series), "")
			r.fill(v)
			r.fail(v, result.Worse)
			v.Reason = describe(p.Requests) + " " + v.Reason
			return v
		}
	}
	return nil
}

// covering returns a few references, the nearest first, that together have each trait of a sequence's last request.
func (a *audit) covering(seq workload.Sequence, sorted []*probe) (controls []*probe) {
	missing := a.endpoint.Traits(seq.Last())
	for _, p := range sorted {
		traits, before := a.endpoint.Traits(p.seq.Last()), len(missing)
		missing = slices.DeleteFunc(missing, func(t workload.Trait) bool { return slices.Contains(traits, t) })
		if len(missing) < before && len(controls) < maxCover {
			controls = append(controls, p)
		}
	}
	return controls
}

// usualCeiling is the most that the baseline's requests cost without any finding as their cause. The very slowest may have been a stall.
func (a *audit) usualCeiling() float64 {
	var first, second float64
	for _, p := range a.references {
		if !slices.ContainsFunc(slices.Concat(a.known, a.settled), func(k cause) bool { return k.resembles(p.seq) }) {
			first, second = max(first, p.Cost.MS()), max(second, min(first, p.Cost.MS()))
		}
	}
	return second
}
