package gate

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/gate/baseline"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
)

// maxWhy bounds the reason for an acceptance, which every verdict repeats.
const maxWhy = 2000

// AcceptOptions say what to accept.
type AcceptOptions struct {
	Finding, Why string
	// File, if set, is the baseline that keeps the acceptance.
	File string
	// Confine holds the finding's stored campaign to what an operator allows.
	Confine *campaign.Confinement
}

// Accept makes a finding's latest cost its baseline, so that a gate passes it until it gets worse. It sends nothing.
func Accept(ctx context.Context, db *store.Store, o AcceptOptions) (a result.Acceptance, err error) {
	a = result.Acceptance{Finding: strings.ToLower(strings.Trim(o.Finding, "[] ")), Why: strings.TrimSpace(o.Why), Accepted: time.Now().UTC().Truncate(time.Millisecond)}
	if a.Why == "" || len(a.Why) > maxWhy {
		return a, fault.Input("say why the finding is accepted, in at most %d bytes, such as --why \"admins only\"", maxWhy)
	}
	if a.Campaign, a.Level, err = db.Level(ctx, a.Finding); err != nil {
		return a, err
	}
	if o.File != "" {
		err = acceptInFile(ctx, db, &a, o)
	} else if a.Level == nil {
		err = levelOfRun(ctx, db, &a, o.Confine)
	}
	if err != nil {
		return a, err
	}
	return a, db.SaveAcceptance(ctx, a)
}

func acceptInFile(ctx context.Context, db *store.Store, a *result.Acceptance, o AcceptOptions) error {
	base, err := baseline.ReadFile(o.File)
	if err != nil {
		return err
	}
	if base == nil {
		return fault.Input("%s holds no baseline; pin one with `gaprof gate CAMPAIGN --pin --baseline %[1]s`", o.File)
	}
	if i := base.Index(a.Finding); a.Level == nil && i >= 0 {
		a.Campaign = base.Campaign
		a.Level, err = json.Marshal(base.Cases[i])
	} else if a.Level == nil {
		err = levelOfRun(ctx, db, a, o.Confine)
	}
	if err != nil {
		return fmt.Errorf("%w\n%s does not have it either. Accept it with the database of the gate that found it, or run that gate here first", err, o.File)
	}
	if a.Campaign != base.Campaign {
		return fault.Input("%s belongs to the campaign %s, but %s is the baseline of %s", a.Finding, a.Campaign, o.File, base.Campaign)
	}
	var accepted baseline.Case
	if err := json.Unmarshal(a.Level, &accepted); err != nil {
		return fmt.Errorf("the stored verdict on %s is damaged: %w; run the gate again", a.Finding, err)
	}
	accepted.Accepted = a.Why
	base.Put(accepted)
	return base.WriteFile(o.File)
}

// levelOfRun takes the cost of a finding that no gate has measured from the latest run that has it.
func levelOfRun(ctx context.Context, db *store.Store, a *result.Acceptance, confine *campaign.Confinement) error {
	f, run, setup, err := engine.Finding(ctx, db, "", a.Finding)
	if err != nil {
		return err
	}
	// A finding of recorded traces has no requests, and no gate will meet it.
	if a.Campaign = run.Campaign; len(f.Recipe.Slow) == 0 || len(f.Recipe.Fast) == 0 {
		return nil
	}
	c, err := engine.Restore(setup, confine)
	if err == nil && len(setup.Picked) > 0 {
		err = c.Bind(setup.Picked)
	}
	if err != nil {
		return err
	}
	if !c.Workload.Holds(f.Recipe.Slow) || !c.Workload.Holds(f.Recipe.Fast) {
		return fault.Input("the values of %s no longer fit its campaign; set the environment as it was for the run, or accept it after a gate", f.ID)
	}
	a.Level, err = json.Marshal(baseline.CaseOf(f, c.Workload))
	return err
}
