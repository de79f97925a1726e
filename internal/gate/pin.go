package gate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/gate/baseline"
	"github.com/gaprof/gaprof/internal/gate/judging"
	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	// pinRounds are as many as a night may take: an error in the baseline is repeated every night.
	pinRounds = nightRounds * maxSittings
	// maxTried requests to one endpoint are kept, and beyond them any that is slow, up to twice as many.
	maxTried = 300
)

// pinning is one gate that makes a baseline.
type pinning struct {
	base *baseline.Baseline
	// campaign and source are those of the latest run.
	campaign *campaign.Campaign
	source   *result.Source
	seen     map[uint64]bool
	tried    map[string][]baseline.Probe
	findings []result.Finding
	drifting []string
}

// pin searches twice, since a cause that it misses will look new on some night, and then measures the cases.
// The second search and the measuring share one budget. What is still slow of the old baseline stays.
func pin(ctx context.Context, c *campaign.Campaign, o Options, old *baseline.Baseline, g *result.Gate) error {
	p := &pinning{
		base: &baseline.Baseline{Format: result.Format, Campaign: c.Name, Run: o.ID, Traces: c.Traces.Kind},
		seen: map[uint64]bool{}, tried: map[string][]baseline.Probe{},
	}
	first, second := o.Options, o.Options
	// The first run's id follows from the gate's, so that a pin that is taken over goes on with it.
	first.ID, second.Seed = fmt.Sprintf("%.4x", sha256.Sum256([]byte(o.ID))), o.Seed+1
	if err := p.search(ctx, withBudget(c, c.Requests, c.Time), first, g); err != nil {
		return err
	}
	if err := p.search(ctx, withBudget(c, max(1, c.Requests*2/5), c.Time*2/5), second, g); err != nil {
		return err
	}
	for _, known := range old.Cases {
		if known.Cause != nil && p.base.Index(known.ID) < 0 {
			p.base.Put(known)
		}
	}
	if err := p.measure(ctx, withBudget(c, c.Requests*3/5, c.Time*3/5), o.Warn, g); err != nil {
		return err
	}
	for i := range p.base.Cases {
		pinned := &p.base.Cases[i]
		if j := old.Index(pinned.ID); j >= 0 {
			pinned.Accepted = old.Cases[j].Accepted
		}
		g.Cases = append(g.Cases, pinnedCase(*pinned))
	}
	if g.Baseline, p.base.Pinned = o.ID, time.Now().UTC().Truncate(time.Millisecond); o.File != "" {
		return p.base.WriteFile(o.File)
	}
	document, err := p.base.Encode()
	if err != nil {
		return err
	}
	return o.Store.SaveBaseline(ctx, c.Name, document)
}

func pinnedCase(c baseline.Case) result.Case {
	cost := c.Probes[0].Cost
	v := result.Case{
		Finding: c.ID, Verdict: result.Pass, Reason: "pinned", State: result.Known, Kind: c.Kind, Endpoint: c.Endpoint,
		Before: cost.LowMS, After: cost.LowMS, WorkBefore: cost.Work, WorkAfter: cost.Work,
	}
	if c.Cause != nil {
		v.Method = c.Cause.Method
	}
	if c.Accepted != "" {
		v.State, v.Reason = result.Accepted, "accepted: "+c.Accepted
	}
	v.Level, _ = json.Marshal(c) // its numbers are finite
	return v
}

// search makes one run, which starts with the findings of the one before.
func (p *pinning) search(ctx context.Context, c *campaign.Campaign, o engine.Options, g *result.Gate) error {
	run, picked, err := searchOnce(ctx, c, o, func(run *result.Run, _ *engine.App) error {
		for _, f := range p.findings {
			probes := p.base.Cases[p.base.Index(f.ID)].Probes
			slow, slowErr := probes[0].Requests.Read(c.Workload)
			twin, twinErr := probes[1].Requests.Read(c.Workload)
			// Values that are read from the app may have changed places since.
			if slowErr == nil && twinErr == nil && c.Workload.Hash(slow)+c.Workload.Hash(twin) == c.Workload.Hash(f.Recipe.Slow)+c.Workload.Hash(f.Recipe.Fast) {
				run.Findings = append(run.Findings, f)
			}
		}
		return nil
	})
	if err == nil && len(picked) > 0 {
		err = c.Bind(picked) // a run that was taken over has bound a copy
	}
	if err == nil {
		p.campaign, p.source = c, run.Source
		err = o.Store.Generations(ctx, run.ID, p.note)
	}
	if err != nil {
		return fmt.Errorf("nothing was pinned: %w", err)
	}
	p.findings, p.base.Cases = run.Findings, nil
	for _, f := range run.Findings {
		p.base.Put(baseline.CaseOf(f, c.Workload))
	}
	for _, note := range run.Notes {
		if note.Kind == result.Drift && c.Reset == "" {
			p.drifting = append(p.drifting, note.Endpoint)
		}
	}
	g.Requests, g.Warnings = g.Requests+run.Requests.Sent, append(g.Warnings, run.Warnings...)
	return nil
}

