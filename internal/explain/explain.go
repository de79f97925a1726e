// Package explain goes from a finding's method to the line, and why. Each analysis has a
// subpackage; this one gives them their turns and their time, and sums them up.
package explain

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/explain/allocations"
	"github.com/gaprof/gaprof/internal/explain/chain"
	"github.com/gaprof/gaprof/internal/explain/influence"
	"github.com/gaprof/gaprof/internal/explain/loops"
	"github.com/gaprof/gaprof/internal/explain/predicates"
	"github.com/gaprof/gaprof/internal/explain/subject"
	"github.com/gaprof/gaprof/internal/explain/waits"
	"github.com/gaprof/gaprof/internal/result"
)

type analysis struct {
	name string
	// weight is its claim on the time. What one leaves goes to the later ones.
	weight int
	run    subject.Analysis
	// compares says that it needs a twin.
	compares bool
}

// analyses are in the order in which they run. The chain comes last: it loads the source, which would disturb measurements.
var analyses = []analysis{
	{"influence", 8, influence.Explain, false},
	{"predicates", 3, predicates.Explain, true},
	{"loops", 3, loops.Explain, true},
	{"waits", 1, waits.Explain, true},
	{"allocations", 2, allocations.Explain, true},
	{"chain", 3, chain.Explain, false},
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

// Run explains a finding. It fails only if it is interrupted, or if a request without a twin cannot be sent again.
func Run(ctx context.Context, s *subject.Subject, o Options) (*result.Explanation, error) {
	deadline := time.Now().Add(o.Time)
	if s.Finding.Recipe.Fast == nil {
		if err := complete(ctx, s, o.Time); err != nil {
			return nil, err
		}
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
	}
	spent := s.Lab.Spent()
	e.Summary, e.Requests, e.Seconds = summary(e), spent.Requests, result.Round(spent.Time.Seconds())
	return e, nil
}
