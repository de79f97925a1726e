// Package study makes several runs to answer one question: does the search beat
// other strategies on this app, and does it find what is planted there?
package study

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gaprof/gaprof/ga"
	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/stats"
	"github.com/gaprof/gaprof/workload"
)

const (
	// significant is the usual level for a test of two samples.
	significant = 0.05
	// evenOdds is the effect when neither strategy tends to do better.
	evenOdds = 0.5
	// leastRuns a side can get a two-sided p below significant.
	leastRuns = 4
)

// The runs of each strategy in a comparison.
const (
	DefaultRuns = 5
	MaxRuns     = 100
)

// Compare gives each strategy so many runs. The strategies take turns, and the
// order turns too, so that a drift of the app or the machine falls on all alike.
// Each run starts with the campaign's reset. If a run fails, the comparison so far comes with the error.
func Compare(ctx context.Context, c *campaign.Campaign, strategies []ga.Strategy, runs int, o engine.Options) (*result.Comparison, error) {
	comparison := &result.Comparison{
		Format: result.Format, ID: cmp.Or(o.ID, engine.NewID()), Campaign: c.Name, Started: time.Now().UTC().Truncate(time.Millisecond),
		Status: result.Running, Requests: c.Requests, Warnings: []string{},
	}
	for _, name := range strategies {
		comparison.Strategies = append(comparison.Strategies, result.Strategy{Name: string(name), Findings: []float64{}, SlowestMS: []float64{}, Curves: []result.Curve{}})
	}
	if c.Reset == "" && slices.ContainsFunc(c.Workload, func(e *workload.Endpoint) bool { return e.Write }) {
		comparison.Warnings = append(comparison.Warnings, "the campaign writes but has no `reset`, so later runs meet the data of earlier ones")
	}
	for n := range runs * len(strategies) {
		round := n / len(strategies)
		i := (n + round) % len(strategies)
		each := o
		each.ID, each.Strategy, each.Seed = "", strategies[i], o.Seed+int64(round)
		err := addRun(ctx, c, each, comparison, &comparison.Strategies[i])
		if err != nil && n == 0 {
			return nil, err
		}
		switch {
		case ctx.Err() != nil:
			comparison.Status = result.Interrupted
		case err != nil:
			comparison.Status = result.Inconclusive
		case n == runs*len(strategies)-1:
			comparison.Status = result.Done
		}
		judge(comparison)
		saveErr := o.Store.SaveComparison(context.WithoutCancel(ctx), comparison)
		if err := cmp.Or(err, saveErr); err != nil {
			return comparison, err
		}
	}
	return comparison, nil
}

func addRun(ctx context.Context, c *campaign.Campaign, o engine.Options, comparison *result.Comparison, s *result.Strategy) error {
	points, show := []result.Step{{}}, o.Hooks.Progress
	o.Hooks.Progress = func(p engine.Progress) {
		step := result.Step{Requests: p.Requests, Findings: p.Findings, SlowestMS: result.MS(p.Slowest)}
		if last := points[len(points)-1]; step.Findings != last.Findings || step.SlowestMS != last.SlowestMS {
			points = append(points, step)
		}
		if show != nil {
			show(p)
		}
	}
	// What one strategy adds to the campaign must not help the next.
	c, err := c.With(c.Added())
	if err != nil {
		return err
	}
	run, err := engine.Run(ctx, c, o)
	// A strategy that leaves routes untested and finds nothing has had a fair run.
	if err != nil && !errors.Is(err, engine.ErrUntested) {
		return err
	}
	points = append(points, result.Step{Requests: run.Requests.Sent, Findings: len(run.Findings), SlowestMS: run.SlowestMS})
	s.Runs, s.Curves = s.Runs+1, append(s.Curves, result.Curve{Run: run.ID, Points: points})
	s.Findings, s.SlowestMS = append(s.Findings, float64(len(run.Findings))), append(s.SlowestMS, run.SlowestMS)
	s.FindingsMedian, s.SlowestMSMedian = stats.Median(s.Findings), result.Round(stats.Median(s.SlowestMS))
	comparison.Warnings = slices.Compact(slices.Sorted(slices.Values(append(comparison.Warnings, run.Warnings...))))
	return nil
}

// judge tests the first strategy against each of the others.
func judge(c *result.Comparison) {
	c.Tests, c.Verdicts = []result.Test{}, []string{}
	if c.Warnings == nil {
		c.Warnings = []string{}
	}
	a := c.Strategies[0]
	for _, b := range c.Strategies[1:] {
		if a.Runs == 0 || b.Runs == 0 {
			continue
		}
		test := func(measure string, x, y []float64) result.Test {
			p := min(1, 2*min(stats.PGreater(x, y), stats.PGreater(y, x)))
			return result.Test{A: a.Name, B: b.Name, Measure: measure, P: p, Effect: result.Round(stats.Superiority(x, y))}
		}
		findings := test(result.MeasureFindings, a.Findings, b.Findings)
		c.Tests = append(c.Tests, findings, test(result.MeasureSlowest, a.SlowestMS, b.SlowestMS))
		c.Verdicts = append(c.Verdicts, verdict(findings, a, b))
	}
}

// verdict words a test of the findings. Swapping the strategies gives the same sentence.
func verdict(t result.Test, a, b result.Strategy) string {
	if t.P < significant {
		if t.Effect < evenOdds {
			a, b = b, a
		}
		return fmt.Sprintf("%s confirms more findings than %s (p = %.2g).", a.Name, b.Name, t.P)
	}
	if cmp.Or(cmp.Compare(b.FindingsMedian, a.FindingsMedian), cmp.Compare(a.Name, b.Name)) > 0 {
		a, b = b, a
	}
	standing := fmt.Sprintf("%s is ahead of %s, at a median of %v findings to %v", a.Name, b.Name, a.FindingsMedian, b.FindingsMedian)
	if a.FindingsMedian == b.FindingsMedian {
		standing = fmt.Sprintf("%s and %s are level, with a median of %v each", a.Name, b.Name, a.FindingsMedian)
	}
	runs := min(a.Runs, b.Runs)
	if runs < leastRuns {
		return fmt.Sprintf("%s; it takes %d runs each to tell a difference from luck.", standing, leastRuns)
	}
	return fmt.Sprintf("%s; %d runs each show no difference beyond luck (p = %.2g).", standing, runs, t.P)
}
