// Package subject is what each analysis of a finding is given: the finding, and an app that answers new experiments.
package subject

import (
	"context"
	"time"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/source/agent"
)

// Subject is a finding under examination. Analyses take turns on it.
type Subject struct {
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

// Analysis adds its part to an explanation. It may read the parts of those before it. If it cannot
// be made, its error says why in one line, and the others go on.
type Analysis func(context.Context, *Subject, *result.Explanation) error
