package confirm

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// An endpoint whose every request has taken a second is the most harmful, and yet has no suspect: nothing quick has been
// seen beside it. Its twin is often another record or a filter, so a few requests of that kind are worth sending before any proof.

// lightenHeavy looks for a quick request to each such endpoint, the slowest first, and adds what it sends to the table.
// It stops at the first endpoint that has one, and reports whether there was one.
func (p *Prover) lightenHeavy(r *experiment.Runner) bool {
	for _, row := range p.heavyRows() {
		seq := p.Workload.Chain(row.Prefix)
		w := p.newReproducer(r, &suspect{Suspect: &mining.Suspect{Endpoint: seq.Last().Endpoint}}, mining.Case{Row: row})
		w.assume(seq)
		for _, lighter := range p.unsent(lighterRequests(p.Workload[seq.Last().Endpoint], seq.Last())) {
			if p.isOver() || r.Err() != nil {
				return false
			}
			if w.mayRunAway(lighter) {
				continue
			}
			p.reset(r)
			s := r.Send(experiment.Arm{Sequence: seq.WithLast(lighter)})
			if !s.WasSent() {
				continue
			}
			// The earlier requests only supply it.
			p.table.Add(s.Sequence, append(make([]traces.Measurement, len(seq)-1), s.Measurement))
			if s.Comparable(endOf(row)) && p.Threshold.Separates(row.Served, experiment.Served.Of(s)) {
				p.lightened[seq.Last().Endpoint] = true
				return true
			}
		}
		p.lightened[seq.Last().Endpoint] = true
	}
	return false
}

// heavyRows returns the quickest useful request of each endpoint that only reads, and that has had none under a second.
func (p *Prover) heavyRows() (heavy []*mining.Row) {
	for endpoint := 0; endpoint < len(p.Workload) && p.Builds == nil; endpoint++ {
		rows := p.table.Ordinary(endpoint)
		if len(rows) == 0 || p.lightened[endpoint] {
			continue
		}
		quickest := slices.MinFunc(rows, func(a, b *mining.Row) int { return cmp.Compare(a.Served, b.Served) })
		slowest := slices.MaxFunc(rows, func(a, b *mining.Row) int { return cmp.Compare(a.Served, b.Served) })
		hasContrast := slowest.Served >= quickest.Served*2
		isHeavy := quickest.Outcome == traces.Useful && quickest.Served >= p.policy.Expensive && !hasContrast
		if isHeavy && !p.Workload.Writes(p.Workload.Chain(quickest.Prefix)) {
			heavy = append(heavy, quickest)
		}
	}
	slices.SortStableFunc(heavy, func(a, b *mining.Row) int { return cmp.Compare(b.Served, a.Served) })
	return heavy
}

// unsent leaves out the requests that the table has, and repeats.
func (p *Prover) unsent(requests []workload.Request) (fresh []workload.Request) {
	for _, r := range requests {
		isSame := func(other workload.Request) bool {
			return p.Workload.Hash(workload.Sequence{r}) == p.Workload.Hash(workload.Sequence{other})
		}
		isSent := slices.ContainsFunc(p.table.Rows(r.Endpoint), func(row *mining.Row) bool { return isSame(row.Request()) })
		if !isSent && !slices.ContainsFunc(fresh, isSame) {
			fresh = append(fresh, r)
		}
	}
	return fresh
}

// lighterRequests returns three that may well ask for less than r: one with the next value of each choice, and two that give each
// optional choice and switch, at its first and at its last value. They add no size and no member of a list, since those ask for more.
func lighterRequests(e *workload.Endpoint, r workload.Request) []workload.Request {
	other, first, last := r, r, r
	for _, edit := range e.Others(r) {
		if p := e.Parameters[edit.Place]; !p.Ordered() && (!p.MadeUp() || p.Arbitrary()) {
			other = edit.Apply(other)
		}
	}
	for i, p := range e.Parameters {
		if !p.Optional() || r.Values[i] == p.Max || strings.Contains(p.Key, "=") {
			continue
		}
		hasValue := i+1 < len(e.Parameters) && e.Parameters[i+1].Parent == i
		switch {
		case !hasValue:
			first, last = first.With(i, p.Max), last.With(i, p.Max)
		case e.Parameters[i+1].Listed():
			value := e.Parameters[i+1]
			first, last = first.With(i, p.Max).With(i+1, value.Min), last.With(i, p.Max).With(i+1, value.Max)
		}
	}
	return []workload.Request{other, first, last}
}
