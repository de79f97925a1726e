package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/confirm"
	"github.com/gaprof/gaprof/internal/curl"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/gate/baseline"
	"github.com/gaprof/gaprof/internal/gate/judging"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/stats"
)

const (
	// searchShare of the budget goes to the cases and the search. The rest follows up what the search saw.
	searchShare = 0.8
	// A batch takes about batchShare of what is left of the budget.
	batchShare = 0.2
	// A case in doubt gets so many batches before the search, and so many after it, when a passing load has gone and a JIT is warm.
	batchesBefore, batchesAfter = 2, 3
	// These shares of the time that is left may go to waiting for calm cores. Before the search, most of it is the search's.
	waitBeforeSearch, waitAfterSearch = 0.25, 0.5
	// leastEndpoints make a median of their changes that one regression does not move.
	leastEndpoints = 3
)

// gateRun is one gate that judges.
type gateRun struct {
	app      site
	campaign *campaign.Campaign
	options  Options
	base     *baseline.Baseline
	gate     *result.Gate
	seen     *log

	// The rest is set once the workload is bound.
	reader baseline.Reader
	cases  []*watchedCase
	// settled are the causes that were accepted, or are new and have a verdict. known are the baseline's others.
	settled, known causes
	// tried has the baseline's other requests by endpoint, and references has those that were needed, ready to send.
	tried      map[string][]baseline.Probe
	references map[string][]*probe
	// randomDelays has the time that an endpoint's ordinary requests can reach by chance, if they have a delay of random length.
	randomDelays map[string]float64
}

func newGateRun(app site, c *campaign.Campaign, o Options, base *baseline.Baseline, g *result.Gate) *gateRun {
	return &gateRun{app: app, campaign: c, options: o, base: base, gate: g, seen: newLog(withBudget(c, searchShare), app.calibrator(c))}
}

func (g *gateRun) run(ctx context.Context) error {
	if then, now := g.base.Traces, g.campaign.Traces.Kind; then != now {
		return fmt.Errorf("the baseline was pinned with traces from %s, and now they would come from %s; put `traces` back, or pin again", cmp.Or(then, "nowhere"), cmp.Or(now, "nowhere"))
	}
	g.seen.calibrator.Cores().Recall(g.base.Calm())
	// The cases are measured first, so that the search takes the findings among them as proved.
	search, err := searchOnce(ctx, g.app, g.options.Options, g.seen, func(run *result.Run, lab experiment.Lab) error {
		g.prepare()
		b := newBench(ctx, lab, g.seen, g.options.Seed, waitBeforeSearch)
		// Shared cores only add time, so a case that is well within its limit on them needs no calm ones.
		b.withoutWaiting(func() { g.measureCases(b, 1) })
		g.measureCases(b, batchesBefore-1)
		left, _ := lab.Left()
		g.gate.Requests = g.seen.campaign.Requests - left
		app, _ := lab.(*engine.App)
		run.Findings = g.standingFindings(engine.CurlTarget(g.campaign, app))
		return b.fault()
	})
	if search.Run == nil && g.cases == nil {
		return err
	}
	g.prepare()
	rest := g.followUpLab(search, err)
	b := newBench(ctx, rest, g.seen, g.options.Seed, waitAfterSearch)
	g.measureCases(b, batchesAfter)
	g.judgeNewEndpoints(b)
	if search.Run != nil {
		g.gate.Requests, g.gate.Warnings = search.Requests.Sent, append(g.gate.Warnings, search.Warnings...)
		g.judgeNewFindings(b, search.Run)
	}
	g.concludeCases(err != nil)
	g.auditEndpoints(b)
	g.gate.Requests += rest.close()
	if err = cmp.Or(err, b.fault(), recordFixes(ctx, g.options, g.gate, g.seen.limits)); err != nil {
		return err
	}
	return g.doubt(search)
}

// followUpLab returns the lab for what is left of the budget. After a search that failed, it has none.
func (g *gateRun) followUpLab(search searched, failure error) *lazyLab {
	rest := withBudget(g.campaign, 1)
	switch {
	case failure != nil:
		rest.Requests = 0
	case !search.isTakenOver: // otherwise the cases have yet to be measured
		rest.Requests -= search.Requests.Sent
		rest.Time -= time.Duration(search.Seconds * float64(time.Second))
	}
	return &lazyLab{app: g.app, campaign: rest, how: engine.Connection{Reset: true, Picked: search.picked, Warn: g.options.Warn}}
}

// doubt says why a search that is done does not vouch for the app, if that is so.
func (g *gateRun) doubt(search searched) error {
	wasNamed := slices.ContainsFunc(g.base.Cases, func(c baseline.Case) bool { return c.Cause != nil && c.Cause.Method != nil })
	isUnnamed := slices.ContainsFunc(search.Findings, func(f result.Finding) bool { return f.Method == nil })
	switch {
	case search.Generations == 0:
		return errors.New("the budget ended before the search for new findings was made; raise it")
	case search.lostTraces, wasNamed && isUnnamed && search.Methods == 0:
		return errors.New("the search lost its traces; `gaprof check` says what to fix")
	}
	return nil
}

