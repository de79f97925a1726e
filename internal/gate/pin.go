package gate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/gate/baseline"
	"github.com/gaprof/gaprof/internal/gate/judging"
	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/workload"
)

const (
	// A pin makes one whole search, and shares a second budget between another search and measuring.
	secondSearchShare = 0.4
	// pinRounds are as many as a gate may take: an error in the baseline is repeated in every gate run.
	pinRounds = batchRounds * (batchesBefore + batchesAfter)
	// fewSamples earn a warning.
	fewSamples = 3
	// leastPerEndpoint requests let a gate send each endpoint's two ordinary ones, and search it.
	leastPerEndpoint = 4
)

// pinning is one gate that makes a baseline.
type pinning struct {
	app       site
	options   Options
	old, base *baseline.Baseline
	gate      *result.Gate
	// seen and latest are those of the latest search.
	seen   *log
	latest searched
	// tried has the requests of earlier searches by endpoint.
	tried map[string][]baseline.Probe
	// drifting has the endpoints that a search saw drift.
	drifting map[string]bool
	// blurred names the cases that got too few samples on calm cores.
	blurred []string
}

// pin searches twice, since a cause that it misses will look new in some gate run, and then measures the cases.
func pin(ctx context.Context, app site, c *campaign.Campaign, o Options, old *baseline.Baseline, g *result.Gate) error {
	if least := leastPerEndpoint * len(c.Workload); c.Requests < least {
		return fault.Input("a gate on %s needs a budget of at least %s; raise --requests", phrase.Count(len(c.Workload), "endpoint"), phrase.Count(least, "request"))
	}
	if len(o.Only) > 0 && old.Run != "" && old.Traces != c.Traces.Kind {
		return fault.Input("the rest of the baseline was pinned with other traces; pin it whole, without --only")
	}
	p := &pinning{
		app: app, options: o, old: old, gate: g, tried: map[string][]baseline.Probe{}, drifting: map[string]bool{},
		base: &baseline.Baseline{Format: result.Format, Campaign: c.Name, Run: o.ID, Traces: c.Traces.Kind, Endpoints: []string{}},
	}
	first, second := o.Options, o.Options
	// The first run's id follows from the gate's, so that a pin that is taken over goes on with it.
	first.ID, second.Seed = fmt.Sprintf("%.4x", sha256.Sum256([]byte(o.ID))), o.Seed+1
	calibrator := app.calibrator(c)
	err := p.search(ctx, newLog(withBudget(c, 1), calibrator), first)
	if err == nil {
		p.keepTried()
		c, err = withAdded(c, p.seen.campaign.Added())
	}
	if err == nil {
		err = p.search(ctx, newLog(withBudget(c, secondSearchShare), calibrator), second)
	}
	if err == nil {
		p.base.Added = p.seen.campaign.Added()
		c, err = withAdded(c, p.base.Added)
	}
	if err == nil {
		err = p.measure(ctx, withBudget(c, 1-secondSearchShare))
	}
	if err != nil {
		return fmt.Errorf("nothing was pinned: %w", err)
	}
	p.keepTheRest()
	for _, pinned := range p.base.Cases {
		g.Cases = append(g.Cases, pinnedVerdict(pinned))
	}
	if p.blurred != nil {
		p.warn("the cores were shared while measuring %s, so gate runs may be inconclusive there; pin again, or with more --time", phrase.List(p.blurred))
	}
	if pilesUp(c) {
		p.warn("the campaign writes but has no `reset`, so data that piles up from one gate run to the next makes the app slower")
	}
	g.Baseline, p.base.Pinned = o.ID, time.Now().UTC().Truncate(time.Millisecond)
	return saveBaseline(ctx, p.base, o)
}

// withAdded returns the campaign with the endpoints and values that an earlier search added to it.
func withAdded(c *campaign.Campaign, added []workload.Addition) (*campaign.Campaign, error) {
	if len(added) == 0 {
		return c, nil
	}
	return c.With(added)
}

func pinnedVerdict(c baseline.Case) result.Case {
	v, cost := verdictOn(c), c.Probes[0].Cost
	v.Verdict, v.Reason, v.Level = result.Pass, "pinned", level(c)
	v.Before, v.After, v.WorkBefore, v.WorkAfter = cost.LowMS, cost.LowMS, cost.Work, cost.Work
	if c.Accepted != "" {
		v.Reason = "accepted: " + c.Accepted
	}
	return v
}

func (p *pinning) warn(format string, args ...any) {
	p.gate.Warnings = append(p.gate.Warnings, fmt.Sprintf(format, args...))
}