// note keeps the requests of a generation, each with those that it depends on.
func (p *pinning) note(generation *store.Generation) error {
	w := p.campaign.Workload
	for i, seq := range generation.Sequences {
		if !w.Holds(seq) {
			continue
		}
		for j, m := range generation.Steps[i] {
			name := w[seq[j].Endpoint].Name
			kept := len(p.tried[name])
			if m.Outcome == traces.Skipped || kept >= 2*maxTried || (kept >= maxTried && m.Time < p.campaign.Threshold.Gap) {
				continue
			}
			chain := w.Chain(seq[:j+1])
			if key := w.Hash(chain); !p.seen[key] {
				cost := judging.Summarise([]traces.Measurement{m}, p.source)
				p.seen[key], p.tried[name] = true, append(p.tried[name], baseline.Probe{Requests: baseline.Write(w, chain), Outcome: m.Outcome, Status: m.Status, Cost: cost})
			}
		}
	}
	return nil
}

// ordinary returns an endpoint's case: of its useful requests that are neither slow nor long, a quick one and a dearer one.
func (p *pinning) ordinary(endpoint string) baseline.Case {
	c := baseline.Case{ID: result.Identity(p.base.Campaign, result.WholeEndpoint, endpoint), Kind: result.WholeEndpoint, Endpoint: endpoint}
	probes := slices.DeleteFunc(slices.Clone(p.tried[endpoint]), func(t baseline.Probe) bool { return t.Outcome > traces.Empty })
	if len(probes) == 0 || slices.Contains(p.drifting, endpoint) {
		return c
	}
	slices.SortStableFunc(probes, func(a, b baseline.Probe) int {
		return cmp.Or(cmp.Compare(a.Outcome, b.Outcome), cmp.Compare(len(a.Requests), len(b.Requests)), cmp.Compare(a.Cost.LowMS, b.Cost.LowMS))
	})
	best := probes[0]
	probes = slices.DeleteFunc(probes, func(t baseline.Probe) bool {
		return t.Outcome != best.Outcome || len(t.Requests) != len(best.Requests) || t.Cost.LowMS > best.Cost.LowMS+result.MS(p.campaign.Threshold.Gap)/2
	})
	for _, i := range slices.Compact([]int{len(probes) / 4, len(probes) * 3 / 4}) {
		c.Probes = append(c.Probes, probes[i])
	}
	return c
}

// measure adds the endpoints' cases, and gives every case its cost. It drops those that do not answer steadily, or are fixed.
func (p *pinning) measure(ctx context.Context, c *campaign.Campaign, warn func(string), g *result.Gate) error {
	app, err := engine.Connect(ctx, c, engine.Connection{Reset: true, Warn: warn})
	if err != nil {
		return fmt.Errorf("nothing was pinned: %w", err)
	}
	defer app.Close()
	b, cases := newBench(ctx, c, app), p.base.Cases
	for _, e := range c.Workload {
		cases = append(cases, p.ordinary(e.Name))
		p.base.Endpoints, p.base.Tried = append(p.base.Endpoints, e.Name), append(p.base.Tried, p.tried[e.Name]...)
	}
	probes := make([][]*probe, len(cases))
	for i, pinned := range cases {
		probes[i] = b.probes(pinned)
	}
	b.sit(slices.Concat(probes...), pinRounds, 0.95)
	if g.Requests += app.Spent().Requests; b.fault() != nil {
		return fmt.Errorf("nothing was pinned: %w", b.err)
	}
	p.base.Cases, p.base.YardstickMS = []baseline.Case{}, b.yardstickMS()
	var dropped []string
	for i, pinned := range cases {
		pinned.Probes = nil
		for _, probe := range probes[i] {
			if probe.unfit == nil && len(probe.records) < probe.needs() {
				return errors.New("nothing was pinned: the budget ended before the baseline was measured; raise --requests or --time")
			} else if probe.doubt() == "" {
				pinned.Probes = append(pinned.Probes, probe.tonight(b.source))
			}
		}
		isFound := slices.ContainsFunc(p.findings, func(f result.Finding) bool { return f.ID == pinned.ID })
		switch {
		case pinned.Cause == nil && len(pinned.Probes) > 0, len(pinned.Probes) == 2 && (isFound || isApart(pinned, c)):
			p.base.Put(pinned)
		case pinned.Cause == nil:
			dropped = append(dropped, pinned.Endpoint)
		case isFound:
			dropped = append(dropped, "finding "+pinned.ID)
		}
	}
	if dropped != nil {
		g.Warnings = append(g.Warnings, "not pinned, for lack of steady answers: "+phrase.List(dropped))
	}
	if c.Reset == "" && slices.ContainsFunc(c.Workload, func(e *workload.Endpoint) bool { return e.Write }) {
		g.Warnings = append(g.Warnings, "the campaign writes but has no `reset`, so data that piles up from night to night can look like a regression")
	}
	return nil
}

// isApart reports whether a finding's slow sequence is still slower than its twin, or may be.
func isApart(pinned baseline.Case, c *campaign.Campaign) bool {
	return unjudged[pinned.Kind] != "" || pinned.Probes[0].Cost.LowMS-pinned.Probes[1].Cost.LowMS >= result.MS(c.Threshold.Gap)
}