// prepare reads the baseline in the workload, once.
func (g *gateRun) prepare() {
	if g.cases != nil {
		return
	}
	g.reader, g.cases = baseline.NewReader(g.seen.campaign.Workload), []*watchedCase{}
	g.tried, g.references = map[string][]baseline.Probe{}, map[string][]*probe{}
	g.randomDelays = map[string]float64{}
	for _, p := range g.base.Tried {
		g.tried[p.Endpoint()] = append(g.tried[p.Endpoint()], p)
	}
	for _, pinned := range g.base.Cases {
		if len(g.options.Only) > 0 && !g.reader.Has(pinned.Probes[0].Requests) {
			continue
		}
		c := watch(pinned, g.reader, g.seen)
		g.cases = append(g.cases, c)
		k, ok := causeOf(c, g.seen)
		switch {
		case !ok || c.FixedIn != "" || c.Kind == result.Errors || c.Kind == result.Stalls:
		case c.Accepted != "":
			g.settled = append(g.settled, k)
		case c.Cause != nil:
			g.known = append(g.known, k)
		}
		if cost := c.probes[0].Cost; c.Kind == result.WholeEndpoint && g.seen.limits.IsRandom(cost) {
			g.randomDelays[c.Endpoint] = 2 * cost.TypicalMS() // the longest of a uniform delay
		}
		if !c.IsAllowance() && !c.goesByMedian() {
			g.tried[c.Endpoint] = append(g.tried[c.Endpoint], pinned.Probes...)
		}
	}
}

// judge returns the judge for the samples so far.
func (g *gateRun) judge() judging.Judge {
	var changes []float64
	for _, c := range g.cases {
		if p := c.probes[0]; c.Kind == result.WholeEndpoint && p.doubt() == "" {
			r := judging.Judge{Limits: g.seen.limits}.Rule(p.Cost, g.seen.cost(&p.series), judging.Limit{})
			changes = append(changes, r.After.MS()/r.Before.MS())
		}
	}
	judge := judging.Judge{Limits: g.seen.limits, Calm: g.seen.calibrator.Cores().Range().Least}
	if len(changes) >= leastEndpoints {
		judge.Common = stats.Median(changes)
	}
	return judge
}

// measureCases gives the cases that are still open some more batches.
func (g *gateRun) measureCases(b *bench, batches int) {
	for range batches {
		var due []*probe
		judge := g.judge()
		for _, c := range g.cases {
			switch {
			case c.IsAllowance() || !c.assess(judge, g.seen, g.settled).isOpen():
			case c.goesByMedian():
				b.remeasure(c)
			default:
				due = append(due, c.probes...)
			}
		}
		b.batch(due, batchRounds, batchShare)
	}
}

// standingFindings returns the baseline's findings that are still slow, with this gate run's samples.
func (g *gateRun) standingFindings(target curl.Target) []result.Finding {
	findings, judge := []result.Finding{}, g.judge()
	for _, c := range g.cases {
		if !c.hasTwin() || judging.GoesByMedian(c.Kind) {
			continue
		}
		a := c.assess(judge, g.seen, g.settled)
		isFixed := a.progress == judging.Fixed || (c.FixedIn != "" && a.Verdict.Passes())
		if a.doubt != "" || isFixed {
			continue
		}
		slow, twin := c.probes[baseline.Slow], c.probes[baseline.Twin]
		f, ok := confirm.Refresh(c.Finding(slow.seq, twin.seq), slow.samples, twin.samples, target)
		if !ok {
			continue
		}
		if len(c.probes) > baseline.Worst {
			worst := c.probes[baseline.Worst]
			f.Worst, f.Recipe.Worst = new(worst.samples.Side(f.Method)), worst.seq
		}
		f.FoundAt, f.Machine = g.gate.Requests, a.After.Machine
		findings = append(findings, f)
	}
	return findings
}

// concludeCases gives the baseline's cases their verdicts.
func (g *gateRun) concludeCases(endedEarly bool) {
	judge := g.judge()
	for _, c := range g.cases {
		if c.IsAllowance() {
			continue
		}
		a := c.assess(judge, g.seen, g.settled)
		if a.doubt == unmeasured && endedEarly {
			a.doubt = "the gate ended before it was measured"
		}
		g.gate.Cases = append(g.gate.Cases, c.verdict(a, g.seen, g.base.Run))
	}
}

// referencesOf returns the baseline's requests to an endpoint that the campaign can still make.
func (g *gateRun) referencesOf(endpoint string) []*probe {
	if _, ok := g.references[endpoint]; !ok {
		g.references[endpoint] = nil
		for _, pinned := range g.tried[endpoint] {
			if p := newProbe(pinned, g.reader); p.unfit == nil && pinned.Endpoint() == endpoint {
				g.references[endpoint] = append(g.references[endpoint], p)
			}
		}
	}
	return g.references[endpoint]
}
