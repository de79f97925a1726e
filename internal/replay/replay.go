// Package replay measures a stored finding again: whether it is fixed, and what it does to other users.
// The rule for "fixed" is package judging's, which the gate shares.
package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/gate/judging"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// maxRequests and maxTime bound a replay. They leave room for long sequences and time-outs.
const (
	maxRequests = 10_000
	maxTime     = 15 * time.Minute
)

var errMisfit = errors.New("the finding's values no longer fit its campaign; set the environment as it was for the run")

// Run measures a finding, a note or a slowest request of a run again. It needs no agent, so it works on a plain build
// too. It compares whole requests, since a fix may rename the method or move the cost elsewhere.
func Run(ctx context.Context, f result.Finding, run *result.Run, setup store.Setup, warn func(string)) (result.Replay, error) {
	c, err := engine.Restore(setup, nil)
	if err != nil {
		return result.Replay{}, err
	}
	c.Requests, c.Time, c.Users, c.Traces = maxRequests, maxTime, 1+len(f.Recipe.Beside), campaign.Traces{}
	app, err := engine.Connect(ctx, c, engine.Connection{Picked: setup.Picked, Warn: warn})
	if err != nil {
		return result.Replay{}, err
	}
	defer app.Close()
	f.Machine = cmp.Or(f.Machine, run.Machine)
	t := trial{finding: f, workload: c.Workload, threshold: c.Threshold, lab: app, calibrator: experiment.NewCalibrator(c.Target)}
	if f.Kind == result.Regression {
		earlier, err := engine.Against{Target: f.Recipe.Against}.Connect(ctx, c, app)
		if err != nil {
			return result.Replay{}, err
		}
		defer earlier.Close()
		t.earlier = earlier
	}
	replay, err := t.run(ctx)
	if err != nil {
		return replay, fmt.Errorf("cannot tell whether %s is still slow: %w", f.ID, err)
	}
	return replay, nil
}

// trial is one replay on an app that has been reached.
type trial struct {
	finding   result.Finding
	workload  workload.Workload
	threshold mining.Threshold
	// earlier is the other build of a regression, and otherwise nil.
	lab, earlier experiment.Lab
	calibrator   *experiment.Calibrator
}

func (t trial) run(ctx context.Context) (result.Replay, error) {
	f, recipe := t.finding, t.finding.Recipe
	if len(recipe.Slow) == 0 || !t.workload.Holds(slices.Concat(recipe.Slow, recipe.Fast, recipe.Worst, slices.Concat(recipe.Beside...))) {
		return result.Replay{}, errMisfit
	}
	policy := experiment.DefaultPolicy(t.threshold)
	if t.earlier != nil {
		policy = policy.BetweenBuilds()
	}
	runner := experiment.New(ctx, t.lab, policy, rand.New(rand.NewPCG(rand.Uint64(), 0)))
	slow, fast := runner.Remeasure(t.workload, f, t.earlier)
	t.calibrator.Tick(1)
	var worst experiment.Samples
	hasWorst := f.Worst != nil && len(recipe.Worst) > 0 && t.earlier == nil && !judging.GoesByMedian(f.Kind)
	if hasWorst {
		worst = runner.Interleave(runner.Rounds(*f.Worst), experiment.Arm{Sequence: recipe.Worst, Reset: recipe.Reset})[0]
	}
	if runner.Err() != nil {
		return result.Replay{}, runner.Err()
	}
	if len(slow) == 0 || (f.HasTwin() && len(fast) == 0) || (hasWorst && len(worst) == 0) {
		return result.Replay{}, errors.New("its requests could not be sent: an earlier one saved nothing; check the app's data")
	}
	t.calibrator.Tick(1)
	r := result.Replay{Format: result.Format, Finding: f, Slow: slow.Side(nil), P: 1, Machine: t.calibrator.Between(0, t.calibrator.Mark())}
	r.Fast = result.Side{Requests: []result.Request{}, SamplesMS: []float64{}}
	if f.HasTwin() {
		r.Fast, r.P = fast.Side(nil), slow.Times(experiment.Latency).PGreater(fast.Times(experiment.Latency))
	}
	if hasWorst {
		r.Worst = new(worst.Side(nil))
	}
	judge := judging.Judge{Limits: judging.DefaultLimits(policy.Threshold)}
	r.Verdict = verdict(judge, r)
	if err := t.checkResponses(judge.Limits, slow, worst); err != nil {
		return result.Replay{}, err
	}
	if t.earlier != nil && judge.Match(responseOf(slow), responseOf(fast)) != judging.NoMismatch {
		return result.Replay{}, errors.New("the two builds no longer respond to it alike, so their times say nothing; check both and their data")
	}
	return r, nil
}

func verdict(judge judging.Judge, r result.Replay) string {
	f := r.Finding
	then, now := judging.CostsOf(f.Kind, f.Slow, f.Fast, nil, f.Machine), judging.CostsOf(f.Kind, r.Slow, r.Fast, r.Worst, r.Machine)
	if r.Worst != nil {
		then.Worst = judging.CostOf(*f.Worst, f.Machine)
	}
	progress := judge.Progress(then, now)
	if r.Slow.TimedOut || (r.Worst != nil && r.Worst.TimedOut) {
		progress = judging.StillSlow // it may take any time
	}
	return map[judging.Progress]string{judging.StillSlow: result.StillSlow, judging.Improved: result.Improved, judging.Fixed: result.Fixed}[progress]
}

// checkResponses refuses a request that no longer does its job: an error, a login page or an empty list is quick for no merit.
func (t trial) checkResponses(limits judging.Limits, slow, worst experiment.Samples) error {
	f := t.finding
	check := func(name string, side result.Side, samples experiment.Samples) error {
		then := judging.ResponseOf(side, f.Recipe.Useful)
		if f.HasTwin() {
			twin := judging.ResponseOf(f.Fast, f.Recipe.Useful)
			if then.Outcome == traces.TimedOut { // it had no response, so its twin's says what is due
				then = twin
			}
			then = limits.AfterFix(then, twin)
		}
		// The quickest sample is the one that could make it look fixed.
		quickest := slices.MinFunc(samples, func(a, b experiment.Sample) int { return cmp.Compare(a.Time, b.Time) })
		now := judging.Read(quickest.Measurement).Response
		if mismatch := limits.Match(then, now); mismatch != judging.NoMismatch {
			return fmt.Errorf("its time says nothing, since the %s request %s", name, mismatch.Describe(then, now))
		}
		return nil
	}
	if err := check("slow", f.Slow, slow); err != nil || len(worst) == 0 {
		return err
	}
	return check("worst", *f.Worst, worst)
}

func responseOf(samples experiment.Samples) judging.Response {
	return judging.Read(samples.Typical(experiment.Latency).Measurement).Response
}
