package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/gaprof/gaprof/ga"
	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/curl"
	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
)

// saveTimeout bounds one write to the store. Writes go on after an interrupt, to keep what was measured.
const saveTimeout = 30 * time.Second

// Options are the choices for one run.
type Options struct {
	// ID is that of a new run. Empty means a random one.
	ID string
	// Confine holds the stored campaign of a resumed run to what an operator allows.
	Confine *campaign.Confinement
	// Store is nil for a run that is not kept.
	Store    *store.Store
	Strategy ga.Strategy
	Seed     int64
	// Only is what the campaign was narrowed to.
	Only []string
	// Against, if it has a target, makes the run look for the inputs on which the app is slower than that build.
	Against Against
	// Delayed says that the agent delays methods in traced requests, so that those are the times to prove and report.
	Delayed bool
	Hooks   Hooks
	// Started, if set, is called when the app has been reached, before the search. What it sends counts
	// against the budget. Findings that it gives the run are taken as proved, and not examined again.
	Started func(*result.Run, *App) error
	Warn    func(string)

	earlier *campaign.Campaign
}

// NewID returns an id for a run or a comparison.
func NewID() string {
	var id [4]byte
	_, _ = rand.Read(id[:]) // never fails
	return hex.EncodeToString(id[:])
}

// NewRun returns a run that has not begun.
func NewRun(c *campaign.Campaign, strategy ga.Strategy, seed int64) *result.Run {
	run := &result.Run{
		Format: result.Format,
		Summary: result.Summary{
			ID: NewID(), Campaign: c.Name, Strategy: string(cmp.Or(strategy, ga.GA)), Seed: seed,
			Status: result.Running, Started: time.Now().UTC().Truncate(time.Millisecond),
		},
		Target: c.Address, Traced: c.Traces.Kind != "", Threshold: result.Threshold{MS: result.MS(c.Threshold.Gap), Ratio: c.Threshold.Ratio},
		Ranking: []result.Ranked{}, Findings: []result.Finding{}, Unconfirmed: []result.Note{}, Notes: []result.Note{},
		Slowest: []result.Slowest{}, Off: []result.Off{}, Warnings: []string{},
	}
	for _, off := range c.Off {
		run.Off = append(run.Off, result.Off(off))
	}
	return run
}

// Run searches a campaign's app. If the search began, it returns the run even
// with an error, which then says why the run is not done.
func Run(ctx context.Context, c *campaign.Campaign, o Options) (*result.Run, error) {
	path, err := filepath.Abs(c.Path)
	if err != nil {
		return nil, err
	}
	setup := store.Setup{Path: path, Source: string(c.Source), Only: o.Only, Requests: c.Requests, Time: c.Time}
	if o.Against.Target != "" {
		if c, o.earlier, err = o.Against.campaigns(c); err != nil {
			return nil, err
		}
	}
	run := NewRun(c, o.Strategy, o.Seed)
	run.ID = cmp.Or(o.ID, run.ID)
	return execute(ctx, c, run, setup, o)
}

// Resume goes on with a stored run, from its last generation. A budget that is not zero replaces the whole run's.
func Resume(ctx context.Context, id string, requests int, d time.Duration, o Options) (*result.Run, error) {
	run, setup, err := o.Store.Run(ctx, id)
	if err != nil {
		return nil, err
	}
	if run.Against != "" {
		return nil, fault.Input("run %s compares two builds, and cannot be resumed; start it again", run.ID)
	}
	if run.Status == result.Done && requests == 0 && d == 0 {
		return nil, fault.Input("run %s is done; to search on, give it a larger budget with --requests or --time", run.ID)
	}
	setup.Requests, setup.Time = cmp.Or(requests, setup.Requests), cmp.Or(d, setup.Time)
	c, err := Restore(setup, o.Confine)
	if err != nil {
		return nil, err
	}
	c.Requests, c.Time = c.Requests-run.Requests.Sent, c.Time-time.Duration(run.Seconds*float64(time.Second))
	if c.Requests <= 0 || c.Time <= 0 {
		return nil, fault.Input("run %s has spent its budget (%d requests, %.0f s); give it a larger one with --requests or --time", run.ID, run.Requests.Sent, run.Seconds)
	}
	run.Status, run.Reason = result.Running, ""
	return execute(ctx, c, run, setup, o)
}

