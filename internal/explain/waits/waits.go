// Package waits finds what a slow request waited for, and for whom. It records execution traces of
// the request and its twin. Package goruntime finds their critical paths, and this one sums them up.
package waits

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/explain/subject"
	"github.com/gaprof/gaprof/internal/goruntime"
	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/workload"
)

// A round traces the slow request and its twin. Forty show a wait that comes once in ten times thrice, more often than not.
const (
	minRounds = 3
	maxRounds = 40
	// quietRounds suffice for a request that never waits.
	quietRounds = 8
)

// Explain is a subject.Analysis.
func Explain(ctx context.Context, s *subject.Subject, e *result.Explanation) error {
	if !s.Lab.Records() {
		return errors.New("it takes an execution trace with each request marked, which only the Go agent records")
	}
	x := &experiment{ctx: ctx, Subject: s}
	others := x.company()
	var slow, twin []*goruntime.Step
	for round := 0; x.err == nil && x.goesOn(round, slow); round++ {
		slow = append(slow, x.trace(s.Finding.Recipe.Slow, others)...)
		twin = append(twin, x.trace(s.Finding.Recipe.Fast, nil)...)
	}
	if len(slow) == 0 || len(twin) == 0 {
		return cmp.Or(x.err, errors.New("the request never ended within an execution trace of the app"))
	} else if x.err != nil && !errors.Is(x.err, measure.ErrSpent) {
		return x.err
	}
	e.Waits = describe(slow, twin, len(others), s.Campaign.Threshold.Gap)
	return nil
}

// experiment sends nothing more after its first error.
type experiment struct {
	*subject.Subject
	ctx context.Context
	err error
}

// company returns what the other users are to send: those of a finding of contention, or else copies of the slow sequence if those hold it up.
func (x *experiment) company() []workload.Sequence {
	recipe := x.Finding.Recipe
	if recipe.Beside != nil || x.Campaign.Users < 2 || recipe.Reset || x.Finding.Kind == result.Timeout {
		return recipe.Beside
	}
	copies := slices.Repeat([]workload.Sequence{recipe.Slow}, x.Campaign.Users-1)
	for range 2 {
		if paths := x.trace(recipe.Slow, copies); len(paths) == 0 || paths[0].Held(nil) < max(x.Campaign.Threshold.Gap, paths[0].Time/4) {
			return nil
		}
	}
	return copies
}

func (x *experiment) goesOn(round int, slow []*goruntime.Step) bool {
	isQuiet := !slices.ContainsFunc(slow, func(path *goruntime.Step) bool { return blocked(path) >= time.Millisecond })
	switch {
	case round == maxRounds || (round >= quietRounds && isQuiet):
		return false
	case round > 0 && x.Finding.Kind == result.Timeout:
		return time.Until(x.Until) > x.Campaign.Timeout
	}
	return round < minRounds || time.Now().Before(x.Until)
}

// trace returns the critical path of the slowest sending beside the others, or none if no sending was seen to end.
func (x *experiment) trace(seq workload.Sequence, others []workload.Sequence) []*goruntime.Step {
	if x.Finding.Recipe.Reset && x.err == nil {
		x.err = x.Lab.Reset(x.ctx)
	}
	if x.err != nil {
		return nil
	}
	o, err := x.Lab.Overlap(x.ctx, seq, others, 1)
	x.err = err
	if err == nil && o.Unrecorded != nil {
		x.err = fmt.Errorf("cannot record an execution trace: %w", o.Unrecorded)
	}
	seen := slices.DeleteFunc(o.Sendings, func(s measure.Sending) bool { return s.Request == nil })
	if len(seen) == 0 {
		return nil
	}
	slowest := slices.MaxFunc(seen, func(a, b measure.Sending) int { return cmp.Compare(a.Request.Time(), b.Request.Time()) })
	return []*goruntime.Step{slowest.Request.Path()}
}
