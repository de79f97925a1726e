// Package explain goes from a finding's method to the line, and why. Each analysis has a
// subpackage; this one gives them their turns and their time, and sums them up.
package explain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/explain/allocations"
	"github.com/gaprof/gaprof/internal/explain/chain"
	"github.com/gaprof/gaprof/internal/explain/influence"
	"github.com/gaprof/gaprof/internal/explain/loops"
	"github.com/gaprof/gaprof/internal/explain/predicates"
	"github.com/gaprof/gaprof/internal/explain/subject"
	"github.com/gaprof/gaprof/internal/explain/waits"
	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
)

type analysis struct {
	name string
	// weight is its claim on the time. What one leaves goes to the later ones.
	weight int
	run    subject.Analysis
	// compares says that it needs a twin.
	compares bool
	// copy takes its parts from another explanation. detail names one that can be missing by itself.
	copy   func(to, from *result.Explanation)
	detail string
}

// analyses are in the order in which they run. The chain comes last: it loads the source, which would disturb measurements.
var analyses = []analysis{
	{"influence", 8, influence.Explain, false, func(to, from *result.Explanation) { to.Influence, to.Hotspots = from.Influence, from.Hotspots }, "hotspots"},
	{"predicates", 3, predicates.Explain, true, func(to, from *result.Explanation) { to.Predicates = from.Predicates }, ""},
	{"loops", 3, loops.Explain, true, func(to, from *result.Explanation) { to.Loops = from.Loops }, ""},
	{"waits", 1, waits.Explain, true, func(to, from *result.Explanation) { to.Waits = from.Waits }, ""},
	{"allocations", 2, allocations.Explain, true, func(to, from *result.Explanation) { to.Allocations = from.Allocations }, ""},
	{"chain", 3, chain.Explain, false, func(to, from *result.Explanation) { to.Chain = from.Chain }, "source lines"},
}

var errNoTwin = errors.New("it compares the request with a faster form of it, and none is known")

// Names lists the analyses.
func Names() (names []string) {
	for _, a := range analyses {
		names = append(names, a.name)
	}
	return names
}

// Options are the choices for one explanation.
type Options struct {
	// Time is what all analyses together plan for.
	Time time.Duration
	// Only, if not empty, has the names of those to make.
	Only []string
	// Starting, if set, is told the name of each analysis as it starts.
	Starting func(string)
}

// Run explains a finding. It fails only if it is interrupted, or if the request no longer behaves as it did in its run.
func Run(ctx context.Context, s *subject.Subject, o Options) (*result.Explanation, error) {
	deadline := time.Now().Add(o.Time)
	prepare := checkStillSlow
	if s.Finding.Recipe.Fast == nil {
		prepare = complete
	}
	if err := prepare(ctx, s, o.Time); err != nil {
		return nil, err
	}
	e := &result.Explanation{Format: result.Format, Explained: time.Now().UTC().Truncate(time.Millisecond), Finding: s.Finding, Missing: []result.Missing{}}
	chosen := slices.DeleteFunc(slices.Clone(analyses), func(a analysis) bool { return len(o.Only) > 0 && !slices.Contains(o.Only, a.name) })
	weights := 0
	for _, a := range chosen {
		weights += a.weight
	}
	for _, a := range chosen {
		if o.Starting != nil {
			o.Starting(a.name)
		}
		s.Until = time.Now().Add(time.Until(deadline) * time.Duration(a.weight) / time.Duration(weights))
		weights -= a.weight
		err := errNoTwin
		if !a.compares || s.Finding.Recipe.Fast != nil {
			err = a.run(ctx, s, e)
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err != nil {
			e.Missing = append(e.Missing, result.Missing{Analysis: a.name, Reason: s.Campaign.Redact(err.Error())})
		}
		reconcile(e)
	}
	spent := s.Lab.Spent()
	e.Summary, e.Requests, e.Seconds = summary(e), spent.Requests, result.Round(spent.Time.Seconds())
	return e, nil
}

// checkStillSlow refuses a finding whose request has lost three quarters of its extra time, and is near its twin.
// Whatever the analyses then found would be about another app than the finding's.
func checkStillSlow(ctx context.Context, s *subject.Subject, available time.Duration) error {
	f := s.Finding
	needsMore := slices.Contains([]string{result.ColdCache, result.Contention, result.Regression}, f.Kind)
	if needsMore || !f.HasTwin() || f.Slow.MedianMS > standInShare*result.MS(available) {
		return nil
	}
	runner := s.Runner(ctx, s.Lab)
	now := result.MS(runner.Send(s.Arm(f.Recipe.Slow)).Time)
	if runner.Err() != nil || now > f.Fast.MedianMS+f.ExtraMS()/4 {
		return runner.Err()
	}
	if twin := result.MS(runner.Send(s.Arm(f.Recipe.Fast)).Time); runner.Err() != nil || now-twin >= result.MS(s.Campaign.Threshold.Gap) {
		return runner.Err()
	}
	return fmt.Errorf("the request now takes %s, and took %s in its run, so there is nothing to explain; `gaprof replay %s` says whether it is fixed",
		phrase.MS(now), phrase.MS(f.Slow.MedianMS), f.ID)
}
