package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/internal/store"
)

// App is a campaign's app, reached and logged in.
type App struct {
	*measure.Lab
	// Source is the one that the campaign names first. It is nil for a black box.
	Source source.Source
	// Picked has the values that were read from the app.
	Picked map[string][]any

	sources []source.Source
	// hasDatabase says that the campaign's `database` was reached.
	hasDatabase bool
	mu          sync.Mutex
	warnings    []string
	warn        func(string)
}

// Load reads a campaign file. A description that it imports from the target is fetched.
func Load(ctx context.Context, path string, only []string) (*campaign.Campaign, error) {
	return campaign.Load(path, campaign.Options{Only: only, Fetch: func(c *campaign.Campaign, url string) ([]byte, error) {
		return measure.Fetch(ctx, c, url)
	}})
}

// Restore returns the campaign of a stored run, with its budget. confine may be nil.
func Restore(setup store.Setup, confine *campaign.Confinement) (*campaign.Campaign, error) {
	c, err := campaign.Restore(setup.Path, []byte(setup.Source), campaign.Options{Only: setup.Only, Confine: confine})
	if err == nil && len(setup.Added) > 0 {
		c, err = c.With(setup.Added)
	}
	if err != nil {
		return nil, fmt.Errorf("in the run's stored campaign:\n%w", err)
	}
	c.Requests, c.Time = setup.Requests, setup.Time
	return c, nil
}

// Connection says how to connect to an app.
type Connection struct {
	// Reset runs the campaign's reset command first.
	Reset bool
	// Picked has values that were read from the app before.
	Picked map[string][]any
	// Warn, if set, is told each warning once.
	Warn func(string)
}

// Connect reaches a campaign's app and agent, logs in, and binds its workload. The campaign's budget starts here.
func Connect(ctx context.Context, c *campaign.Campaign, how Connection) (app *App, err error) {
	if len(c.Workload) == 0 {
		return nil, fault.Input("%s: nothing is left to send: %s is %s", c.Path, c.Off[0].Endpoint, c.Off[0].Reason)
	}
	app = &App{warn: how.Warn, Picked: map[string][]any{}}
	maps.Copy(app.Picked, how.Picked)
	for _, warning := range c.Warnings {
		app.Warn(warning)
	}
	if app.Lab, err = measure.New(c, app.Warn); err != nil {
		return nil, err
	}
	if err = app.start(ctx, c, how.Reset); errors.Is(err, measure.ErrSpent) {
		err = errors.New("the budget ended during the login; raise it")
	}
	if err != nil {
		app.Close()
		return nil, err
	}
	return app, nil
}

func (app *App) start(ctx context.Context, c *campaign.Campaign, reset bool) (err error) {
	if err := app.Start(ctx, reset); err != nil {
		return err
	}
	if c.Traces.Kind != "" {
		app.sources, err = openSources(ctx, c.Traces, app.Warn)
		if err != nil {
			return err
		}
		app.Source = app.sources[0]
		app.Trace(app.sources...)
		app.checkDatabase(ctx, c)
	}
	return app.Look(ctx, app.Picked)
}

// off lists the endpoints that are not sent: first the reads that were seen to write, then those that the campaign leaves out.
func (app *App) off(c *campaign.Campaign) []result.Off {
	all := []result.Off{}
	for _, off := range slices.Concat(app.Off(), c.Off) {
		all = append(all, result.Off(off))
	}
	return all
}

// Warn notes a warning, once.
func (app *App) Warn(warning string) {
	app.mu.Lock()
	defer app.mu.Unlock()
	if !slices.Contains(app.warnings, warning) {
		app.warnings = append(app.warnings, warning)
		if app.warn != nil {
			app.warn(warning)
		}
	}
}

// Warnings returns the warnings so far.
func (app *App) Warnings() []string {
	app.mu.Lock()
	defer app.mu.Unlock()
	return append([]string{}, app.warnings...)
}

// Close leaves the app as it was found.
func (app *App) Close() {
	for _, s := range slices.Backward(app.sources) {
		_ = s.Close() // an app that is gone needs no cleaning up
	}
	app.Lab.Close()
}
