package gate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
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

// AcceptOptions say what to accept, or to withdraw.
type AcceptOptions struct {
	Finding, Why string
	// Run is the one whose cost is accepted. Empty means the latest that shows the finding.
	Run string
	// File, if set, is the baseline that keeps the acceptance.
	File string
	// Confine holds a stored campaign that came through a server to what its operator allows.
	Confine *campaign.Confinement
}

func (o AcceptOptions) acceptance() result.Acceptance {
	return result.Acceptance{Finding: strings.ToLower(strings.Trim(o.Finding, "[] ")), Why: strings.TrimSpace(o.Why), Accepted: time.Now().UTC().Truncate(time.Millisecond)}
}

// Accept makes the cost that a run shows for a case its baseline, so that a gate passes it until it gets worse. It sends nothing.
func Accept(ctx context.Context, db *store.Store, o AcceptOptions) (result.Acceptance, error) {
	a := o.acceptance()
	if a.Why == "" || len(a.Why) > maxWhy {
		return a, fault.Input("say why the finding is accepted, in at most %d bytes, such as --why \"admins only\"", maxWhy)
	}
	err := findLevel(ctx, db, &a, o)
	if o.File != "" && (err == nil || (errors.Is(err, store.ErrNotFound) && o.Run == "")) {
		err = acceptInFile(&a, o.File, err)
	}
	if err == nil && o.File == "" {
		a.Note, err = fileNote(ctx, db, a.Campaign, fmt.Sprintf("%s --run %s --why TEXT", a.Finding, a.Run))
	}
	if err != nil {
		return a, err
	}
	return a, db.SaveAcceptance(ctx, a)
}

// findLevel takes the cost from the gate of the chosen run, or from the run itself if no gate judged the finding there.
func findLevel(ctx context.Context, db *store.Store, a *result.Acceptance, o AcceptOptions) error {
	if o.Run != "" {
		run, _, err := db.Run(ctx, o.Run)
		if err != nil {
			return err
		}
		o.Run = run.ID
	}
	judged, err := db.Level(ctx, a.Finding, o.Run)
	if err != nil {
		return err
	}
	f, run, setup, err := engine.Finding(ctx, db, o.Run, a.Finding)
	isInLaterRun := err == nil && run.ID != judged.Run && run.Started.After(judged.Started)
	if judged.Level != nil && !isInLaterRun {
		a.Campaign, a.Run, a.MS, a.Level = judged.Campaign, judged.Run, judged.MS, judged.Level
		return keepAdded(ctx, db, a)
	}
	if err != nil {
		return err
	}
	a.Campaign, a.Run, a.MS = run.Campaign, run.ID, f.Slow.MedianMS
	if len(f.Recipe.Slow) == 0 {
		return nil // a finding of recorded traces has no requests, and no gate will meet it
	}
	how := campaign.Options{Only: setup.Only}
	if setup.Confined {
		how.Confine = o.Confine
	}
	w, err := campaign.Outline(setup.Path, []byte(setup.Source), run.Target, setup.Picked, setup.Added, how)
	if err != nil {
		return fmt.Errorf("in the run's stored campaign:\n%w", err)
	}
	if !w.Holds(slices.Concat(f.Recipe.Slow, f.Recipe.Fast, f.Recipe.Worst, slices.Concat(f.Recipe.Beside...))) {
		return fault.Input("the values of %s no longer fit its campaign; set the variables of its ranges as they were for the run, or accept it after a gate", f.ID)
	}
	a.Level = level(baseline.CaseOf(f, run, w))
	return keepAdded(ctx, db, a)
}

// keepAdded gives an accepted case what its run had learnt from the app, since its requests may need that.
func keepAdded(ctx context.Context, db *store.Store, a *result.Acceptance) error {
	_, setup, err := storedRun(ctx, db, a.Run)
	var accepted baseline.Case
	if len(setup.Added) > 0 && json.Unmarshal(a.Level, &accepted) == nil {
		accepted.Added = setup.Added
		a.Level = level(accepted)
	}
	return err
}

// acceptInFile writes an acceptance to a baseline file. If the database lacks the case, as unknown says, it keeps the file's own cost.
func acceptInFile(a *result.Acceptance, file string, unknown error) error {
	base, err := readFile(file)
	if err != nil {
		return err
	}
	if i := base.Index(a.Finding); unknown != nil && i >= 0 {
		a.Campaign, a.MS, a.Level = base.Campaign, base.Cases[i].Probes[0].Cost.LowMS, level(base.Cases[i])
	} else if unknown != nil {
		return fmt.Errorf("%w\n%s does not have it either. Accept it with the database of the gate that found it, or run that gate here first", unknown, file)
	}
	if a.Campaign != base.Campaign {
		return fault.Input("%s belongs to the campaign %s, but %s is the baseline of %s", a.Finding, a.Campaign, file, base.Campaign)
	}
	var accepted baseline.Case
	if err := json.Unmarshal(a.Level, &accepted); err != nil {
		return fault.Input("%s has no requests that a gate could send, or its stored verdict is damaged; run the gate again", a.Finding)
	}
	base.Accept(accepted, a.Why, a.Accepted)
	return base.WriteFile(file)
}

// Withdraw takes an acceptance back, so that the gate judges the case by its pinned cost again, or as a new one.
func Withdraw(ctx context.Context, db *store.Store, o AcceptOptions) (result.Acceptance, error) {
	a := o.acceptance()
	a.Withdrawn = true
	stored, err := db.DeleteAcceptance(ctx, a.Finding)
	a.Campaign, a.Why = stored.Campaign, stored.Why
	if o.File != "" && (err == nil || errors.Is(err, store.ErrNotFound)) {
		return a, withdrawInFile(&a, o.File)
	}
	if err != nil {
		return a, err
	}
	if a.Note, err = fileNote(ctx, db, a.Campaign, a.Finding+" --withdraw"); err != nil {
		return a, err
	}
	// A later pin has copied the reason into the baseline.
	document, err := db.Baseline(ctx, a.Campaign)
	if err != nil {
		return a, err
	}
	base, err := baseline.Decode("the database", document)
	if base == nil || !base.Withdraw(a.Finding) {
		return a, err
	}
	return a, saveBaseline(ctx, base, Options{Options: engine.Options{Store: db}})
}

func withdrawInFile(a *result.Acceptance, file string) error {
	base, err := readFile(file)
	if err != nil {
		return err
	}
	if !base.Withdraw(a.Finding) {
		return fault.Input("%s has no acceptance of %q", file, a.Finding)
	}
	a.Campaign = base.Campaign
	return base.WriteFile(file)
}

func readFile(file string) (*baseline.Baseline, error) {
	base, err := baseline.ReadFile(file)
	if base == nil && err == nil {
		err = fault.Input("%s holds no baseline; pin one with `gaprof gate CAMPAIGN --pin --baseline %[1]s`", file)
	}
	return base, err
}

// fileNote says how to change the baseline file too, if the campaign's latest gate had one. Such a gate reads no acceptance from the database.
func fileNote(ctx context.Context, db *store.Store, campaign, arguments string) (string, error) {
	gates, err := db.Gates(ctx, campaign, 1)
	if len(gates) == 0 || gates[0].File == "" {
		return "", err
	}
	return fmt.Sprintf("This campaign's gate reads %s, which has to change too: run `gaprof accept %s --baseline %[1]s`, and commit the file.", gates[0].File, arguments), nil
}
