// Package predicates finds the branches and acyclic paths that predict slowness, as statistical debugging
// finds those that predict failure. Like Holmes, it counts in few functions, and in more while the best predictor is weak.
package predicates

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gaprof/gaprof/internal/agent/sites"
	"github.com/gaprof/gaprof/internal/explain/probing"
	"github.com/gaprof/gaprof/internal/explain/subject"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/source/agent"
)

const (
	// mostRuns is enough for an unrelated branch to be seen both ways, among the slow runs and among the fast.
	mostRuns = 80
	// leastRuns of each kind are the fewest that can reach maxP.
	leastRuns = 5
	mostShown = 5
	// expensiveCount is what takes the counters some tens of milliseconds.
	expensiveCount = 5_000_000
)

// rings are how many calls away from the finding's method each round counts.
var rings = []int{0, 1, 3, math.MaxInt}

// Explain is a subject.Analysis.
func Explain(ctx context.Context, s *subject.Subject, e *result.Explanation) error {
	b, err := probing.Open(ctx, s)
	if err != nil {
		return err
	}
	defer b.Close(ctx)
	var methods, dropped []string
	var judged *evidence
	var best []predictor
	for round, calls := range rings {
		wider := b.Around(calls, 0)
		if len(wider) == len(methods) {
			continue
		}
		methods = wider
		// The rounds that may follow keep half of the time.
		until := s.Until
		if round < len(rings)-1 {
			until = until.Add(-time.Until(until) / 2)
		}
		probed := slices.DeleteFunc(slices.Clone(methods), func(m string) bool { return slices.Contains(dropped, m) })
		found, err := gather(ctx, b, probed, until)
		if err != nil {
			return err
		}
		dropped = append(dropped, tooExpensive(b.Runs[0], b.Runs[1])...)
		if found != nil && (judged == nil || found.isEnough()) {
			judged, best = found, found.rank()
		}
		if slices.ContainsFunc(best, judged.isStrong) || !b.HasTime(s.Until) {
			break
		}
	}
	if judged != nil && !judged.isEnough() {
		return fmt.Errorf("there was time for only %d slow and %d fast runs; raise --time", judged.all.Slow, judged.all.Fast)
	}
	e.Predicates = []result.Predicate{}
	for _, p := range best[:min(len(best), mostShown)] {
		e.Predicates = append(e.Predicates, describe(b, judged, p))
	}
	return nil
}

// gather makes one round of runs. It returns nil, at the price of two, if the slow request takes no arm or path that its twin passes by.
func gather(ctx context.Context, b *probing.Bench, methods []string, until time.Time) (*evidence, error) {
	if err := b.Start(ctx, methods); err != nil {
		return nil, err
	}
	if !partWays(b.Runs[0], b.Runs[1]) {
		return nil, nil
	}
	err := b.Vary(ctx, mostRuns, until)
	if err == nil && !newEvidence(methods, b.Runs, b.IsSlow).isEnough() {
		err = b.Vary(ctx, mostRuns, b.Until)
	}
	return newEvidence(methods, b.Runs, b.IsSlow), err
}

// tooExpensive lists the methods whose counters would take the time of the next rounds, although the twin does not even reach them.
func tooExpensive(slow, twin probing.Run) (methods []string) {
	for method, sheet := range slow.Counters {
		if twin.Counters[method] == nil && slices.ContainsFunc(sheet.Counts, func(c agent.Count) bool { return c.Count > expensiveCount }) {
			methods = append(methods, method)
		}
	}
	return methods
}

func partWays(slow, twin probing.Run) bool {
	for method, sheet := range slow.Counters {
		for i, site := range sheet.Sites {
			if site.IsArm() && sheet.Counts[i].Count > 0 && twin.Count(method, i).Count == 0 && reaches(twin, sheet, i) {
				return true
			}
		}
		if other := twin.Counters[method]; other != nil {
			for path := range sheet.Paths {
				if other.Paths[path] == 0 && path.Region >= 0 && twin.Count(method, path.Region).Count > 0 {
					return true
				}
			}
		}
	}
	return false
}

func describe(b *probing.Bench, all *evidence, p predictor) result.Predicate {
	var branches []result.Branch
	var phrases []string
	for _, arm := range p.arms {
		site := p.sheet.Sites[arm]
		branch := result.Branch{Spot: b.Spot(p.sheet, site), Outcome: map[sites.Kind]string{sites.True: "true", sites.False: "false", sites.Case: "taken"}[site.Kind]}
		branches = append(branches, branch)
		phrases = append(phrases, fmt.Sprintf("`%s` at %s is %s", branch.Source, probing.Place(branch.Spot), branch.Outcome))
	}
	last := len(branches) - 1
	return result.Predicate{
		Branch: branches[last], After: branches[:last], Method: p.sheet.Method,
		Importance: result.Round(p.importance), Increase: result.Round(p.increase), True: p.holds, Reached: p.reached, Runs: all.all,
		Text: fmt.Sprintf("%s in %d of %d slow runs, and in %d of %d fast ones.", strings.Join(phrases, " and then "), p.holds.Slow, all.all.Slow, p.holds.Fast, all.all.Fast),
	}
}
