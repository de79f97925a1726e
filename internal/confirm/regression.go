package confirm

import (
	"context"
	"errors"
	"math/rand/v2"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
)

// Builds are two builds of one app. The prover's own Lab then measures what the later one costs more.
type Builds struct {
	Later, Earlier Lab
	// Address is the earlier one's.
	Address string
}

// between is the least distance between two builds that matters: the campaign's gap, and half the rise of its
// ratio. Both get the same request, so less than between two inputs is telling, and a doubling must not be marginal.
func between(t mining.Threshold) mining.Threshold {
	return mining.Threshold{Gap: t.Gap, Ratio: (1 + t.Ratio) / 2}
}

// concludeRegression proves the trial's sequence against itself on the earlier build. found has the inputs that it depends on.
func (t *trial) concludeRegression(found twins) {
	b := &bench{ctx: t.ctx, lab: t.Builds.Later, twins: t.Builds.Earlier, resets: t.resets, err: t.err}
	seq := t.slow.seq
	cause := t.table.Blame(t.file.Suspect, b.send(seq).Evidence, b.sendTwin(seq).Evidence)
	draft := t.draft(cause, found.keys)
	draft.Kind, draft.Recipe.Against = result.Regression, t.Builds.Address
	if len(found.found) > 0 {
		draft.Recipe.Key, draft.Recipe.Choice = t.pivot(found.found[0].change)
	}
	if t.err = b.err; t.err == nil && t.sameCause(draft) >= 0 {
		t.settle(t.explainedBy(draft))
		return
	}
	evidence := &proof{method: cause.Method}
	isProved := evidence.prove(b, seq, seq, t.slow.total() >= dearRequest, between(t.Threshold), t.rng) && evidence.isSlowerAsWhole()
	if t.err = b.err; !isProved {
		t.file.tries++
		return
	}
	finding := t.assemble(evidence, draft, "on the earlier build")
	if len(found.found) > 0 {
		finding.Recipe.Fast = found.found[0].seq // explain needs an input that is fast on this build
	}
	t.enter(finding, t.explainedBy(finding))
}

// isSlowerAsWhole reports whether the requests differ by half of what their method does. Work that has only moved, or been renamed, does not.
func (p *proof) isSlowerAsWhole() bool {
	whole := &proof{}
	for _, s := range p.slow {
		whole.slow = whole.add(whole.slow, s)
	}
	for _, s := range p.fast {
		whole.fast = whole.add(whole.fast, s)
	}
	gap := func(p *proof) int64 { return int64(median(p.slow, costOf) - median(p.fast, costOf)) }
	return whole.p() <= 2*maxP && 2*gap(whole) >= gap(p)
}

// ReplayRegression measures a finding on both builds again.
func ReplayRegression(ctx context.Context, builds Builds, f result.Finding, threshold mining.Threshold) (result.Replay, error) {
	b, p := &bench{ctx: ctx, lab: builds.Later, twins: builds.Earlier, resets: f.Recipe.Reset}, &proof{}
	p.prove(b, f.Recipe.Slow, f.Recipe.Slow, f.Slow.MedianMS >= result.MS(dearRequest), between(threshold), rand.New(rand.NewPCG(rand.Uint64(), 0)))
	if b.err != nil {
		return result.Replay{}, b.err
	}
	if len(p.fast) == 0 || !p.isFair() || (f.Recipe.Useful && typical(p.slow).Outcome != traces.Useful && typical(p.slow).Outcome != traces.TimedOut) {
		return result.Replay{}, errors.New("the two builds no longer answer it alike, so their times say nothing; check both and their data")
	}
	r := result.Replay{Format: result.Format, Verdict: result.Fixed, Finding: f, Slow: p.side(p.slow), Fast: p.side(p.fast), P: p.p()}
	// The ratio is the method's, which may be a small part of the request.
	if gap := r.Slow.MedianMS - r.Fast.MedianMS; gap > fixedShare*(f.Slow.MedianMS-f.Fast.MedianMS) && r.P <= 10*maxP {
		r.Verdict = result.StillSlow
	}
	return r, nil
}
