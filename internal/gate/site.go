package gate

import (
	"context"
	"errors"
	"time"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
	"github.com/gaprof/gaprof/workload"
)

// site is where the app runs. Tests put a simulation in the place of realSite.
type site interface {
	// search makes a new run. started is called before the search, and what it sends counts against the budget.
	search(ctx context.Context, c *campaign.Campaign, o engine.Options, started func(*result.Run, experiment.Lab) error) (searched, error)
	// connect reaches the app again, and resets it.
	connect(ctx context.Context, c *campaign.Campaign, how engine.Connection) (lab experiment.Lab, leave func(), err error)
	calibrator(c *campaign.Campaign) *experiment.Calibrator
}

// searched is a run with the values that it read from the app. The run is nil if it never began.
type searched struct {
	*result.Run
	picked map[string][]any
	// isTakenOver says that an earlier attempt began it.
	isTakenOver bool
	// lostTraces says that their source died on the way.
	lostTraces bool
}

type realSite struct{}

func (realSite) search(ctx context.Context, c *campaign.Campaign, o engine.Options, started func(*result.Run, experiment.Lab) error) (s searched, err error) {
	var reached *engine.App
	announce := o.Started
	o.Started = func(run *result.Run, app *engine.App) error {
		reached, s.picked = app, app.Picked
		if announce != nil {
			if err := announce(run, app); err != nil {
				return err
			}
		}
		return started(run, app)
	}
	s.Run, err = engine.Run(ctx, c, o)
	s.lostTraces = s.Run != nil && s.Traced && reached.About().Name == ""
	return s, err
}

func (realSite) connect(ctx context.Context, c *campaign.Campaign, how engine.Connection) (experiment.Lab, func(), error) {
	app, err := engine.Connect(ctx, c, how)
	if err != nil {
		return nil, nil, err
	}
	return app, app.Close, nil
}

func (realSite) calibrator(c *campaign.Campaign) *experiment.Calibrator {
	return experiment.NewCalibrator(c.Target)
}

// searchOnce makes the run with the options' id, or what is left of it, and puts all that it
// sends into a log.
func searchOnce(ctx context.Context, app site, o engine.Options, seen *log, started func(*result.Run, experiment.Lab) error) (searched, error) {
	run, setup, err := storedRun(ctx, o.Store, o.ID)
	if err != nil {
		return searched{}, err
	}
	s := searched{Run: run, picked: setup.Picked, isTakenOver: true}
	if run == nil {
		o.Hooks.Measured = seen.add
		progress := o.Hooks.Progress
		o.Hooks.Progress = func(p engine.Progress) {
			seen.calibrator.Tick(calibrateInSearch)
			if progress != nil {
				progress(p)
			}
		}
		s, err = app.search(ctx, seen.campaign, o, started)
	} else {
		err = s.resume(ctx, o, seen)
	}
	if s.Run != nil {
		for _, off := range s.Off {
			seen.off[off.Endpoint] = true
		}
	}
	if errors.Is(err, engine.ErrUntested) {
		err = s.complete(ctx, o.Store)
	}
	return s, err
}

// complete stores a search that left something out as done, with its reason as a warning. The gate judges untested endpoints by their cases.
func (s *searched) complete(ctx context.Context, db *store.Store) error {
	_, setup, err := db.Run(ctx, s.ID)
	if err != nil {
		return err
	}
	s.Status, s.Reason, s.Warnings = result.Done, "", append(s.Warnings, "in the search, "+s.Reason)
	return db.Save(ctx, s.Run, setup, nil)
}

func (s *searched) resume(ctx context.Context, o engine.Options, seen *log) error {
	resumed, err := engine.Resume(ctx, o.ID, 0, 0, o)
	switch {
	case !fault.IsInput(err):
		s.Run = resumed
	case s.Status == result.Done: // nothing was left of it
		err = nil
	case s.Status == result.Inconclusive:
		err = errors.New(s.Reason)
	default: // it was killed as its budget ended, and the audit covers what it left unproved
		s.Reason = "the earlier attempt ended before its last proofs"
		err = s.complete(ctx, o.Store)
	}
	if errors.Is(err, engine.ErrUntested) {
		err = s.complete(ctx, o.Store)
	}
	if err != nil {
		return err
	}
	if len(s.picked) > 0 {
		if err := seen.campaign.Bind(s.picked); err != nil {
			return err
		}
	}
	return o.Store.Generations(ctx, o.ID, func(g *store.Generation) error {
		for i, seq := range g.Sequences {
			seen.add(seq, g.Steps[i])
		}
		return nil
	})
}

// lazyLab connects when something is to be sent, since connecting resets the app and most gate runs have nothing to follow up.
type lazyLab struct {
	app      site
	campaign *campaign.Campaign
	how      engine.Connection
	lab      experiment.Lab
	leave    func()
}

func (l *lazyLab) reach(ctx context.Context) (err error) {
	if l.lab != nil {
		return nil
	}
	if l.campaign.Requests <= 0 || l.campaign.Time <= 0 {
		return measure.ErrSpent
	}
	l.lab, l.leave, err = l.app.connect(ctx, l.campaign, l.how)
	return err
}

func (l *lazyLab) Repeat(ctx context.Context, seq workload.Sequence) (measure.Record, error) {
	if err := l.reach(ctx); err != nil {
		return measure.Record{}, err
	}
	return l.lab.Repeat(ctx, seq)
}

func (l *lazyLab) Reset(ctx context.Context) error {
	if l.lab == nil {
		return l.reach(ctx)
	}
	return l.lab.Reset(ctx)
}

func (l *lazyLab) Overlap(ctx context.Context, seq workload.Sequence, others []workload.Sequence, times int) (measure.Overlap, error) {
	if err := l.reach(ctx); err != nil {
		return measure.Overlap{}, err
	}
	crowd, ok := l.lab.(experiment.Crowd)
	if !ok {
		return measure.Overlap{}, errors.New("a finding of contention needs a lab with several users")
	}
	return crowd.Overlap(ctx, seq, others, times)
}

func (l *lazyLab) Left() (int, time.Duration) {
	if l.lab == nil {
		return l.campaign.Requests, l.campaign.Time
	}
	return l.lab.Left()
}

// close returns how many requests were sent.
func (l *lazyLab) close() int {
	left, _ := l.Left()
	if l.leave != nil {
		l.leave()
	}
	return l.campaign.Requests - left
}
