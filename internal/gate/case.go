package gate

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/gate/baseline"
	"github.com/gaprof/gaprof/internal/gate/judging"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
)

// Each ratio lies about halfway, on a log scale, between no change and the change that must be caught.
const (
	// findingShare is how much of its gap to the twin a finding may add. It must not double.
	findingShare = 0.5
	// leastFindingRatio holds for a finding that is a small part of its request.
	leastFindingRatio = 1.3
	// endpointRatio holds for all of an endpoint's requests together, however quick. They must not take five times as long.
	endpointRatio = 2.2
	// requestRatio holds for any one ordinary request that has lost the campaign's threshold.
	requestRatio = 1.75
	// fixedShare is what may remain of a finding's gap for it to count as fixed, as in a replay.
	fixedShare = 0.2
)

// Smaller differences come from caches and sleeping processors: inside the app, and over the network.
const (
	insideGapMS  = 0.1
	latencyGapMS = 0.3
)

// partly starts the reason of an endpoint that has become slower for only some inputs.
const partly = "one of its requests "

// unjudged has the kinds of finding that a repeated request does not show, and what is said of them.
var unjudged = map[string]string{
	result.ColdCache:  "no dearer when repeated; the cost of a first request is not judged",
	result.Contention: "no dearer alone; its cost beside other users is not judged",
}

// nightCase is a case of the baseline on one night.
type nightCase struct {
	baseline.Case
	probes       []*probe
	isRemeasured bool

	// The rest is as of the latest sitting. With a doubt, there is nothing else.
	doubt   string
	tonight []baseline.Probe
	pairs   []judging.Probe
	ruling  ruling
}

// ruling is the verdict on the probe that decides a case.
type ruling struct {
	judging.Probe
	verdict  judging.Verdict
	expected judging.Cost
	// subject starts the reason, where the probe is not the whole case.
	subject string
}

func rule(n *judging.Night, p judging.Probe, limit judging.Limit, subject string) ruling {
	verdict, expected := n.Judge(p, limit)
	return ruling{p, verdict, expected, subject}
}

func byVerdict(a, b ruling) int { return int(a.verdict - b.verdict) }

// weigh judges the case by its samples so far.
func (c *nightCase) weigh(n *judging.Night, b *bench) {
	c.doubt, c.tonight, c.pairs, c.ruling = "", nil, nil, ruling{}
	for _, p := range c.probes {
		if c.doubt = p.doubt(); c.doubt != "" {
			c.tonight, c.pairs = nil, nil
			return
		}
		now := p.tonight(b.source)
		c.tonight, c.pairs = append(c.tonight, now), append(c.pairs, judging.Probe{Endpoint: p.Endpoint(), Before: p.Cost, After: now.Cost})
	}
	gap := result.MS(b.campaign.Threshold.Gap)
	single := judging.Limit{Ratio: requestRatio, GapMS: gap}
	if c.Cause != nil {
		slow, twin := c.pairs[0], c.pairs[1]
		limit := judging.Limit{Ratio: max(leastFindingRatio, 1+findingShare*(1-twin.Before.LowMS/slow.Before.LowMS)), GapMS: gap / 2}
		if unjudged[c.Kind] != "" {
			limit = single
		}
		c.ruling = slices.MaxFunc([]ruling{rule(n, slow, limit, ""), rule(n, twin, single, "its twin ")}, byVerdict)
		return
	}
	var together, alone []ruling
	for _, p := range c.pairs {
		limit := judging.Limit{Ratio: endpointRatio, GapMS: latencyGapMS}
		if p.Before.Inside {
			limit.GapMS = insideGapMS
		}
		together, alone = append(together, rule(n, p, limit, "")), append(alone, rule(n, p, single, partly))
	}
	// One request does not speak for an endpoint that takes other values.
	isLone := len(c.pairs) == 1 && c.Probes[0].Requests[len(c.Probes[0].Requests)-1].Values != ""
	if c.ruling = slices.MinFunc(together, byVerdict); c.ruling.verdict < judging.Slower || isLone {
		c.ruling = slices.MaxFunc(append(alone, c.ruling), byVerdict)
	}
}

// isOpen reports whether more samples could change the verdict. Exact counts, and a rise far past any limit, need only be seen twice.
func (c *nightCase) isOpen() bool {
	r := c.ruling
	isPlain := r.verdict == judging.MoreWork || (r.verdict == judging.Slower && r.After.LowMS >= 2*endpointRatio*r.expected.LowMS)
	return r.verdict != judging.Same && (!isPlain || !c.isRemeasured)
}

