package jobs

import (
	"context"

	"github.com/gaprof/gaprof/internal/gate"
	"github.com/gaprof/gaprof/internal/result"
)

// Accept silences a finding, a note or another case of a gate until it gets worse than it was in a run. An empty run means the latest. It sends nothing.
func (s *Service) Accept(ctx context.Context, finding, run, why string) (result.Acceptance, error) {
	return gate.Accept(ctx, s.Store, gate.AcceptOptions{Finding: finding, Run: run, Why: why, Confine: &s.config.Confine})
}

// Withdraw takes an acceptance back.
func (s *Service) Withdraw(ctx context.Context, finding string) (result.Acceptance, error) {
	return gate.Withdraw(ctx, s.Store, gate.AcceptOptions{Finding: finding})
}
