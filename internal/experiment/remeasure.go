package experiment

import (
	"context"
	"errors"
	"time"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/workload"
)

// Remeasure returns fresh samples of a finding's slow side and of its twin, taken as its kind needs. A finding without
// a twin gets none of that. earlier is the other build of a regression, and otherwise nil.
func (r *Runner) Remeasure(w workload.Workload, f result.Finding, earlier Lab) (slow, fast Samples) {
	arm := Arm{Sequence: f.Recipe.Slow, Reset: f.Recipe.Reset}
	rounds := r.Rounds(f.Slow)
	var arms []Samples
	switch {
	case f.Kind == result.ColdCache:
		novelty := NewNovelty(w, arm.Sequence, []workload.Request{arm.Sequence.Last()}, r.rng)
		for cold, warm := range r.coldPairs(arm, novelty, rounds) {
			slow, fast = slow.With(cold), append(fast, warm...)
		}
		return slow, fast
	case f.Kind == result.Contention:
		return r.remeasureContention(f.Recipe)
	case earlier != nil:
		arms = r.Interleave(rounds, arm, Arm{Sequence: arm.Sequence, Reset: arm.Reset, Lab: earlier})
	case len(f.Recipe.Fast) == 0:
		return r.Interleave(rounds, arm)[0], nil
	default:
		twin := Arm{Sequence: f.Recipe.Fast, Reset: arm.Reset, PerRound: fullPlan.fast / rounds}
		arms = r.Interleave(rounds, arm, twin)
	}
	return arms[0], arms[1]
}

// Rounds is how often a request is sent to see what it costs now: seldom if it was expensive, and twice if it timed out.
func (r *Runner) Rounds(then result.Side) int {
	switch {
	case then.TimedOut:
		return glancePlan.slow
	case time.Duration(then.MedianMS*float64(time.Millisecond)) >= r.Policy.Expensive:
		return fullPlan.slow / 2
	}
	return fullPlan.slow
}

// remeasureContention needs a lab with a user for each of the recipe's Beside, and one more.
func (r *Runner) remeasureContention(recipe result.Recipe) (slow, fast Samples) {
	crowd, ok := r.lab.(Crowd)
	if !ok {
		r.Do(func(context.Context) error {
			return errors.New("a finding of contention needs a lab with several users")
		})
		return nil, nil
	}
	c := &Contention{Crowd: crowd, Sequence: recipe.Slow, Others: recipe.Beside}
	r.MeasureContention(c)
	return c.Slow, c.Fast
}
