package jobs

import (
	"context"
	"slices"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
)

// overviewVerdicts are two weeks.
const overviewVerdicts = 14

// Overview returns how each campaign stands, by name: those that can be launched, have a run, or were deleted.
func (s *Service) Overview(ctx context.Context) ([]result.Overview, error) {
	names, err := s.Store.RunCampaigns(ctx)
	if err != nil {
		return nil, err
	}
	campaigns, err := s.Campaigns(ctx)
	if err != nil {
		return nil, err
	}
	counts, err := s.Store.FindingCounts(ctx)
	if err != nil {
		return nil, err
	}
	deleted, err := s.Store.DeletedCampaigns(ctx)
	if err != nil {
		return nil, err
	}
	launchable := map[string]*result.Campaign{}
	for i, c := range campaigns {
		names, launchable[c.Name] = append(names, c.Name), &campaigns[i]
	}
	names = append(names, deleted...)
	slices.Sort(names)
	var all []result.Overview
	for _, name := range slices.Compact(names) {
		o := result.Overview{Name: name, Campaign: launchable[name], Findings: counts[name]}
		o.Deleted = o.Campaign == nil && slices.Contains(deleted, name)
		if err := s.addLatest(ctx, &o); err != nil {
			return nil, err
		}
		all = append(all, o)
	}
	return all, nil
}

func (s *Service) addLatest(ctx context.Context, o *result.Overview) error {
	runs, _, err := s.Store.ListRuns(ctx, store.Filter{Campaign: o.Name, Limit: 1})
	if err != nil {
		return err
	}
	if len(runs) > 0 {
		o.LastRun = &runs[0]
	}
	if o.Verdicts, _, err = s.Store.Verdicts(ctx, store.Filter{Campaign: o.Name, Limit: overviewVerdicts}); err != nil {
		return err
	}
	if o.Active, _, err = s.Store.Jobs(ctx, store.Filter{Campaign: o.Name, States: []string{result.Queued, result.Running}}); err != nil {
		return err
	}
	schedules, _, err := s.Store.Schedules(ctx, store.Filter{Campaign: o.Name})
	if len(schedules) > 0 {
		o.Next = schedules[0].Next
	}
	return err
}