// isFixed judges by the slow side alone too: a twin that has become slow is no fix.
func (c *nightCase) isFixed(expected judging.Cost) bool {
	if c.Cause == nil || unjudged[c.Kind] != "" {
		return false
	}
	slow, twin := c.pairs[0], c.pairs[1]
	return slow.After.LowMS-min(twin.After.LowMS, requestRatio*twin.Before.LowMS) <= fixedShare*(min(slow.Before.LowMS, expected.LowMS)-twin.Before.LowMS)
}

func (c *nightCase) verdict(n *judging.Night) result.Case {
	v := result.Case{Finding: c.ID, Kind: c.Kind, Endpoint: c.Endpoint, Verdict: result.Inconclusive, State: result.Known, Reason: c.doubt}
	if c.Cause != nil {
		v.Method = c.Cause.Method
	}
	if c.Accepted != "" {
		v.State = result.Accepted
	}
	if c.doubt != "" {
		v.Before, v.WorkBefore = c.Probes[0].Cost.LowMS, c.Probes[0].Cost.Work
		return v
	}
	r := c.ruling
	if r.verdict <= judging.Near && c.Cause != nil {
		r = rule(n, c.pairs[0], judging.Limit{}, "") // a finding that passes shows the figures of its slow side
	}
	r.fill(&v)
	v.Level = level(c.Case, c.tonight, n)
	switch verdict := c.ruling.verdict; {
	case verdict >= judging.Slower && c.isRemeasured:
		v.Verdict, v.State, v.Reason = result.Regression, result.Worse, r.reason()
	case verdict >= judging.Slower:
		v.Reason = r.reason() + ", but the budget ended before that was confirmed; raise it"
	case verdict > judging.Near:
		v.Reason = r.reason()
	case c.isFixed(r.expected):
		v.Verdict, v.State, v.Reason, v.Level = result.Pass, result.Fixed, "fixed; pin again to keep it so", nil
	default:
		v.Verdict, v.Reason = result.Pass, c.excuse()
	}
	return v
}

// excuse is the reason of a case that passes.
func (c *nightCase) excuse() string {
	switch {
	case c.Accepted != "":
		return "accepted: " + c.Accepted
	case unjudged[c.Kind] != "":
		return unjudged[c.Kind]
	case c.tonight[0].Outcome == traces.TimedOut:
		return "still times out, so its cost cannot be judged"
	}
	return "no dearer than in the baseline"
}

func (r ruling) fill(v *result.Case) {
	v.Before, v.After, v.Expected, v.WorkBefore, v.WorkAfter = r.Before.LowMS, r.After.LowMS, r.expected.LowMS, r.Before.Work, r.After.Work
}

// reason words a verdict above Near.
func (r ruling) reason() string {
	longer := fmt.Sprintf("takes %.1f times as long", r.After.LowMS/r.expected.LowMS)
	switch {
	case r.verdict == judging.AllSlower:
		return fmt.Sprintf("%stakes %.1f times as long, as other endpoints do: either this machine is slower, or all of the app", r.subject, r.After.LowMS/r.Before.LowMS)
	case r.verdict == judging.Noisy:
		return r.subject + longer + ", but a slower or busier machine can explain that"
	case r.verdict == judging.MoreWork && r.After.Statements > r.Before.Statements:
		return fmt.Sprintf("%sruns %d statements instead of %d, and %s", r.subject, r.After.Statements, r.Before.Statements, longer)
	case r.verdict == judging.MoreWork:
		return fmt.Sprintf("%sdoes %.1f times the work, and %s", r.subject, float64(r.After.Work)/float64(r.Before.Work), longer)
	}
	return r.subject + longer
}

// level returns a case with tonight's costs, as they would have been on the night of the baseline.
func level(c baseline.Case, tonight []baseline.Probe, n *judging.Night) []byte {
	c.Probes = slices.Clone(tonight)
	for i, p := range c.Probes {
		c.Probes[i].Cost = n.Level(p.Endpoint(), p.Cost)
	}
	document, _ := json.Marshal(c) // its numbers are finite
	return document
}

// excuseEndpoints passes an endpoint that is slower for some inputs, if one of its findings accounts for that.
func excuseEndpoints(cases []result.Case) {
	for i, c := range cases {
		j := slices.IndexFunc(cases, func(f result.Case) bool {
			return f.Kind != result.WholeEndpoint && f.Endpoint == c.Endpoint && (f.Verdict == result.Regression || f.State == result.Accepted)
		})
		if j >= 0 && c.Kind == result.WholeEndpoint && c.Verdict == result.Regression && strings.HasPrefix(c.Reason, partly) {
			cases[i].Verdict, cases[i].State, cases[i].Reason = result.Pass, result.Known, "slower only for some inputs: see "+cases[j].Finding
		}
	}
}
