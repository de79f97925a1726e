package engine

import (
	"context"
	"errors"
	"time"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/explain"
	"github.com/gaprof/gaprof/internal/explain/subject"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/source/agent"
	"github.com/gaprof/gaprof/internal/store"
)

var errMisfit = errors.New("the finding's values no longer fit its campaign; set the environment as it was for the run")

// Inquiry says how to explain a finding.
type Inquiry struct {
	explain.Options
	// Dir is the app's source, if the user has named it.
	Dir     string
	Confine *campaign.Confinement
	Warn    func(string)
}

// Explain makes the deeper analyses of a stored finding.
func Explain(ctx context.Context, f result.Finding, setup store.Setup, how Inquiry) (*result.Explanation, error) {
	c, err := Restore(setup, how.Confine)
	if err != nil {
		return nil, err
	}
	return ExplainIn(ctx, c, f, setup.Picked, how)
}

// ExplainIn is Explain for a caller that still has the campaign of the finding's run, and the values that it read from the app.
// It replaces the campaign's budget.
func ExplainIn(ctx context.Context, c *campaign.Campaign, f result.Finding, picked map[string][]any, how Inquiry) (*result.Explanation, error) {
	// The analyses plan for how.Time. The lab's own limit only ends one that has overrun.
	c.Requests, c.Time = replayRequests, 2*how.Time+time.Minute
	app, err := Connect(ctx, c, Connection{Picked: picked, Warn: how.Warn})
	if err != nil {
		return nil, err
	}
	defer app.Close()
	if !c.Workload.Holds(f.Recipe.Slow) || !c.Workload.Holds(f.Recipe.Fast) {
		return nil, errMisfit
	}
	s := &subject.Subject{Finding: f, Campaign: c, Lab: app.Lab, Dir: how.Dir, Warn: app.Warn}
	if app.Source != nil {
		s.Source = new(app.Source.About().Source)
	}
	// The side port of gaprof exec has the same client, but no counters and no Go runtime behind it.
	if client, ok := app.Source.(*agent.Client); ok && client.About().Counts {
		s.Agent = client
	}
	e, err := explain.Run(ctx, s, how.Options)
	if e != nil {
		e.Warnings = app.Warnings()
	}
	return e, err
}
