package engine

import (
	"context"

	"github.com/gaprof/gaprof/ga"
	"github.com/gaprof/gaprof/internal/text"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// newTexts returns the search for slow texts, which keeps to its own share of the budget. It is nil for the other
// strategies, which stay as they were published, and for a comparison of two builds, which has no use for a twin.
func (s *Search) newTexts() *text.Search {
	if ga.Strategy(s.run.Strategy) != ga.GA || s.pair != nil {
		return nil
	}
	// A resumed run must not try the same candidates in the same order.
	texts := text.New(s.lab, s.run.Seed+int64(s.before.Requests))
	texts.Useful = s.quickestUseful
	return texts
}

// searchTexts gives that search its turn. It may be called as often as suits the rounds.
func (s *Search) searchTexts(ctx context.Context) error {
	if s.texts == nil {
		return nil
	}
	return s.texts.Turn(ctx, s.prover)
}

// leadsWithTexts reports whether the run starts with many short texts. They warm an app as well as anything, and cannot hang it.
func (s *Search) leadsWithTexts() bool { return s.texts != nil && s.texts.Leads(s.campaign.Workload) }

// defused returns sequences without the long texts that are known to hang the app.
func (s *Search) defused(seqs []workload.Sequence) []workload.Sequence {
	if s.texts == nil {
		return seqs
	}
	return s.texts.Defused(seqs)
}

// quickestUseful returns the quickest request that an endpoint has answered usefully, after those that it depends on, or nil.
func (s *Search) quickestUseful(endpoint int) workload.Sequence {
	var quickest *mining.Row
	for _, row := range s.table.Rows(endpoint) {
		if row.Outcome == traces.Useful && (quickest == nil || row.Time < quickest.Time) {
			quickest = row
		}
	}
	if quickest == nil {
		return nil
	}
	return s.campaign.Workload.Chain(quickest.Prefix)
}
