package gate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gaprof/gaprof/internal/gate/baseline"
	"github.com/gaprof/gaprof/internal/gate/judging"
	"github.com/gaprof/gaprof/internal/result"
)

// maxWitnesses are measured for one new finding.
const maxWitnesses = 3

func newCase(f result.Finding, verdict, state, reason string) result.Case {
	return result.Case{Finding: f.ID, Verdict: verdict, State: state, Reason: reason, Kind: f.Kind, Endpoint: f.Endpoint, Method: f.Method, After: f.Slow.MedianMS}
}

// judgeNew tells a new cause from one that was there when the baseline was pinned, but was not found. It takes a share of
// what is left of the budget. Only a witness makes it a regression: a request that was fast then, and is slow now.
func (n *night) judgeNew(b *bench, f result.Finding, share float64) result.Case {
	found := baseline.CaseOf(f, b.campaign.Workload)
	v := newCase(f, result.Regression, result.New, "a new finding, on an endpoint that the baseline lacks")
	if slices.Contains(n.base.Endpoints, f.Endpoint) {
		v = n.hear(b, f, n.summon(b, found, share/2), share/4)
	}
	probes := b.probes(found)
	if b.sit(probes, nightRounds, share/2); probes[0].doubt() == "" && probes[1].doubt() == "" {
		v.Level = level(found, []baseline.Probe{probes[0].tonight(b.source), probes[1].tonight(b.source)}, n.judge)
	}
	return v
}

// summon sends the baseline's requests to a finding's endpoint, those most like the finding's
// first. It returns those that show its cause tonight, with the steepest rise first.
func (n *night) summon(b *bench, found baseline.Case, share float64) (witnesses []*probe) {
	type candidate struct {
		baseline.Probe
		distance float64
	}
	var candidates []candidate
	for _, p := range n.base.Tried {
		if p.Endpoint() == found.Endpoint {
			candidates = append(candidates, candidate{p, found.Probes[0].Requests.Distance(p.Requests, found.Cause.Parameters)})
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.distance, b.distance) })
	requests, left := b.app.Left()
	rises, risen := map[*probe]float64{}, 0
	for _, c := range candidates {
		if r, d := b.app.Left(); risen == maxWitnesses || float64(r) < (1-share)*float64(requests) || float64(d) < (1-share)*float64(left) {
			break
		}
		p := b.probe(c.Probe)
		if b.send(p); len(p.fitting()) == 0 || !shows(b, p, found, c.distance) {
			continue
		}
		witnesses, rises[p] = append(witnesses, p), p.tonight(b.source).Cost.LowMS/p.Cost.LowMS
		if rises[p] >= 2*requestRatio {
			risen++
		}
	}
	slices.SortStableFunc(witnesses, func(a, b *probe) int { return cmp.Compare(rises[b], rises[a]) })
	return witnesses[:min(len(witnesses), maxWitnesses)]
}

// shows reports whether a probe that was sent once is slow for the reason that a finding is. Where the
// method does not tell, because there is none or it may hold other causes too, the choices must be the same.
func shows(b *bench, p *probe, found baseline.Case, distance float64) bool {
	m, cause, gap := p.records[0].Last(), found.Cause, b.campaign.Threshold.Gap
	if (len(cause.Path) <= 1 || cause.InSQL || m.Trace == nil) && distance >= 1 {
		return false
	}
	if cause.Method != nil && m.Trace != nil {
		return m.Trace.Within(cause.Method) >= gap/2
	}
	return result.MS(m.Time-gap/2) >= found.Probes[1].Cost.MedianMS
}

// hear measures the witnesses again, and gives the verdict on a finding that the baseline lacks.
func (n *night) hear(b *bench, f result.Finding, witnesses []*probe, share float64) result.Case {
	v := newCase(f, result.Inconclusive, result.New, "a new finding, but the baseline has no request that shows whether its cause is new; fix it, accept it or pin again")
	if len(witnesses) == 0 {
		return v
	}
	b.sit(witnesses, nightRounds, share)
	gap, tonight := result.MS(b.campaign.Threshold.Gap), *n.judge
	var rulings []ruling
	for _, p := range witnesses {
		if p.doubt() != "" {
			continue
		}
		tonight.Yardstick = b.yardstickMS() / n.base.YardstickMS
		pair := judging.Probe{Endpoint: f.Endpoint, Before: p.Cost, After: p.tonight(b.source).Cost}
		if pair.After.LowMS >= gap/2+min(f.Fast.MedianMS, pair.Before.LowMS)/2 { // or else it was slow once, by chance
			rulings = append(rulings, rule(&tonight, pair, judging.Limit{Ratio: requestRatio, GapMS: gap / 2}, "a new finding: a request of the baseline now "))
		}
	}
	if len(rulings) == 0 {
		if b.err != nil {
			v.Reason = "a new finding, but the budget ended before it was compared with the baseline; raise it"
		}
		return v
	}
	r := slices.MaxFunc(rulings, byVerdict)
	switch r.fill(&v); {
	case r.verdict >= judging.Slower:
		v.Verdict, v.Reason = result.Regression, r.reason()
	case r.verdict > judging.Near:
		v.Reason = r.reason()
	case r.Before.LowMS >= gap/2:
		v.Verdict, v.State = result.Pass, result.Known
		v.Reason = fmt.Sprintf("first found tonight, but such a request already took %.0f ms in the baseline; accept it to watch it", r.Before.LowMS)
	}
	return v
}
