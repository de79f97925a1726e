package confirm

import (
	"slices"

	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/shrink"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// checkCold tries a suspect whose requests were slow once and fast when
// sent again. If requests that were never sent behave the same, a cache hides the cost.
func (p *Prover) checkCold(r *experiment.Runner, s *suspect) verdict {
	fell := s.notRepeated()
	isRecurring := len(fell) >= 2 && (len(s.Cases) >= leastRecurring || s.Constant)
	if !isRecurring || s.checked(coldCheck) > 0 || s.settled() > 0 || p.Builds != nil {
		return verdict{}
	}
	return p.examineCold(p.newReproducer(r, s, fell[0])).of(coldCheck, fell[0])
}

func (p *Prover) examineCold(w *reproducer) verdict {
	var sent []workload.Request
	for _, row := range p.table.Rows(w.suspect.Endpoint) {
		sent = append(sent, row.Request())
	}
	novelty := experiment.NewNovelty(p.Workload, p.Workload.Chain(w.c.Prefix), sent, p.rng)
	// The first pair names the method. The proof is made of others.
	seq := novelty.Next()
	if seq == nil {
		return verdict{ruling: notRepeated}
	}
	w.slow = w.measure(seq)
	if !w.isSlow(w.slow) || w.effect(w.measure(seq)) != shrink.Fast {
		return verdict{ruling: notRepeated}
	}
	again := w.readings[p.Workload.Hash(seq)]
	c := &contrast{reproducer: w, keys: novelty.Keys, cause: p.table.Blame(w.suspect.Suspect, w.slow.Evidence, again.Evidence)}
	proof := w.ProveCold(w.arm, novelty, c.method())
	if proof.Verdict != experiment.Slower || proof.Slow[0].Outcome == traces.Failed {
		return verdict{ruling: unproved}
	}
	shown := proof
	if p.Untraced != nil {
		shown = w.ProveCold(experiment.Arm{Lab: p.Untraced}, novelty, nil)
	}
	if !p.holdsUntraced(shown) && p.Untraced != nil {
		return verdict{ruling: unproved}
	}
	if p.Sampling != nil && c.needsProfile() {
		p.profileCold(c, novelty, again)
	}
	f := p.draft(c)
	p.complete(&f, c, proof, shown)
	f.Kind, f.Difference = result.ColdCache, "when sent again"
	return verdict{ruling: proved, finding: f, covers: func(mining.Case) bool { return true }}
}

// profileCold samples requests that were never sent, and then the same ones again.
func (p *Prover) profileCold(c *contrast, novelty *experiment.Novelty, again reading) {
	earlier := c.slow.Sequence.Earlier()
	all := slices.Clone(earlier)
	for range p.repeats(c.slow.Time) {
		if seq := novelty.Next(); seq != nil {
			all = append(all, seq.Last())
		}
	}
	if len(all) > len(earlier) {
		c.slowProfile = p.profile(c.Runner, c.arm.With(all), len(earlier))
		c.fastProfile = p.profile(c.Runner, c.arm.With(all), len(earlier))
		p.blameAgain(c, again)
	}
}
