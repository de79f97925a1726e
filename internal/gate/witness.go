package gate

import (
	"slices"

	"github.com/gaprof/gaprof/internal/gate/judging"
	"github.com/gaprof/gaprof/traces"
)

// A control is a request of the baseline that is sent again. It is the only proof that something has
// changed: any other request may have been as slow in the baseline, had it been tried.

// glance sends a control once, unless that has been done, and rules on it. It returns false if there is no sample to rule on.
func (g *gateRun) glance(b *bench, judge judging.Judge, p *probe) (ruling, bool) {
	if p.sendings() == 0 && p.Outcome != traces.TimedOut {
		b.batch([]*probe{p}, 1, 1)
	}
	if p.doubt() != "" {
		return ruling{}, false
	}
	return ruling{judge.Rule(p.Cost, g.seen.cost(&p.series), judge.ForRequest()), p, wholeCase}, true
}

// confirmRisen measures controls that looked slower once, and returns the worst ruling on those that are.
func (g *gateRun) confirmRisen(b *bench, judge judging.Judge, controls []*probe) (ruling, bool) {
	var risen []ruling
	b.batch(slices.DeleteFunc(slices.Clone(controls), func(p *probe) bool { return p.batches > 1 }), batchRounds, batchShare)
	for _, p := range controls {
		r, ok := g.glance(b, judge, p)
		// The baseline's few samples of a delay of random length may have been lucky ones.
		isRandom := p.Cost.N < fewSamples && r.After.TypicalMS() > judge.StallFloor(r.After.MS(), r.After.Machine)
		if ok && r.IsPast() && !isRandom && r.After.MS() > g.randomDelays[p.Endpoint()] {
			risen = append(risen, r)
		}
	}
	if len(risen) == 0 {
		return ruling{}, false
	}
	return slices.MaxFunc(risen, byVerdict), true
}
