package gate

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/gate/baseline"
	"github.com/gaprof/gaprof/internal/gate/judging"
	"github.com/gaprof/gaprof/internal/result"
)

// loadBaseline returns the baseline with what has been accepted and fixed since. Its Run is empty if none was pinned.
func loadBaseline(ctx context.Context, c *campaign.Campaign, o Options) (base *baseline.Baseline, err error) {
	if o.File != "" {
		base, err = baseline.ReadFile(o.File)
	} else {
		base, err = storedBaseline(ctx, c.Name, o)
	}
	switch {
	case err != nil || base == nil:
		return &baseline.Baseline{}, err
	case base.Campaign != c.Name && base.Run != "":
		return nil, fault.Input("%s is the baseline of the campaign %s, not of %s; name another file, or set `name` in the campaign", o.File, base.Campaign, c.Name)
	}
	base.SpreadYardstick()
	fixes, err := o.Store.Fixes(ctx, c.Name, base.Pinned)
	for _, fix := range fixes {
		applyFix(base, fix, judging.DefaultLimits(c.Threshold))
	}
	return base, err
}

func storedBaseline(ctx context.Context, name string, o Options) (*baseline.Baseline, error) {
	document, err := o.Store.Baseline(ctx, name)
	if err != nil {
		return nil, err
	}
	base, err := baseline.Decode("the database", document)
	if err != nil && !o.Pin {
		return nil, err
	}
	base = cmp.Or(base, &baseline.Baseline{})
	acceptances, err := o.Store.Acceptances(ctx, name)
	for _, a := range acceptances {
		var accepted baseline.Case
		if a.Accepted.After(base.Pinned) && json.Unmarshal(a.Level, &accepted) == nil {
			base.Accept(accepted, a.Why, a.Accepted)
		}
	}
	return base, err
}

func saveBaseline(ctx context.Context, base *baseline.Baseline, o Options) error {
	if o.File != "" {
		return base.WriteFile(o.File)
	}
	document, err := base.Encode()
	if err != nil {
		return err
	}
	return o.Store.SaveBaseline(ctx, base.Campaign, document)
}

// checkOwner keeps a pin from replacing the baseline of another app whose campaign has the same name, as any two
// files called campaign.yaml do. One app may move its file, its address or its endpoints, but hardly two at once.
func checkOwner(ctx context.Context, c *campaign.Campaign, o Options, base *baseline.Baseline, g *result.Gate) error {
	if base.Run == "" {
		return nil
	}
	run, setup, err := storedRun(ctx, o.Store, base.Run)
	if err != nil {
		return err
	}
	owner, hasMoved, hasNewTarget := "a campaign with other endpoints", false, false
	if run != nil && o.File == "" { // whoever names a file says whose it is
		path, _ := filepath.Abs(c.Path) // without it, the file only seems to have moved
		owner, hasMoved = fmt.Sprintf("%s at %s", setup.Path, run.Target), setup.Path != path
		hasNewTarget = run.Target != engine.NewRun(c, o.Strategy, o.Seed).Target
	}
	isNamedByFile := c.Name == strings.TrimSuffix(filepath.Base(c.Path), filepath.Ext(c.Path))
	isOtherApp := hasMoved && hasNewTarget && isNamedByFile
	if !sharesEndpoints(c, base) && len(o.Only) == 0 {
		isOtherApp = hasMoved || hasNewTarget || run == nil
	}
	switch {
	case isOtherApp && o.Pin && !o.Replace:
		return fault.Input("the baseline of %q was pinned for %s, which looks like another app; give this campaign a `name` of its own, or pin with --replace if it is the same app", c.Name, owner)
	case isOtherApp && o.Pin:
		*base = baseline.Baseline{}
	case isOtherApp:
		g.Warnings = append(g.Warnings, fmt.Sprintf("the baseline was pinned for %s; if that is another app, give this campaign a `name` of its own and pin it", owner))
	case hasNewTarget && o.Pin:
		g.Warnings = append(g.Warnings, "this replaces the baseline that was pinned for "+owner)
	}
	return nil
}

// sharesEndpoints reports whether a campaign has at least half of a baseline's endpoints.
func sharesEndpoints(c *campaign.Campaign, base *baseline.Baseline) bool {
	reader, shared := baseline.NewReader(c.Workload), 0
	for _, name := range base.Endpoints {
		if reader.Has(baseline.Recipe{{Endpoint: name}}) {
			shared++
		}
	}
	return 2*shared >= len(base.Endpoints)
}
