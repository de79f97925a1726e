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
	"github.com/gaprof/gaprof/internal/gate/baseline"
	"github.com/gaprof/gaprof/internal/gate/judging"
	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/workload"
)

const (
	// A sitting has up to nightRounds, and takes about sittingShare of what is left of the budget.
	nightRounds  = 7
	sittingShare = 0.2
	// maxSittings give a case in doubt 28 samples, whose median is good to a tenth on a busy machine.
	maxSittings = 4
	// One part in reserveParts of the budget is kept for judging new findings, and of a small one leastReserve or a third.
	reserveParts = 7
	leastReserve = 60
)

// night is one gate that judges.
type night struct {
	campaign *campaign.Campaign
	options  engine.Options
	base     *baseline.Baseline
	gate     *result.Gate
	// app is the search's, and nil if the run was taken over.
	app *engine.App
	// judge has the baseline's probes, once they are measured.
	judge *judging.Night
}

func (n *night) run(ctx context.Context) error {
	c, started := n.campaign, time.Now()
	if then, now := n.base.Traces, c.Traces.Kind; then != now {
		return fmt.Errorf("the baseline was pinned with traces from %s, and tonight's would come from %s; put `traces` back, or pin again", cmp.Or(then, "nowhere"), cmp.Or(now, "nowhere"))
	}
	// A sampler names methods only in the search, which then also warms a JIT as the pinning searches did.
	measuresLast := !slices.Contains([]string{"", campaign.Agent, campaign.OTLP}, c.Traces.Kind)
	searched := withBudget(c, c.Requests-max(c.Requests/reserveParts, min(leastReserve, c.Requests/3)), c.Time-c.Time/reserveParts)
	if measuresLast {
		searched = withBudget(c, c.Requests*3/5, c.Time*3/5)
	}
	run, picked, err := searchOnce(ctx, searched, n.options, func(run *result.Run, app *engine.App) error {
		if n.app = app; measuresLast {
			return nil
		}
		b := newBench(ctx, searched, app)
		run.Findings = n.measureAgain(b)
		n.gate.Requests = app.Spent().Requests
		return b.fault()
	})
	if run == nil {
		return err
	}
	n.gate.Requests, n.gate.Warnings = run.Requests.Sent, append(n.gate.Warnings, run.Warnings...)
	if err != nil {
		return err
	}
	if len(run.Unconfirmed) > 0 {
		n.warn("the budget did not suffice to examine %d of the search's candidates; `gaprof report %s` lists them", len(run.Unconfirmed), run.ID)
	}
	news := slices.DeleteFunc(slices.Clone(run.Findings), func(f result.Finding) bool { return n.base.Index(f.ID) >= 0 })
	rest := withBudget(c, c.Requests-run.Requests.Sent, c.Time-time.Since(started))
	if run.Started.Before(n.gate.Started) { // it was taken over, and what was measured before it is lost
		rest = withBudget(c, c.Requests, c.Time)
	}
	if n.judge == nil || len(news) > 0 {
		err = n.followUp(ctx, rest, picked, news)
	}
	return cmp.Or(err, n.doubt(run))
}

// doubt says why a search that is done does not vouch for the app, if that is so.
func (n *night) doubt(run *result.Run) error {
	wasNamed := slices.ContainsFunc(n.base.Cases, func(c baseline.Case) bool { return c.Cause != nil && c.Cause.Method != nil })
	isUnnamed := slices.ContainsFunc(run.Findings, func(f result.Finding) bool { return f.Method == nil })
	switch {
	case run.Status != result.Done || run.Generations == 0:
		return errors.New("the budget ended before the search for new findings was made; raise it")
	case n.base.Traces != "" && n.app != nil && n.app.About().Name == "", wasNamed && isUnnamed && run.Methods == 0:
		return errors.New("the search lost its traces; `gaprof check` says what to fix")
	}
	return nil
}

// followUp judges the findings that the baseline lacks.
func (n *night) followUp(ctx context.Context, c *campaign.Campaign, picked map[string][]any, news []result.Finding) error {
	app, err := engine.Connect(ctx, c, engine.Connection{Reset: true, Picked: picked, Warn: n.options.Warn})
	if err != nil {
		for _, f := range news {
			n.gate.Cases = append(n.gate.Cases, newCase(f, result.Inconclusive, result.New, "it is not in the baseline, and could not be compared with it"))
		}
		return err
	}
	defer app.Close()
	b := newBench(ctx, c, app)
	if n.judge == nil {
		n.measureAgain(b)
	}
	for i, f := range news {
		n.gate.Cases = append(n.gate.Cases, n.judgeNew(b, f, 1/float64(len(news)-i)))
	}
	n.gate.Requests += app.Spent().Requests
	excuseEndpoints(n.gate.Cases)
	return b.fault()
}

