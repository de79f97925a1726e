package engine

import (
	"github.com/gaprof/gaprof/workload"
)

// endGeneration stores a generation, and then lets the workload grow. The next
// save stores the additions, in one transaction with the first requests that use them.
func (s *Search) endGeneration() error {
	generation := s.pending
	if err := s.save(); err != nil {
		return err
	}
	// Two builds must get the same requests, and each has a campaign of its own.
	if s.pair != nil {
		return nil
	}
	discover, hasGrown := s.hooks.Discover, false
	if discover == nil {
		discover = s.lab.learner.discover
	}
	discover(generation, func(a workload.Addition) error {
		err := s.campaign.Grow(a)
		hasGrown = hasGrown || err == nil
		return err
	})
	if w := s.campaign.Workload; hasGrown {
		s.ga.Grow(w)
		s.table.Grow(len(w))
		s.lab.grow(w, s.run)
		s.prover.Workload = w
	}
	return nil
}
