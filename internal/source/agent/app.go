package agent

import (
	"context"
	"fmt"
	"net/url"
	"time"

	"github.com/gaprof/gaprof/internal/agent/wire"
)

// App is what an agent says of its app. The keys of wire.PathStatus explain the fields.
type App struct {
	Runtime    string
	Frameworks []string
	HasTree    bool
	HasLimits  bool
	// Sampler is empty if there is none, and NoSampler may then say why.
	Sampler, NoSampler string
	Window             time.Duration
}

// App asks the first replica anew, since an app may load its frameworks late.
func (c *Client) App(ctx context.Context) (App, error) {
	app, _, err := c.replicas[0].status(ctx)
	return app, err
}

// WantExamples has the requests that are tagged from now on ask for an example of each statement, or stop asking.
func (c *Client) WantExamples(want bool) { c.wantsExamples.Store(want) }

func (r *replica) status(ctx context.Context) (App, Mode, error) {
	reply, err := r.call(ctx, wire.PathStatus, nil)
	if err != nil {
		return App{}, "", err
	}
	about, err := url.ParseQuery(string(reply))
	mode := Mode(about.Get(wire.StatusMode))
	if err != nil || !mode.valid() {
		return App{}, "", fmt.Errorf("the agent at %s: %w", r.base, errGarbled)
	}
	window, _ := time.ParseDuration(about.Get(wire.StatusWindow)) // Without one, every request can be sampled.
	return App{
		Runtime: about.Get(wire.StatusRuntime), Frameworks: about[wire.StatusFramework], HasTree: about.Has(wire.StatusTree),
		HasLimits: about.Has(wire.StatusLimits),
		Sampler:   about.Get(wire.StatusSampler), NoSampler: about.Get(wire.StatusNoSampler), Window: window,
	}, mode, nil
}
