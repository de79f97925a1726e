package jobs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"reflect"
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

// doubleClick is how long after a launch the same one counts as a second click. It allows for a page that is slow to load.
const doubleClick = 5 * time.Second

// Launch queues a job.
func (s *Service) Launch(ctx context.Context, l result.Launch) (result.Job, error) {
	o, err := s.order(ctx, l)
	if err != nil {
		return result.Job{}, err
	}
	return s.add(ctx, o)
}

// LaunchOnce is Launch for a form, which a browser may send twice: the same launch within seconds returns the job of the first.
func (s *Service) LaunchOnce(ctx context.Context, l result.Launch) (result.Job, error) {
	o, err := s.order(ctx, l)
	if err != nil {
		return result.Job{}, err
	}
	latest, isFresh, err := s.Store.LatestOrder(ctx, o.Campaign, doubleClick)
	if err != nil {
		return result.Job{}, err
	}
	if l.Seed == 0 {
		latest.Seed = o.Seed // both were drawn at random
	}
	if isFresh && latest.Source == o.Source && reflect.DeepEqual(latest.Launch, o.Launch) {
		return s.Store.Job(ctx, latest.ID)
	}
	// Two that arrive together, at any server, follow the same job and so get the same id.
	o.ID = idOf(latest.ID, l)
	return s.add(ctx, o)
}

// idOf returns an id that depends only on some values.
func idOf(values ...any) string {
	return fmt.Sprintf("%.4x", sha256.Sum256(fmt.Appendf(nil, "%#v", values)))
}

func (s *Service) add(ctx context.Context, o store.Order) (result.Job, error) {
	if err := s.checkBaseline(ctx, o.Launch); err != nil {
		return result.Job{}, err
	}
	if err := s.Store.AddJob(ctx, o, s.queue.add); err != nil {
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
	if o.Kind == result.CrawlJob {
		if err := s.orderCrawl(&o); err != nil {
			return o, err
		}
	} else if s.files[l.Campaign] == "" {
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

// checkBaseline refuses a gate that would have no baseline. A pin that has yet to end comes before it, and will do.
func (s *Service) checkBaseline(ctx context.Context, l result.Launch) error {
	active, _, err := s.Store.Jobs(ctx, store.Filter{Campaign: l.Campaign, States: []string{result.Queued, result.Running}})
	if err != nil || slices.ContainsFunc(active, func(j result.Job) bool { return j.Pin && !j.Cancelling }) {
		return err
	}
	return needBaseline(ctx, s.Store, l)
}

// needBaseline refuses a gate that has no baseline now.
func needBaseline(ctx context.Context, db *store.Store, l result.Launch) error {
	if l.Kind != result.GateJob || l.Pin {
		return nil
	}
	baseline, err := db.Baseline(ctx, l.Campaign)
	if err == nil && baseline == nil {
		return fault.Input("the campaign %q has no baseline for a gate to judge against; first launch the job “Pin a baseline” on a good build (`pin` in the API)", l.Campaign)
	}
	return err
}

// complete checks a launch, and fills in the defaults of its kind.
func complete(l result.Launch) (result.Launch, error) {
	l.Kind = cmp.Or(l.Kind, result.RunJob)
	limit, err := time.ParseDuration(cmp.Or(l.Time, "1s"))
	hasCrawlFields := l.Target != "" || l.Login != "" || len(l.Exclude) > 0
	switch {
	case !slices.Contains([]string{result.RunJob, result.GateJob, result.CompareJob, result.CheckJob, result.CrawlJob}, l.Kind):
		return l, fault.Input("unknown kind %q; choose run, gate, compare, check or crawl", l.Kind)
	case l.Requests < 0 || l.Requests > campaign.MaxRequests:
		return l, fault.Input("`requests` must be from 1 to %d", campaign.MaxRequests)
	case err != nil || limit <= 0:
		return l, fault.Input("`time` must be a positive duration with its unit, such as 90s or 5m")
	case l.Strategy != "" && l.Kind != result.RunJob:
		return l, fault.Input("`strategy` is for a run; leave it out")
	case l.Pin && l.Kind != result.GateJob:
		return l, fault.Input("`pin` is for a gate; leave it out, or set `kind` to gate")
	case l.Replace && !l.Pin:
		return l, fault.Input("`replace` is for a pin; leave it out, or set `pin`")
	case hasCrawlFields && l.Kind != result.CrawlJob:
		return l, fault.Input("`target`, `login` and `exclude` are for a crawl; leave them out, or set `kind` to crawl")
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
