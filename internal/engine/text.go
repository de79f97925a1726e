package engine

import (
	"context"

	"github.com/gaprof/gaprof/ga"
	"github.com/gaprof/gaprof/internal/text"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// searchTexts gives the search for slow texts its turn. That keeps to its own share of the budget, so this may be called as often
// as suits the rounds. The other strategies stay as they were published, and a comparison of two builds has no use for a twin.
func (s *Search) searchTexts(ctx context.Context) error {
	if ga.Strategy(s.run.Strategy) != ga.GA || s.pair != nil {
		return nil
	}
	if s.texts == nil {
		// A resumed run must not try the same candidates in the same order.
		s.texts = text.New(s.lab, s.run.Seed+int64(s.before.Requests))
		s.texts.Useful = s.quickestUseful
	}
	return s.texts.Turn(ctx, s.prover)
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
