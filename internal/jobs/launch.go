package jobs

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/gaprof/gaprof/ga"
	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
	"github.com/gaprof/gaprof/internal/study"
)

// Launch queues a job.
func (s *Service) Launch(ctx context.Context, l result.Launch) (result.Job, error) {
	o, err := s.order(ctx, l)
	if err == nil {
		err = s.checkBaseline(ctx, o.Launch)
	}
	if err == nil {
		err = s.Store.AddJob(ctx, o, s.queue.add)
	}
	if err != nil {
		return result.Job{}, err
	}
	return s.Store.Job(ctx, o.ID)
}

// Cancel ends a job that is queued. One that is running stops within seconds, and keeps what it has measured.
func (s *Service) Cancel(ctx context.Context, id string) (result.Job, error) {
	if err := s.Store.CancelJob(ctx, id); err != nil {
		return result.Job{}, err
	}
	return s.Store.Job(ctx, id)
}

// order checks a launch and its campaign, and fills in the defaults. Even with an error, the order says what was meant.
func (s *Service) order(ctx context.Context, l result.Launch) (o store.Order, err error) {
	o.ID = engine.NewID()
	l.Seed = cmp.Or(l.Seed, 1+rand.Int64N(999_999))
	if o.Launch, err = complete(l); err != nil {
		return o, err
	}
	if s.files[l.Campaign] == "" {
		stored, err := s.Store.Campaign(ctx, l.Campaign)
		o.Source = stored.Source
		if err != nil {
			return o, err
		}
	}
	_, c, err := s.locate(o)
	if err == nil {
		o.Origin = c.Origin()
	}
	return o, err
}

// locate returns an order's campaign, as typed and as inspected, if this process allows it. It sends nothing.
func (s *Service) locate(o store.Order) (t text, c *campaign.Campaign, err error) {
	switch {
	case o.Source != "":
		t = s.confined(o.Campaign, o.Source)
	case s.files[o.Campaign] == "":
		return t, nil, fault.Input("no file of the campaign %q was named to this process; give `gaprof serve` and each `gaprof worker` the same files", o.Campaign)
	default:
		if t, err = trusted(s.files[o.Campaign]); err != nil {
			return t, nil, err
		}
	}
	c, err = t.inspect()
	return t, c, err
}

func (s *Service) checkBaseline(ctx context.Context, l result.Launch) error {
	if l.Kind != result.GateJob || l.Pin {
		return nil
	}
	baseline, err := s.Store.Baseline(ctx, l.Campaign)
	if err == nil && baseline == nil {
		return fault.Input("the campaign %q has no baseline; launch a gate with `pin` first", l.Campaign)
	}
	return err
}

// complete checks a launch, and fills in the defaults of its kind.
func complete(l result.Launch) (result.Launch, error) {
	l.Kind = cmp.Or(l.Kind, result.RunJob)
	limit, err := time.ParseDuration(cmp.Or(l.Time, "1s"))
	switch {
	case !slices.Contains([]string{result.RunJob, result.GateJob, result.CompareJob}, l.Kind):
		return l, fault.Input("unknown kind %q; choose run, gate or compare", l.Kind)
	case l.Requests < 0 || l.Requests > campaign.MaxRequests:
		return l, fault.Input("`requests` must be from 1 to %d", campaign.MaxRequests)
	case err != nil || limit <= 0:
		return l, fault.Input("`time` must be a positive duration with its unit, such as 90s or 5m")
	case l.Strategy != "" && l.Kind != result.RunJob:
		return l, fault.Input("`strategy` is for a run; leave it out")
	case l.Pin && l.Kind != result.GateJob:
		return l, fault.Input("`pin` is for a gate; leave it out, or set `kind` to gate")
	case (l.Runs != 0 || len(l.Strategies) > 0) && l.Kind != result.CompareJob:
		return l, fault.Input("`runs` and `strategies` are for a comparison; leave them out, or set `kind` to compare")
	}
	for _, name := range append([]string{cmp.Or(l.Strategy, string(ga.GA))}, l.Strategies...) {
		if _, err := engine.ParseStrategy(name); err != nil {
			return l, err
		}
	}
	if l.Kind != result.CompareJob {
		return l, nil
	}
	l.Runs = cmp.Or(l.Runs, study.DefaultRuns)
	if len(l.Strategies) == 0 {
		l.Strategies = engine.Strategies()
	}
	if distinct := len(slices.Compact(slices.Sorted(slices.Values(l.Strategies)))); distinct < max(2, len(l.Strategies)) || l.Runs < 1 || l.Runs > study.MaxRuns {
		return l, fault.Input("a comparison needs two `strategies` or more, each named once, and `runs` from 1 to %d", study.MaxRuns)
	}
	return l, nil
}
