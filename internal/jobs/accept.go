package jobs

import (
	"context"

	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/gate"
	"github.com/gaprof/gaprof/internal/result"
)

// Accept silences a finding, or a gate's case of a whole endpoint, until it gets worse. It sends nothing.
func (s *Service) Accept(ctx context.Context, finding, why string) (result.Acceptance, error) {
	o := gate.AcceptOptions{Finding: finding, Why: why, Confine: &s.config.Confine}
	// The campaign of a run from the command line, or from a file of the operator's, is trusted.
	if _, _, setup, err := engine.Finding(ctx, s.Store, "", finding); err == nil && !setup.Confined {
		o.Confine = nil
	}
	return gate.Accept(ctx, s.Store, o)
}
