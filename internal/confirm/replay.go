package confirm

import (
	"context"
	"errors"
	"math/rand/v2"

	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// Replay measures a finding and its twin again.
func Replay(ctx context.Context, lab experiment.Lab, _ workload.Workload, f result.Finding, threshold mining.Threshold) (result.Replay, error) {
	return replay(ctx, lab, experiment.Arm{Sequence: f.Recipe.Fast, Reset: f.Recipe.Reset}, f, threshold)
}

// ReplayRegression measures a finding on both builds again.
func ReplayRegression(ctx context.Context, builds Builds, f result.Finding, threshold mining.Threshold) (result.Replay, error) {
	return replay(ctx, builds.Later, experiment.Arm{Sequence: f.Recipe.Slow, Reset: f.Recipe.Reset, Lab: builds.Earlier}, f, threshold)
}

func replay(ctx context.Context, lab experiment.Lab, twin experiment.Arm, f result.Finding, threshold mining.Threshold) (result.Replay, error) {
	const fixedShare = 0.2
	r := experiment.New(ctx, lab, experiment.DefaultPolicy(threshold), rand.New(rand.NewPCG(rand.Uint64(), 0)))
	c := r.Prove(experiment.Pair{Slow: experiment.Arm{Sequence: f.Recipe.Slow, Reset: f.Recipe.Reset}, Fast: twin})
	if r.Err() != nil {
		return result.Replay{}, r.Err()
	}
	if c.Verdict <= experiment.Unfair || (f.Recipe.Useful && c.Slow[0].Outcome == traces.Failed) {
		return result.Replay{}, errors.New("its requests now fail, so their times say nothing; check the app and its data")
	}
	replay := result.Replay{Format: result.Format, Verdict: result.StillSlow, Finding: f, Slow: c.Slow.Side(nil), Fast: c.Fast.Side(nil), P: c.P}
	if replay.Slow.MedianMS-min(replay.Fast.MedianMS, f.Fast.MedianMS) <= fixedShare*(f.Slow.MedianMS-f.Fast.MedianMS) {
		replay.Verdict = result.Fixed
	}
	return replay, nil
}

// Freshener returns a function that gives a sequence's last request values that it has not had, while there are any.
func Freshener(w workload.Workload, seq workload.Sequence) func() workload.Sequence {
	novelty := experiment.NewNovelty(w, seq, nil, rand.New(rand.NewPCG(rand.Uint64(), 0)))
	return func() workload.Sequence {
		if fresh := novelty.Next(); fresh != nil {
			return fresh
		}
		return seq
	}
}
