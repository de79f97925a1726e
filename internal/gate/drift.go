package gate

import (
	"slices"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/gate/baseline"
	"github.com/gaprof/gaprof/internal/gate/judging"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/workload"
)

// An endpoint drifts if it grows slower as a campaign's writes pile up. What it costs at the end of a pin would hide
// a regression on fresh data, so the baseline keeps what it cost at the start. A gate run within that limit passes.
// Beyond it, no measurement can tell the data from the code, and the verdict is inconclusive.

const driftRemedy = "; it grew slower during the pin too, as writes piled up, so this may be the data or the code: set `reset` and pin again"

func pilesUp(c *campaign.Campaign) bool {
	return c.Reset == "" && slices.ContainsFunc(c.Workload, func(e *workload.Endpoint) bool { return e.Write })
}

// drifts reports whether an endpoint's case, measured after the searches, has become slower since they first sent its requests.
func (p *pinning) drifts(c *watchedCase) bool {
	if c.Cause != nil || !pilesUp(p.seen.campaign) {
		return false
	}
	return p.drifting[c.Endpoint] || c.assess(judging.Judge{Limits: p.seen.limits}, p.seen, nil).Verdict.Regresses()
}

// beforeDrift returns a drifting endpoint's case with its early costs, and how far they went.
func (c *watchedCase) beforeDrift(seen *log) baseline.Case {
	early := c.Case
	for _, p := range c.current(seen).Probes {
		early.DriftMS = max(early.DriftMS, p.Cost.MedianMS)
	}
	return early
}

// spreadDrift marks the findings and notes of drifting endpoints too, since the data moves their costs as well.
func spreadDrift(cases []baseline.Case) {
	driftMS := map[string]float64{}
	for _, c := range cases {
		if c.Cause == nil {
			driftMS[c.Endpoint] = c.DriftMS
		}
	}
	for i, c := range cases {
		cases[i].DriftMS = driftMS[c.Endpoint]
	}
}

// drifts returns the endpoints that drifted during the pin, each as the cause of requests that are as slow as it became.
// Older baselines left such an endpoint without a case, and its cause then accounts for nothing.
func (g *gateRun) drifts() map[string]causes {
	drifts := map[string]causes{}
	isPiling := pilesUp(g.seen.campaign)
	for _, p := range g.base.Tried {
		if isPiling && isServed(p) {
			drifts[p.Endpoint()] = nil
		}
	}
	for _, c := range g.cases {
		if c.Kind != result.WholeEndpoint {
			continue
		}
		delete(drifts, c.Endpoint)
		if k, ok := causeOf(c, g.seen); ok && c.DriftMS > 0 {
			k.ceilingMS, k.isOccasional = max(k.ceilingMS, g.seen.limits.ForRequest().Above(c.DriftMS)), true
			drifts[c.Endpoint] = causes{k}
		}
	}
	return drifts
}

// doubtDrift leaves the verdict on a drifting endpoint's times open, unless it is a pass.
func doubtDrift(v *result.Case) {
	if v == nil || v.Verdict == result.Pass {
		return
	}
	v.Verdict, v.Reason = result.Inconclusive, v.Reason+driftRemedy
	if v.State == result.Worse {
		v.State = result.Known
	}
}
