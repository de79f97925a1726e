package confirm

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// fixedShare is what may remain of a finding's gap for it to count as fixed. A
// request that does real work stays somewhat dearer than a twin that skips it.
const fixedShare = 0.2

// Replay measures a finding and its twin again. It compares whole requests,
// since a fix may rename the method or move the cost elsewhere.
func Replay(ctx context.Context, lab Lab, w workload.Workload, f result.Finding, threshold mining.Threshold) (result.Replay, error) {
	if len(f.Recipe.Slow) == 0 || !w.Holds(f.Recipe.Slow) || !w.Holds(f.Recipe.Fast) {
		return result.Replay{}, errors.New("the finding's values no longer fit its campaign; set the environment as it was for the run")
	}
	b, p := &bench{ctx: ctx, lab: lab, resets: f.Recipe.Reset}, &proof{}
	rng := rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64()))
	if f.Kind == result.ColdCache {
		p.measureCold(b, w, f.Recipe.Slow, map[uint64]bool{}, rng.Int64N)
	} else {
		p.prove(b, f.Recipe.Slow, f.Recipe.Fast, f.Slow.MedianMS >= result.MS(dearRequest), threshold, rng)
	}
	if b.err != nil {
		return result.Replay{}, b.err
	}
	if len(p.slow) == 0 || len(p.fast) == 0 {
		return result.Replay{}, errors.New("the finding's requests could not be sent: an earlier one saved nothing; check the app's data")
	}
	// A request that now fails, or finds nothing, is quick for no merit.
	if now := typical(p.slow); (now.Outcome == traces.Failed && now.Status != f.Slow.Status) || (now.Outcome == traces.Empty && f.Recipe.Useful) {
		return result.Replay{}, fmt.Errorf("the slow request now gets an error or an empty answer (status %d, was %d), so its time says nothing; check the app and its data", now.Status, f.Slow.Status)
	}
	r := result.Replay{Format: result.Format, Finding: f, Slow: p.side(p.slow), Fast: p.side(p.fast), P: p.p()}
	// What remains is judged by the slow side alone too: a twin that has become slow is no fix.
	remains := r.Slow.MedianMS - min(r.Fast.MedianMS, f.Fast.MedianMS)
	switch isApart := p.isApart(threshold); {
	case remains <= fixedShare*(f.Slow.MedianMS-f.Fast.MedianMS), !isApart && r.Slow.MedianMS < (f.Slow.MedianMS+f.Fast.MedianMS)/2:
		r.Verdict = result.Fixed
	case isApart && r.P > 10*maxP:
		return r, errors.New("the times vary too much to tell; try again when the machine is quiet")
	default:
		r.Verdict = result.StillSlow
	}
	return r, nil
}
