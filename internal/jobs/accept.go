package jobs

import (
	"context"
	"errors"

	"github.com/gaprof/gaprof/internal/result"
)

// Accept silences a finding, or a gate's case of a whole endpoint, until it gets worse. It sends nothing.
func (s *Service) Accept(_ context.Context, _, _ string) (result.Acceptance, error) {
	return result.Acceptance{}, errors.ErrUnsupported
}
