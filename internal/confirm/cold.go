package confirm

import (
	"context"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const coldPairs = 6

// examineCold tries a suspect whose requests were slow once and fast when
// replayed. If requests that were never sent behave the same, a cache hides the cost.
func (p *Prover) examineCold(ctx context.Context, f *file) error {
	if f.coldChecked || p.Builds != nil || f.verdicts > 0 || len(f.fell) < 2 || (len(f.cases) < 3 && !f.Constant) {
		return nil
	}
	f.coldChecked = true
	t := p.newTrial(ctx, f, f.fell[0])
	sent := map[uint64]bool{}
	for _, row := range p.table.Rows(f.endpoint) {
		sent[p.Workload.Hash(workload.Sequence{row.Request()})] = true
	}
	seq := p.Workload.Chain(t.c.Prefix)
	// The first pair names the method. The proof is made of others.
	fresh, keys := freshen(p.Workload, seq, sent, p.rng.Int64N)
	if fresh == nil {
		return nil
	}
	first := t.measure(fresh)
	if t.slow = first; !t.isSlow(first) {
		return t.err
	}
	again := t.measure(fresh)
	if !t.isTwin(again) {
		return t.err
	}
	cause := p.table.Blame(f.Suspect, first.Evidence, again.Evidence)
	evidence := &proof{method: cause.Method}
	if evidence.measureCold(&t.bench, p.Workload, seq, sent, p.rng.Int64N) && evidence.p() <= maxP && evidence.isApart(p.Threshold) && evidence.isFair() {
		if p.Sampling != nil {
			t.seen = t.sightCold(seq, sent, first.Time-again.Time)
			cause = t.seen.Cause
		}
		finding := t.assemble(evidence, t.draft(cause, keys), "when sent again")
		finding.Kind = result.ColdCache
		t.enter(finding, func(mining.Case) bool { return true })
	}
	return t.err
}

// sightCold profiles requests that were never sent, and then the same ones again.
func (t *trial) sightCold(seq workload.Sequence, sent map[uint64]bool, gap time.Duration) sighting {
	all := slices.Clone(earlier(seq))
	for range t.repeats(t.slow.Time) {
		if fresh, _ := freshen(t.Workload, seq, sent, t.rng.Int64N); fresh != nil {
			all = append(all, fresh[len(fresh)-1])
		}
	}
	if len(all) < len(seq) {
		return sighting{}
	}
	return t.compare(t.watchFrom(all, len(seq)-1), t.watchFrom(all, len(seq)-1), gap)
}

// measureCold sends requests that were never sent, and each of them again. It fails unless
// every one of them is slower the first time: a delay of chance would not be.
func (p *proof) measureCold(b *bench, w workload.Workload, seq workload.Sequence, sent map[uint64]bool, draw func(int64) int64) bool {
	for pair := range coldPairs {
		fresh, _ := freshen(w, seq, sent, draw)
		if fresh == nil {
			return false
		}
		p.slow = p.add(p.slow, b.send(fresh))
		// The number of repeats varies, so that a pause on every so many requests cannot keep step.
		for range 1 + pair%3 {
			repeats := len(p.fast)
			if p.fast = p.add(p.fast, b.send(fresh)); len(p.slow) <= pair || len(p.fast) == repeats || p.slow[pair].cost < 2*p.fast[repeats].cost {
				return false
			}
		}
	}
	return p.slow[0].Outcome != traces.Failed
}

// freshen gives the last request values that it has never had, and names the
// keys that it changed. It keeps the choices, which select the code that runs, while it can.
func freshen(w workload.Workload, seq workload.Sequence, sent map[uint64]bool, draw func(int64) int64) (workload.Sequence, []string) {
	last := seq[len(seq)-1]
	e := w[last.Endpoint]
	for attempt := range 200 {
		r, keys := last, []string{}
		for i, p := range e.Parameters {
			if e.Active(r.Values, i) && p.Kind != workload.Presence && (p.Kind != workload.Option || attempt >= 100) {
				if r = r.With(i, p.Min+draw(p.Max-p.Min+1)); !slices.Contains(keys, p.Key) {
					keys = append(keys, p.Key)
				}
			}
		}
		if hash := w.Hash(workload.Sequence{r}); !sent[hash] && len(keys) > 0 {
			sent[hash] = true
			return append(slices.Clone(earlier(seq)), r), keys
		}
	}
	return nil, nil
}
