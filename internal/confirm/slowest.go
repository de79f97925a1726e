package confirm

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	// A run lists the slowest request of up to maxSlowest endpoints. Below the threshold's gap, it lists leastSlowest.
	leastSlowest, maxSlowest = 3, 20
	// slowestShare of what is left of the budget may go to them at a time.
	slowestShare = 0.35
	// slowestTries requests to an endpoint are resent in a pass, since the slowest of all is often a stall.
	slowestTries = 2
	// maxShownStatements are listed with a request that has no twin to tell which matter.
	maxShownStatements = 3
)

// resendSlowest sends the slowest requests of the slowest endpoints again, and keeps what they then take.
// It leaves out those under least, and those that a check has sent already.
func (p *Prover) resendSlowest(r *experiment.Runner, least time.Duration) {
	for _, known := range p.SlowestRequests(p.Notes()) {
		keepSlower(p.Slowest, known)
	}
	requests, left := p.Lab.Left()
	untilRequests, untilLeft := int((1-slowestShare)*float64(requests)), time.Duration((1-slowestShare)*float64(left))
	arm := experiment.Arm{}
	if p.Builds != nil {
		arm.Lab = p.Builds.Later
	}
	for rank, rows := range p.slowestRows() {
		for _, row := range rows {
			name, seq := p.Workload[row.Request().Endpoint].Name, p.Workload.Chain(row.Prefix)
			requests, left = p.Lab.Left()
			isAffordable := requests-2*len(seq) >= untilRequests && left-row.Served >= untilLeft
			isAffordable = isAffordable && (rank < neededNotes || r.HasTime(row.Served, extraNoteShare))
			isListed := row.Time >= least && (rank < leastSlowest || row.Time >= p.Threshold.Gap)
			if p.isOver() || !isAffordable || !isListed || result.MS(row.Time) < worstRise*p.Slowest[name].MedianMS {
				continue
			}
			p.resent[row] = true
			first := r.Send(arm.With(seq))
			if first.WasSent() && 2*first.Time >= row.Time {
				p.offerSlowest(first, p.steady(r, arm, first))
			}
		}
	}
}

// slowestRows returns the few slowest rows of each of the slowest endpoints, slowest first.
func (p *Prover) slowestRows() (all [][]*mining.Row) {
	slowestFirst := func(a, b *mining.Row) int { return cmp.Compare(b.Time, a.Time) }
	for endpoint := range p.Workload {
		rows := slices.DeleteFunc(slices.Clone(p.table.Rows(endpoint)), func(row *mining.Row) bool { return p.resent[row] || row.Unfinished })
		slices.SortStableFunc(rows, slowestFirst)
		if len(rows) > 0 {
			all = append(all, rows[:min(len(rows), slowestTries)])
		}
	}
	slices.SortStableFunc(all, func(a, b []*mining.Row) int { return slowestFirst(a[0], b[0]) })
	return all[:min(len(all), maxSlowest)]
}

// offerSlowest keeps samples as their endpoint's slowest request, unless it has a slower one. traced has the statements.
func (p *Prover) offerSlowest(traced experiment.Sample, samples experiment.Samples) {
	if samples == nil {
		return
	}
	s := result.Slowest{Side: side(experiment.Samples{traced}, samples, nil, p.Target), Recipe: recipeOf(traced)}
	s.SQL = p.slowestStatements(traced.SQL)
	fitStatements(s.SQL, result.MS(traced.Time), s.Side)
	keepSlower(p.Slowest, s)
}

func keepSlower(byEndpoint map[string]result.Slowest, s result.Slowest) {
	if s.MedianMS > byEndpoint[s.Endpoint].MedianMS {
		byEndpoint[s.Endpoint] = s
	}
}

func recipeOf(s experiment.Sample) result.Recipe {
	return result.Recipe{Slow: s.Sequence, Useful: s.Outcome == traces.Useful}
}

func (p *Prover) slowestStatements(all []traces.Statement) []result.Statement {
	all = slices.SortedStableFunc(slices.Values(all), func(a, b traces.Statement) int { return cmp.Compare(b.Time, a.Time) })
	all = all[:min(len(all), maxShownStatements)]
	for i, s := range all {
		all[i] = p.table.Sited(s)
	}
	return statements(all)
}

// SlowestRequests returns the slowest repeatable request of each of the slowest endpoints, slowest first. Those of findings and notes count too.
func (p *Prover) SlowestRequests(notes []result.Note) []result.Slowest {
	byEndpoint := maps.Clone(p.Slowest)
	offer := func(s result.Side, seq workload.Sequence, recipe result.Recipe, sql []result.Statement) {
		if s.Endpoint != "" {
			keepSlower(byEndpoint, result.Slowest{Side: s, SQL: sql, Recipe: result.Recipe{Slow: seq, Reset: recipe.Reset, Useful: recipe.Useful && !s.TimedOut}})
		}
	}
	for _, f := range p.Findings {
		if f.Kind == result.ColdCache || f.Kind == result.Contention { // the request is fast when it is simply sent again
			continue
		}
		offer(f.Slow, f.Recipe.Slow, f.Recipe, f.SQL)
		if f.Recipe.Worst != nil {
			offer(f.WorstSide(), f.Recipe.Worst, f.Recipe, nil)
		}
		for i, seq := range f.Recipe.Also {
			offer(f.Also[i], seq, f.Recipe, nil)
		}
	}
	for _, n := range notes {
		if n.Slow != nil && n.Kind != result.Uncontrolled {
			offer(*n.Slow, n.Recipe.Slow, n.Recipe, n.SQL)
		}
	}
	all := slices.SortedFunc(maps.Values(byEndpoint), func(a, b result.Slowest) int {
		return cmp.Or(cmp.Compare(b.MedianMS, a.MedianMS), cmp.Compare(a.Endpoint, b.Endpoint))
	})
	for i := range all {
		all[i].ID = result.Identity(p.Campaign, result.SlowestRequest, all[i].Endpoint)
	}
	return append([]result.Slowest{}, all[:min(len(all), maxSlowest)]...)
}
