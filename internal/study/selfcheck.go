package study

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/clock"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/source/agent"
	"github.com/gaprof/gaprof/internal/store"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
)

// The experiment of the GA-Prof paper.
const (
	injected = 9
	delay    = 25 * time.Millisecond
	// capturedRanks is how near the top a method must be to count as captured.
	capturedRanks = 10
)

// lease is how long the delays last unless they are renewed, and so how long they outlive a gaprof that is killed.
const lease = 10 * time.Second

// Selfcheck runs a campaign twice. The first run shows which methods only some
// inputs reach. The agent then delays some of them, and the second run, which is not told which, has to find them.
func Selfcheck(ctx context.Context, c *campaign.Campaign, o engine.Options) (*result.Selfcheck, error) {
	if c.Traces.Kind != campaign.Agent {
		return nil, fault.Input("%s: selfcheck needs the agent, which injects the delays; build the app with `gaprof build` and add `traces: {agent: URL}`", c.Path)
	}
	seen, first := newReach(), o
	first.Hooks.Generation = func(g *store.Generation, table *mining.Table) { seen.add(c.Workload, g, table) }
	baseline, err := engine.Run(ctx, c, first)
	if err != nil && !errors.Is(err, engine.ErrUntested) {
		return nil, err
	}
	// The app's own bottlenecks would outrank the delays, and rightly. They are left out.
	leftOut := map[string]bool{}
	for _, f := range baseline.Findings {
		if f.Method != nil {
			leftOut[f.Method.Name] = true
		}
	}
	methods := seen.pick(injected, leftOut, o.Seed)
	if len(methods) == 0 {
		return nil, errors.New("no method is reached by only some of an endpoint's inputs, so there is nothing to delay; give the campaign more choices, or a larger budget")
	}
	check := &result.Selfcheck{Format: result.Format, Campaign: c.Name, Baseline: baseline.ID, DelayMS: result.MS(delay), Injected: len(methods)}
	return check, search(ctx, c, o, check, methods, leftOut)
}

// search makes the run with the delays, and fills in check.
func search(ctx context.Context, c *campaign.Campaign, o engine.Options, check *result.Selfcheck, methods []*traces.Method, leftOut map[string]bool) error {
	// An app that gaprof starts is not there before its run.
	stop, announce := func() {}, o.Started
	defer func() { stop() }()
	o.Started = func(run *result.Run, app *engine.App) error {
		end, err := inject(ctx, c, methods, o.Warn)
		if err != nil {
			return err
		}
		stop = end
		if announce == nil {
			return nil
		}
		return announce(run, app)
	}
	// Its findings are planted, so the run has a name of its own.
	planted, requests := *c, 0
	planted.Name += " (selfcheck)"
	o.Seed++
	o.Hooks.Generation = func(g *store.Generation, table *mining.Table) {
		for _, steps := range g.Steps {
			requests += len(slices.DeleteFunc(slices.Clone(steps), func(m traces.Measurement) bool { return m.Outcome == traces.Skipped }))
		}
		var ranking []*traces.Method
		for _, r := range table.Analyse().Ranking {
			ranking = append(ranking, r.Method)
		}
		standing := stand(ranking, methods, leftOut)
		standing.Generation, standing.Requests = len(check.Generations)+1, requests
		check.Generations = append(check.Generations, standing)
	}
	o.Delayed = true
	run, err := engine.Run(ctx, &planted, o)
	if err != nil && !errors.Is(err, engine.ErrUntested) {
		return err
	}
	var ranking []*traces.Method
	for _, r := range run.Ranking {
		ranking = append(ranking, r.Method)
	}
	final := stand(ranking, methods, leftOut)
	check.Run, check.Captured, check.MeanRank, check.Warnings = run.ID, final.Captured, final.MeanRank, run.Warnings
	for i, m := range methods {
		confirmed := slices.ContainsFunc(run.Findings, func(f result.Finding) bool { return f.Method != nil && f.Method.Name == m.Name })
		check.Methods = append(check.Methods, result.Injected{Method: m, Rank: final.Ranks[i], Confirmed: confirmed})
		if confirmed {
			check.Confirmed++
		}
	}
	return nil
}

// stand finds the injected methods in a ranking. For the mean, one that is missing counts as coming after all others, and after the first ten.
func stand(ranking, methods []*traces.Method, leftOut map[string]bool) (s result.Standing) {
	ranking = slices.DeleteFunc(ranking, func(m *traces.Method) bool { return leftOut[m.Name] })
	sum := 0
	for _, m := range methods {
		rank := 1 + slices.IndexFunc(ranking, func(other *traces.Method) bool { return other.Name == m.Name })
		s.Ranks = append(s.Ranks, rank)
		if rank == 0 {
			rank = max(len(ranking), capturedRanks) + 1
		}
		sum += rank
		if rank <= capturedRanks {
			s.Captured++
		}
	}
	s.MeanRank = result.Round(float64(sum) / float64(len(methods)))
	return s
}

// inject delays the methods until stop is called. It keeps renewing a short lease, which also
// brings the delays back if a reset restarts the app.
func inject(ctx context.Context, c *campaign.Campaign, methods []*traces.Method, warn func(string)) (stop func(), err error) {
	client, err := agent.Dial(ctx, c.Traces.Addresses, c.Traces.Token)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, m := range methods {
		names = append(names, m.Name)
	}
	if err := client.Delay(ctx, names, delay, lease); err != nil {
		return nil, errors.Join(err, client.Close())
	}
	ctx, cancel := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for clock.Sleep(ctx, lease/10) == nil {
			_ = client.Delay(ctx, names, delay, lease) // the run itself notices an agent that is gone
		}
	})
	return func() {
		cancel()
		renewing.Wait()
		if err := client.Close(); err != nil && warn != nil {
			warn(fmt.Sprintf("the delays could not be removed, and will end by themselves within %v: %v", lease, err))
		}
	}, nil
}