func execute(ctx context.Context, c *campaign.Campaign, run *result.Run, setup store.Setup, o Options) (*result.Run, error) {
	app, err := Connect(ctx, c, Connection{Reset: true, Picked: setup.Picked, Warn: o.Warn})
	if err != nil {
		return nil, err
	}
	defer app.Close()
	setup.Picked = maps.Clone(app.Picked)
	if lines, cookies := app.Login(); lines != nil {
		run.Login = curl.Target{URL: run.Target, Flags: c.CurlFlags}.Line(lines, cookies)
	}
	earlier, strain := run.Warnings, measure.WatchStrain()
	machine := &machineLog{experiment.NewCalibrator(c.Target), map[proofKey]*result.Machine{}}
	o.Hooks.Save = func(run *result.Run, generation *store.Generation) error {
		run.Off, setup.Added = app.off(c), c.Added()
		machine.stamp(run)
		if run.Status != result.Running {
			for _, off := range app.Off() {
				app.Warn(off.Endpoint + " is " + off.Reason)
			}
			if warning := strain.Warning(c.Threshold.Gap); warning != "" {
				app.Warn(warning)
			}
		}
		run.Warnings = append([]string{}, slices.Compact(slices.Sorted(slices.Values(append(app.Warnings(), earlier...))))...)
		if o.Store == nil {
			return nil
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTimeout)
		defer cancel()
		err := o.Store.Save(ctx, run, setup, generation)
		if err != nil && run.Generations > 1 {
			err = fmt.Errorf("%w; its earlier generations are stored, so once that is mended, go on with `gaprof run --resume %s`", err, run.ID)
		}
		return err
	}
	if app.Source != nil {
		run.Source = new(app.About().Source)
	}
	if o.Started != nil {
		if err := o.Started(run, app); err != nil {
			return nil, err
		}
	}
	var lab Lab = app
	if o.earlier != nil {
		other, err := connectEarlier(ctx, o.earlier, app)
		if err != nil {
			return nil, err
		}
		defer other.Close()
		lab, run.Against = &pairLab{later: app, earlier: other}, o.earlier.Address
	}
	o.Hooks.Warn = app.Warn
	search, err := NewSearch(run, c, lab, o.Hooks)
	if err == nil && o.Delayed {
		search.prover.Untraced = nil
	}
	if err == nil && run.Generations > 0 {
		err = o.Store.Generations(ctx, run.ID, func(g *store.Generation) error { return restore(search, app, g) })
	}
	if err == nil && o.Store != nil {
		err = search.Recall(ctx, o.Store)
	}
	if err == nil {
		err = search.save()
	}
	if err != nil {
		return nil, err
	}
	return run, search.Run(ctx)
}

// restore gives a stored generation to a resumed search, and keeps off the reads that wrote in it.
func restore(search *Search, app *App, g *store.Generation) error {
	if err := search.Restore(g); err != nil {
		return err
	}
	for i, seq := range g.Sequences {
		app.NoteWrites(seq, g.Steps[i])
	}
	return nil
}

// replayRequests and replayTime bound the work on one stored finding. They leave room for long sequences and time-outs.
const (
	replayRequests = 10_000
	replayTime     = 15 * time.Minute
)

// Finding returns a stored finding, or a note or slowest request in its stead, from the given run or else from the latest that has it.
func Finding(ctx context.Context, db *store.Store, runID, id string) (result.Finding, *result.Run, store.Setup, error) {
	var err error
	if runID == "" {
		if runID, err = db.RunOfFinding(ctx, id); err != nil {
			return result.Finding{}, nil, store.Setup{}, err
		}
	}
	run, setup, err := db.Run(ctx, runID)
	if err != nil {
		return result.Finding{}, nil, setup, err
	}
	f, ok := run.Lookup(id)
	if !ok {
		return result.Finding{}, nil, setup, fault.Input("run %s has no finding %q; `gaprof report %[1]s` lists them", run.ID, id)
	}
	return f, run, setup, nil
}
