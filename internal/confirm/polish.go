package confirm

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/mining"
)

// Polish does what proves no new cause: the slowest requests, the findings' worst cases and growth, and the notes on what is always slow.
// It can be called again after further passes, and repeats nothing. Its allowance and errors are as for Pass.
func (p *Prover) Polish(ctx context.Context, a mining.Analysis, allowed Allowance) error {
	r, suspects := p.begin(ctx, allowed), p.update(a)
	if len(suspects) > 0 {
		p.reset(r)
	}
	for _, s := range suspects {
		p.exhaust(r, s, p.checkWorst)
	}
	p.resendSlowest(r, p.policy.Expensive/4)
	// A worst case may have turned out to have a cause of its own.
	p.takeTurns(r, slices.DeleteFunc(slices.Clone(suspects), func(s *suspect) bool { return !s.has(otherCause) }), math.MaxInt)
	p.measureGrowths(r)
	for rank, s := range slowAlways(suspects) {
		if rank >= neededNotes && !r.HasTime(s.Typical[0].Served, extraNoteShare) {
			continue
		}
		p.exhaust(r, s, p.checkAlwaysSlow)
		// A request that is slow whenever it is new, and fast when it is sent again, looks the same until now.
		if s.Constant && p.Builds == nil {
			p.exhaust(r, s, p.followUp)
		}
	}
	p.noteLoops(r)
	p.resendSlowest(r, 0)
	p.resendRanked(r, a)
	return r.Err()
}

// slowAlways returns the suspects that have typical requests, the slowest first.
func slowAlways(suspects []*suspect) []*suspect {
	suspects = slices.DeleteFunc(slices.Clone(suspects), func(s *suspect) bool { return len(s.Typical) == 0 })
	slices.SortStableFunc(suspects, func(a, b *suspect) int { return cmp.Compare(b.Baseline, a.Baseline) })
	return suspects
}

// exhaust makes a check until it has nothing more to try, or the allowance is used.
func (p *Prover) exhaust(r *experiment.Runner, s *suspect, c check) {
	for hasMore := true; hasMore && !p.isOver(); {
		hasMore = p.apply(r, s, c).ruling != nothingToTry
	}
}

const (
	// neededNotes of what is always slow, and as many of the slowest requests, are worth budget that the search could have had.
	neededNotes = 5
	// Further ones are made if their request takes no more than extraNoteShare of the time left. On a slow app, every page is always slow.
	extraNoteShare = 0.002
)

// PolishNeeds estimates what Polish would take now. The caller keeps that much of the budget back, or as much of it as it can spare.
func (p *Prover) PolishNeeds() (needs Allowance) {
	add := func(sendings, length int, each time.Duration) {
		needs.Requests, needs.Time = needs.Requests+sendings*length, needs.Time+time.Duration(sendings)*each
	}
	for _, s := range p.suspects {
		if cases := p.worse(s); len(cases) > 0 {
			add(2, len(p.Workload.Chain(cases[0].Prefix)), cases[0].Served)
		}
	}
	for _, g := range p.growths {
		add(experiment.GrowthSendings, len(g.slow.Sequence), g.slow.total/2)
	}
	always := slices.DeleteFunc(slowAlways(p.suspects), func(s *suspect) bool { return !p.mayBeAlwaysSlow(s) })
	for _, s := range always[:min(len(always), neededNotes)] {
		add(3, len(p.Workload.Chain(s.Typical[0].Prefix)), s.Typical[0].Served)
	}
	slowest := p.slowestRows()
	for _, rows := range slowest[:min(len(slowest), neededNotes)] {
		add(2, len(p.Workload.Chain(rows[0].Prefix)), rows[0].Served)
	}
	return needs
}

// mayBeAlwaysSlow reports whether a suspect is slow at its baseline, and has no verdict yet that says more.
func (p *Prover) mayBeAlwaysSlow(s *suspect) bool {
	isUnexplained := s.settled() == 0 && s.note() == nil && (s.Constant || len(s.notRepeated()) > 0)
	return p.Builds == nil && s.Baseline >= p.Threshold.Gap && isUnexplained
}

// checkAlwaysSlow sends a typical request of a suspect whose baseline is slow.
func (p *Prover) checkAlwaysSlow(r *experiment.Runner, s *suspect) verdict {
	i := slices.IndexFunc(s.Typical, func(c mining.Case) bool { return !s.wasTried(aloneCheck, c) })
	if i < 0 || !p.mayBeAlwaysSlow(s) || s.Typical[i].Unfinished {
		return verdict{}
	}
	w := p.newReproducer(r, s, s.Typical[i])
	w.isConstant = true
	return p.examine(w).of(aloneCheck, w.c)
}

// checkedRanks is how much of the ranking's top is resent even below the threshold. Reports show no more.
const checkedRanks = 15

// resendRanked resends the slowest request of each highly ranked method that is no suspect, so that one stall of the machine does not put it there.
func (p *Prover) resendRanked(r *experiment.Runner, a mining.Analysis) {
	isSuspect := map[string]bool{}
	for _, s := range a.Suspects {
		isSuspect[nameOf(s.Method)] = true
	}
	for _, ranked := range a.Ranking[:min(len(a.Ranking), checkedRanks)] {
		row := ranked.Slowest
		if row != nil && !p.resent[row] && !isSuspect[ranked.Method.Name] && row.Served < p.policy.Expensive && !p.isOver() {
			p.resent[row] = true
			p.table.Repeat(row, r.Send(experiment.Arm{Sequence: p.Workload.Chain(row.Prefix)}).Measurement)
		}
	}
}