// search makes one run, which starts with the findings of the one before.
func (p *pinning) search(ctx context.Context, seen *log, o engine.Options) error {
	search, err := searchOnce(ctx, p.app, o, seen, func(run *result.Run, _ experiment.Lab) error {
		if p.latest.Run == nil {
			return nil
		}
		// Values that are read from the app may have changed places since.
		before, now := p.seen.campaign.Workload, seen.campaign.Workload
		for _, f := range p.latest.Findings {
			all := slices.Concat(f.Recipe.Slow, f.Recipe.Fast, f.Recipe.Worst, slices.Concat(f.Recipe.Also...))
			if now.Holds(all) && slices.Equal(baseline.Write(before, all), baseline.Write(now, all)) {
				run.Findings = append(run.Findings, f)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	p.seen, p.latest = seen, search
	p.gate.Requests, p.gate.Warnings = p.gate.Requests+search.Requests.Sent, append(p.gate.Warnings, search.Warnings...)
	for _, f := range search.Findings {
		p.base.Put(baseline.CaseOf(f, search.Run, seen.campaign.Workload))
	}
	for _, note := range search.Notes {
		switch {
		case note.Kind == result.Drift:
			p.drifting[note.Endpoint] = true
		case note.Kind == result.Uncontrolled, note.Kind == result.AlwaysSlow: // the endpoint's own case has these
		case note.ID != "" && note.Slow != nil && p.base.Index(note.ID) < 0:
			p.base.Put(baseline.CaseOf(note.Finding(), search.Run, seen.campaign.Workload))
		}
	}
	return nil
}

// triedAt returns the requests of all searches so far to one endpoint.
func (p *pinning) triedAt(endpoint int) []baseline.Probe {
	return mergeTried(p.tried[p.seen.campaign.Workload[endpoint].Name], p.seen.triedAt(endpoint), p.seen.limits)
}

func (p *pinning) keepTried() {
	for i, e := range p.seen.campaign.Workload {
		p.tried[e.Name] = p.triedAt(i)
	}
}

// measure adds the endpoints' cases and the old baseline's findings, and gives every case its cost.
func (p *pinning) measure(ctx context.Context, c *campaign.Campaign) error {
	w := p.seen.campaign.Workload
	reader, cases, found := baseline.NewReader(w), slices.Clone(p.base.Cases), len(p.base.Cases)
	for i, e := range w {
		if ordinary := ordinaryCase(p.base.Campaign, e.Name, p.triedAt(i), p.seen.limits); len(ordinary.Probes) > 0 {
			cases = append(cases, ordinary)
		}
	}
	current := len(cases)
	for _, known := range p.old.Cases {
		if known.Cause != nil && p.base.Index(known.ID) < 0 && reader.Has(known.Probes[0].Requests) {
			cases = append(cases, known)
		}
	}
	var watched []*watchedCase
	var probes []*probe
	for _, pinned := range cases {
		c := watch(pinned, reader, p.seen)
		watched = append(watched, c)
		if !c.goesByMedian() {
			probes = append(probes, c.probes...)
		}
	}
	lab := &lazyLab{app: p.app, campaign: c, how: engine.Connection{Reset: true, Picked: p.latest.picked, Warn: p.options.Warn}}
	// The seed differs from a gate run's, which would otherwise meet the same values in a warm cache.
	b := newBench(ctx, lab, p.seen, ^p.options.Seed, waitAfterSearch)
	for _, c := range watched {
		if c.goesByMedian() {
			b.remeasure(c)
			c.keepProofIfWarm(p.seen)
		}
	}
	b.batch(probes, pinRounds, 1)
	p.gate.Requests += lab.close()
	if b.fault() != nil {
		return b.fault()
	}
	p.base.Cases = []baseline.Case{}
	p.enter(watched[:found], true)
	p.enter(watched[found:current], true)
	p.enter(watched[current:], false)
	spreadDrift(p.base.Cases)
	p.keepTried()
	for _, name := range slices.Sorted(maps.Keys(p.tried)) {
		if len(p.tried[name]) > 0 {
			p.base.Endpoints, p.base.Tried = append(p.base.Endpoints, name), append(p.base.Tried, p.tried[name]...)
		}
	}
	return nil
}

// keepProofIfWarm forgets the samples of a cold cache or of contention if they have missed the
// cause, as they do when the searches have cached most values. The case then keeps the costs of its proof.
func (c *watchedCase) keepProofIfWarm(seen *log) {
	slow := c.probes[baseline.Slow]
	if c.doubt() == "" && seen.cost(&slow.series).ByMedian().LowMS >= seen.limits.FixedShare*(slow.Cost.LowMS+c.probes[baseline.Twin].Cost.LowMS) {
		return
	}
	for _, p := range c.probes {
		p.readings, p.marks, p.misses = nil, nil, 0
	}
}

// enter puts measured cases into the baseline. One that the searches did not find stays only while it is not fixed.
func (p *pinning) enter(cases []*watchedCase, wereFound bool) {
	var unsteady, thin []string
	for _, c := range cases {
		if c.Cause == nil { // one steady request can stand for an endpoint
			c.probes = slices.DeleteFunc(c.probes, func(q *probe) bool { return q.doubt() != "" && q.doubt() != unmeasured })
			c.Probes = c.Probes[:0]
			for _, q := range c.probes {
				c.Probes = append(c.Probes, q.Probe)
			}
		}
		doubt, pinned := c.doubt(), c.Case
		switch {
		case len(c.probes) == 0 || (doubt != "" && doubt != unmeasured):
			unsteady = append(unsteady, nameOf(c.Case))
			continue
		case doubt == "" && !wereFound && p.isFixed(c):
			continue
		case doubt == "" && p.drifts(c):
			pinned = c.beforeDrift(p.seen)
		case doubt == "":
			pinned = c.current(p.seen)
		}
		isThin := pinned.Probes[0].Cost.N < fewSamples && pinned.Probes[0].Cost.LowMS < p.seen.limits.LongMS
		if isThin && pinned.DriftMS == 0 {
			thin = append(thin, nameOf(pinned))
		}
		if p.isBlurred(pinned) {
			p.blurred = append(p.blurred, nameOf(pinned))
		}
		pinned.FixedIn, pinned.AcceptedAt, pinned.Previous = "", time.Time{}, nil
		p.base.Cases = append(p.base.Cases, pinned)
	}
	if unsteady != nil {
		p.warn("not pinned, for lack of steady responses: %s", phrase.List(unsteady))
	}
	if thin != nil {
		p.warn("the budget gave fewer than %d samples of %s; raise it for a sharper baseline", fewSamples, phrase.List(thin))
	}
}

// isBlurred reports whether a case's cost is so uncertain that the same cost on calm cores would not pass.
func (p *pinning) isBlurred(c baseline.Case) bool {
	judge, cost := judging.Judge{Limits: p.seen.limits}, c.Probes[0].Cost
	limit := judge.ForEndpoint(cost)
	if c.Cause != nil {
		limit = judge.ForFinding(cost, judging.Cost{})
	}
	return !judge.Rule(cost, cost.AtSharing(p.seen.calibrator.Cores().Range().Least), limit).Verdict.Passes()
}

func (p *pinning) isFixed(c *watchedCase) bool {
	a := c.assess(judging.Judge{Limits: p.seen.limits}, p.seen, nil)
	return a.progress == judging.Fixed || (c.FixedIn != "" && a.Verdict.Passes())
}

func nameOf(c baseline.Case) string {
	if c.Kind == result.WholeEndpoint {
		return c.Endpoint
	}
	return cmp.Or(c.Kind, "case") + " " + c.ID
}

// keepTheRest carries over what the old baseline has of the endpoints that this pin did not cover, and the reasons of acceptances.
func (p *pinning) keepTheRest() {
	isListed, isCovered := map[string]bool{}, map[string]bool{}
	for _, e := range p.seen.campaign.Workload {
		isListed[e.Name] = true
	}
	places := map[string]int{}
	for i, c := range p.base.Cases {
		places[c.ID], isCovered[c.Endpoint] = i, isCovered[c.Endpoint] || c.Kind == result.WholeEndpoint
	}
	isOutside := func(endpoint string) bool { return len(p.options.Only) > 0 && !isListed[endpoint] }
	var kept, dropped []string
	for _, c := range p.old.Cases {
		i, isPinned := places[c.ID]
		isMissed := c.Kind == result.WholeEndpoint && isListed[c.Endpoint] && len(p.tried[c.Endpoint]) == 0
		switch {
		case isPinned:
			p.base.Cases[i].Accepted = c.Accepted
		case isOutside(c.Endpoint), c.IsAllowance() && isListed[c.Endpoint]:
			p.base.Cases = append(p.base.Cases, c)
		case isMissed:
			p.base.Cases, kept = append(p.base.Cases, c), append(kept, c.Endpoint)
		case !isCovered[c.Endpoint]:
			dropped = append(dropped, nameOf(c))
		}
	}
	keeps := func(endpoint string) bool {
		return isOutside(endpoint) || (isListed[endpoint] && len(p.tried[endpoint]) == 0)
	}
	for _, tried := range p.old.Tried {
		if keeps(tried.Endpoint()) {
			p.base.Tried = append(p.base.Tried, tried)
		}
	}
	for _, endpoint := range p.old.Endpoints {
		if keeps(endpoint) {
			p.base.Endpoints = append(p.base.Endpoints, endpoint)
		}
	}
	var unserved []string
	for _, e := range p.seen.campaign.Workload {
		if !isCovered[e.Name] && !slices.Contains(kept, e.Name) {
			unserved = append(unserved, e.Name)
		}
	}
	for text, names := range map[string][]string{
		"the budget did not reach %s, so the earlier baseline stays there":      kept,
		"the earlier baseline watched %s, and this one does not":                dropped,
		"no ordinary request is pinned for %s: none was sent, served or steady": unserved,
	} {
		if names != nil {
			p.warn(text, phrase.List(names))
		}
	}
}
