package engine

import (
	"time"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
)

// heartbeat is how often a run's state is stored between generations, so that one that is killed knows what it has spent.
const heartbeat = time.Second

// save commits the run's state, with what has been measured since the last generation as a new one.
func (s *Search) save() error {
	generation := s.pending
	if len(generation.Sequences) == 0 {
		return s.saveState(nil)
	}
	s.run.Generations++
	s.record(generation)
	if err := s.saveState(generation); err != nil {
		s.run.Generations, s.run.History = s.run.Generations-1, s.run.History[:len(s.run.History)-1]
		return err
	}
	s.pending = &store.Generation{}
	if s.hooks.Generation != nil {
		s.hooks.Generation(generation, s.table)
	}
	return nil
}

// touch stores the run's state. It ignores a failure: a store that stays broken stops the run at its next generation.
func (s *Search) touch() { _ = s.saveState(nil) }

func (s *Search) saveState(generation *store.Generation) error {
	run, spent := s.run, s.spent()
	s.savedAt = spent.Time
	run.Requests, run.Seconds = result.Requests{Sent: spent.Requests, Useful: spent.Useful}, result.Round(spent.Time.Seconds())
	run.SlowestMS = result.MS(s.lab.slowest)
	run.Findings = s.prover.Ranked()
	s.advisor.completeRun(run)
	if s.hooks.Save == nil {
		return nil
	}
	return s.hooks.Save(run, generation)
}
