package server

import (
	"context"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
)

// shownStatus returns the status that pages give a run or a comparison. One that was interrupted because somebody cancelled its job is cancelled.
func (s *Server) shownStatus(ctx context.Context, id, status string) (string, error) {
	if status != result.Interrupted {
		return status, nil
	}
	wasCancelled, err := s.db.WasCancelled(ctx, id)
	if wasCancelled {
		return result.Cancelled, nil
	}
	return status, err
}

// listRuns is the store's list, with the statuses that pages show.
func (s *Server) listRuns(ctx context.Context, f store.Filter) ([]result.Listed, int, error) {
	runs, total, err := s.db.ListRuns(ctx, f)
	for i := 0; i < len(runs) && err == nil; i++ {
		runs[i].Status, err = s.shownStatus(ctx, runs[i].ID, runs[i].Status)
	}
	return runs, total, err
}

// listComparisons is the store's list, with the statuses that pages show.
func (s *Server) listComparisons(ctx context.Context, f store.Filter) ([]result.Compared, int, error) {
	all, total, err := s.db.Comparisons(ctx, f)
	for i := 0; i < len(all) && err == nil; i++ {
		all[i].Status, err = s.shownStatus(ctx, all[i].ID, all[i].Status)
	}
	return all, total, err
}
