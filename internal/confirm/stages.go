package confirm

import (
	"cmp"
	"context"
	"slices"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/workload"
)

const (
	// timeoutSends is about how often a request that times out must be sent to prove it.
	timeoutSends = 5
	// maxSwitches is how many earlier writes are tried as the switch that makes a request slow.
	maxSwitches = 6
)

// examineShort tries the suspects' cases with only what they are known to depend on. The suspects
// take turns, a verdict each, so that variations of one cause do not use up the budget of the others.
func (p *Prover) examineShort(ctx context.Context, files []*file) error {
	lastTry := map[*file]int{}
	for _, f := range files {
		lastTry[f] = f.tries + triesPerPass
	}
	for isBusy := true; isBusy; {
		isBusy = false
		for _, f := range files {
			for verdicts := f.verdicts; !f.timedOut && f.verdicts == verdicts && f.tries < lastTry[f]; isBusy = true {
				cases := p.open(f)
				if len(cases) == 0 {
					break
				}
				if err := p.examineChain(ctx, f, p.shortest(cases)); err != nil {
					return err
				}
			}
			p.dismiss(f)
		}
	}
	return nil
}

// shortest picks, of the best cases that are comfortably slow, the one that takes fewest requests.
func (p *Prover) shortest(cases []mining.Case) mining.Case {
	best := cases[0]
	for _, c := range cases[1:min(len(cases), 30)] {
		isComfortable := c.Cost >= 2*p.Threshold.Gap && c.Outcome == best.Outcome
		if isComfortable && 3*len(p.Workload.Chain(c.Prefix)) < 2*len(p.Workload.Chain(best.Prefix)) {
			best = c
		}
	}
	return best
}

func (p *Prover) examineChain(ctx context.Context, f *file, c mining.Case) error {
	t := p.newTrial(ctx, f, c)
	isSlow := t.replay(p.Workload.Chain(c.Prefix))
	switch {
	case t.err != nil:
	case !isSlow:
		if f.tries, f.fell = f.tries+1, append(f.fell, c); f.note == nil && min(f.Baseline, t.slow.cost) >= p.Threshold.Gap {
			t.remark(result.AlwaysSlow, alwaysSlow)
		}
	case f.Constant && p.Builds != nil:
		t.conclude(twins{})
	case f.Constant:
		t.sightAlone()
		t.note(result.AlwaysSlow, alwaysSlow, func(mining.Case) bool { return f.Constant })
	default:
		t.shrink()
		if !t.conclude(t.findTwin()) && t.err == nil {
			if f.stuck = cmp.Or(f.stuck, &c); f.note == nil || f.note.Method == nil {
				t.sightAlone()
			} else {
				t.seen.Method = f.note.Method
			}
			t.noteNoTwin()
		}
	}
	p.replayed[c.Row] = t.err == nil
	return t.err
}

// examineTimeout tries the briefest of a suspect's time-outs, if the time left suffices to prove it.
func (p *Prover) examineTimeout(ctx context.Context, f *file) error {
	if !f.timedOut || f.verdicts > 0 {
		return nil
	}
	cases := p.open(f)
	if len(cases) == 0 {
		return nil
	}
	c := slices.MinFunc(cases, func(a, b mining.Case) int { return cmp.Compare(a.Served, b.Served) })
	if _, left := p.Lab.Left(); left <= timeoutSends*c.Served {
		return nil
	}
	return p.examineChain(ctx, f, c)
}

// examineState tries the suspects whose slowness rests on something that their
// chain does not show: the visitor's session, or data that other requests wrote.
func (p *Prover) examineState(ctx context.Context, f *file) error {
	if f.timedOut || f.proved || f.Constant || f.prefixes >= maxPrefixes {
		return nil
	}
	if f.note != nil && f.note.Kind == result.Drift && !p.CanReset {
		return nil // what only piles up cannot be switched off
	}
	if f.stuck != nil {
		f.prefixes = maxPrefixes
		return p.examineSwitches(ctx, f)
	}
	if len(f.fell) == 0 || f.verdicts > 0 {
		return nil
	}
	// A few slow requests are more likely stalls of the machine, unless their counts say otherwise.
	isFrequent := len(f.cases) >= max(3, len(p.table.Rows(f.endpoint))/15)
	cases := slices.DeleteFunc(slices.Clone(f.cases), func(c mining.Case) bool {
		return !c.Counted && !isFrequent
	})
	isReal := len(cases) >= 3
	cases = slices.DeleteFunc(cases, func(c mining.Case) bool { return len(c.Prefix) == len(p.Workload.Chain(c.Prefix)) })
	price := func(c mining.Case) float64 {
		return float64(len(c.Prefix)) / min(c.Cost, 4*p.Threshold.Gap).Seconds()
	}
	slices.SortStableFunc(cases, func(a, b mining.Case) int { return cmp.Compare(price(a), price(b)) })
	for f.prefixes < min(maxPrefixes, len(cases)) && f.verdicts == 0 {
		c := cases[f.prefixes]
		f.prefixes++
		if err := p.examinePrefix(ctx, f, c); err != nil {
			return err
		}
	}
	if f.verdicts == 0 && isReal && len(f.fell) >= 2 {
		p.newTrial(ctx, f, f.fell[0]).noteUnrepeatable()
	}
	return nil
}

func (p *Prover) examinePrefix(ctx context.Context, f *file, c mining.Case) error {
	t := p.newTrial(ctx, f, c)
	if !t.replay(c.Prefix) {
		return t.err
	}
	// If the request is now slow by itself, the earlier ones have left a mark that outlives the visitor.
	if alone := t.measure(p.Workload.Chain(c.Prefix)); t.isSlow(alone) {
		if !p.CanReset {
			f.stuck, f.prefixes = &c, maxPrefixes
			t.noteNoTwin()
			return p.examineSwitches(ctx, f)
		}
		if t.resets = true; !t.replay(c.Prefix) {
			return t.err
		}
	}
	t.shrink()
	t.conclude(t.findTwin())
	return t.err
}

// examineSwitches looks for a write that turns the slowness on and off. That
// needs no reset: each measurement sets the switch itself. The write is looked
// for before the first slow requests, since it made them so.
func (p *Prover) examineSwitches(ctx context.Context, f *file) error {
	tried := map[int]bool{}
	for _, c := range append([]mining.Case{*f.stuck}, f.cases[:min(len(f.cases), 3)]...) {
		for i, r := range slices.Backward(c.Prefix[:len(c.Prefix)-1]) {
			if e := p.Workload[r.Endpoint]; !e.Write || len(e.Parameters) == 0 || tried[r.Endpoint] || len(tried) == maxSwitches {
				continue
			}
			t := p.newTrial(ctx, f, c)
			if t.replay(slices.Concat(p.Workload.Chain(c.Prefix[:i+1]), p.Workload.Chain(c.Prefix))) {
				tried[r.Endpoint] = true
				if t.conclude(t.findTwinEarlier(func(e *workload.Endpoint) bool { return e == p.Workload[r.Endpoint] })) && f.proved {
					return t.err
				}
			}
			if t.err != nil {
				return t.err
			}
		}
	}
	return nil
}
