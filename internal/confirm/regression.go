package confirm

import (
	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/shrink"
)

// Builds are two builds of one app. The prover's own Lab then measures what the later one costs more.
type Builds struct {
	Later, Earlier experiment.Lab
	// Address is the earlier one's.
	Address string
}

// proveRegression proves a reproducer against itself on the earlier build. The search has the inputs that it depends on.
func (p *Prover) proveRegression(w *reproducer, search *shrink.Search) verdict {
	later, earlier := w.arm.With(w.slow.Sequence), w.arm.With(w.slow.Sequence)
	later.Lab, earlier.Lab = p.Builds.Later, p.Builds.Earlier
	c := newContrast(w, search)
	slow, fast := w.Send(later), w.Send(earlier)
	c.slow.Sample, c.cause = slow, p.table.Blame(w.suspect.Suspect, slow.Evidence, fast.Evidence)
	if w.Err() != nil {
		return verdict{}
	}
	f := p.draft(c)
	f.Kind, f.Difference, f.Recipe.Against = result.Regression, "on the earlier build", p.Builds.Address
	if i := p.sameCause(f); i >= 0 {
		return verdict{ruling: known, finding: p.Findings[i], covers: p.coveredBy(f)}
	}
	w.Policy = p.policy.BetweenBuilds()
	proof := w.Prove(experiment.Pair{Slow: later, Fast: earlier, SlowTime: slow.Time, FastTime: fast.Time, Method: c.method()})
	w.Policy = p.policy
	if proof.Verdict != experiment.Slower || !p.isSlowerAsWhole(proof) {
		return verdict{ruling: unproved}
	}
	p.complete(&f, c, proof, proof)
	if len(c.twins) > 0 {
		f.Recipe.Fast = c.fastSequence() // explain needs an input that is fast on this build
	}
	return verdict{ruling: proved, finding: f, covers: p.coveredBy(f)}
}

// isSlowerAsWhole reports whether the requests differ by half of what their method does. Work that has only moved, or been renamed, does not.
func (p *Prover) isSlowerAsWhole(proof experiment.Comparison) bool {
	whole := experiment.Compare(proof.Slow, proof.Fast, nil, p.policy)
	isClear := whole.P <= 2*p.policy.MaxP || proof.Counted
	return isClear && 2*proof.Gap(experiment.Served) >= proof.Gap(experiment.Within(proof.Method))
}