func (n *night) warn(format string, args ...any) {
	n.gate.Warnings = append(n.gate.Warnings, fmt.Sprintf(format, args...))
}

// measureAgain judges the baseline's cases, and returns the findings among them that still stand.
func (n *night) measureAgain(b *bench) (findings []result.Finding) {
	cases, probes := n.cases(b)
	for due, sitting := probes, 1; sitting == 1 || (len(due) > 0 && sitting <= maxSittings); sitting++ {
		b.sit(due, nightRounds, sittingShare)
		n.judge, due = n.summarise(b, probes), nil
		for _, c := range cases {
			if c.weigh(n.judge, b); c.isOpen() {
				due = append(due, c.probes...)
				due = append(due, n.references(c, probes)...)
				c.isRemeasured = c.isRemeasured || (sitting > 1 && b.err == nil)
			}
		}
		due = slices.DeleteFunc(slices.Clone(probes), func(p *probe) bool { return !slices.Contains(due, p) })
	}
	target := curl.Target{URL: b.campaign.Address, Flags: b.campaign.CurlFlags}
	findings = []result.Finding{}
	for _, c := range cases {
		if c.doubt == unmeasured && b.fault() != nil {
			c.doubt = "the night ended before it was measured"
		}
		verdict := c.verdict(n.judge)
		if n.gate.Cases = append(n.gate.Cases, verdict); c.Cause == nil || c.doubt != "" || verdict.State == result.Fixed || unjudged[c.Kind] != "" {
			continue
		}
		slow, twin := c.probes[0], c.probes[1]
		if f, ok := confirm.Refresh(c.Finding(slow.seq, twin.seq), slow.samples(), twin.samples(), target); ok {
			f.FoundAt = b.app.Spent().Requests
			findings = append(findings, f)
		}
	}
	excuseEndpoints(n.gate.Cases)
	return findings
}

// cases returns those of the baseline that tonight is about, and all their probes.
func (n *night) cases(b *bench) (cases []*nightCase, probes []*probe) {
	w := b.campaign.Workload
	for _, pinned := range n.base.Cases {
		c := &nightCase{Case: pinned, probes: b.probes(pinned)}
		if len(n.options.Only) == 0 || !slices.ContainsFunc(pinned.Probes[0].Requests, func(s baseline.Step) bool { return !hasEndpoint(w, s.Endpoint) }) {
			cases, probes = append(cases, c), append(probes, c.probes...)
		}
	}
	var added []string
	for _, e := range w {
		if !slices.Contains(n.base.Endpoints, e.Name) {
			added = append(added, e.Name)
		}
	}
	if added != nil {
		n.warn("the baseline lacks %s, so only new findings count there; pin again to cover them", phrase.List(added))
	}
	return cases, probes
}

func hasEndpoint(w workload.Workload, name string) bool {
	return slices.ContainsFunc(w, func(e *workload.Endpoint) bool { return e.Name == name })
}

// summarise returns the night so far. Its probes are in the order given, and those in doubt have no After.
func (n *night) summarise(b *bench, probes []*probe) *judging.Night {
	tonight := &judging.Night{Yardstick: 1}
	if len(b.yardsticks) > 0 {
		tonight.Yardstick = b.yardstickMS() / n.base.YardstickMS
	}
	for _, p := range probes {
		pair := judging.Probe{Endpoint: p.Endpoint(), Before: p.Cost}
		if p.doubt() == "" {
			pair.After = p.tonight(b.source).Cost
		}
		tonight.Probes = append(tonight.Probes, pair)
	}
	return tonight
}

// references returns the probes that a case is judged against. They must be measured whenever it is.
func (n *night) references(c *nightCase, probes []*probe) (references []*probe) {
	for _, pair := range c.pairs {
		indexes, _ := n.judge.References(pair)
		for _, i := range indexes {
			references = append(references, probes[i])
		}
	}
	return references
}
