// Package subject is what each analysis of a finding is given: the finding, and an app that takes new experiments.
package subject

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/source/agent"
	"github.com/gaprof/gaprof/workload"
)

// Subject is a finding under examination. Analyses take turns on it.
type Subject struct {
	// Finding has no Fast sequence if it stands in for a note or a slowest request, and nothing faster is known.
	Finding  result.Finding
	Campaign *campaign.Campaign
	// Lab is logged in, and has the campaign's users. If Finding.Recipe.Reset is set, reset the app before each measurement.
	Lab *measure.Lab
	// Source is nil for a black box, and Agent for any source but the Go agent.
	Source *result.Source
	Agent  *agent.Client
	// Dir is where the user says the app's source is, or empty.
	Dir string
	// Until is when the present analysis should have ended. It plans its experiments to fit.
	Until time.Time
	Warn  func(string)
}

// Runner returns one that sends to a lab by the campaign's thresholds. Its order of sendings depends only on the finding.
func (s *Subject) Runner(ctx context.Context, lab experiment.Lab) *experiment.Runner {
	rng := rand.New(rand.NewPCG(s.Campaign.Workload.Hash(s.Finding.Recipe.Slow), 1))
	return experiment.New(ctx, lab, experiment.DefaultPolicy(s.Campaign.Threshold), rng)
}

// Arm says to send a sequence as the finding's own are sent.
func (s *Subject) Arm(seq workload.Sequence) experiment.Arm {
	return experiment.Arm{Sequence: seq, Reset: s.Finding.Recipe.Reset}
}

// Analysis adds its part to an explanation. It may read the parts of those before it. If it cannot
// be made, its error says why in one line, and the others go on.
type Analysis func(context.Context, *Subject, *result.Explanation) error
