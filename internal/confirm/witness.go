package confirm

import (
	"cmp"
	"slices"
	"time"

	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// open returns the cases of a file that are still to be tried, the most promising first.
func (p *Prover) open(f *file) []mining.Case {
	if f.tries >= maxTries || f.verdicts >= maxVerdicts {
		return nil
	}
	explains := f.explains
	if other := p.files[fileKey{f.endpoint, f.method, false}]; f.timedOut && other != nil && other.proved {
		explains = slices.Concat(explains, other.explains) // a time-out may be a proved cause, writ large
	}
	cases := slices.DeleteFunc(slices.Clone(f.cases), func(c mining.Case) bool {
		return p.replayed[c.Row] || slices.ContainsFunc(explains, func(explains func(mining.Case) bool) bool { return explains(c) })
	})
	// The dearest case that can be measured a few dozen times in the time left shows the cause best.
	_, left := p.Lab.Left()
	ideal := max(left/300, 20*p.Threshold.Gap)
	if f.verdicts > 0 {
		ideal = 10 * p.Threshold.Gap // the dear cases are likely variations of what is known
	}
	worths, support := make(map[*mining.Row]float64, len(cases)), p.support(f.endpoint, f.cases)
	for _, c := range cases {
		worths[c.Row] = p.worth(f, c, ideal) * support(c)
	}
	slices.SortStableFunc(cases, func(a, b mining.Case) int { return cmp.Compare(worths[b.Row], worths[a.Row]) })
	return cases
}

// worth says how good a witness a case is likely to be.
func (p *Prover) worth(f *file, c mining.Case, ideal time.Duration) float64 {
	worth := min(c.Cost, ideal).Seconds() / max(1, c.Served.Seconds()/ideal.Seconds())
	// A request that is slow for other reasons too makes a muddy witness.
	worth *= min(1, 2*c.Cost.Seconds()/c.Served.Seconds())
	// Once a cause is known, a request with many fields most likely has that one again.
	for i, parameter := range p.Workload[f.endpoint].Parameters {
		if f.verdicts > 0 && parameter.Kind == workload.Presence && c.Request().Values[i] == 1 {
			worth /= 4
		}
	}
	if c.Outcome != traces.Useful {
		worth /= 8
	}
	return worth
}

// support returns how far other requests bear a case out. Without traces, the dearest cases are often stalls or a cold JIT,
// and nothing in them says so. But a stall's values have been fast in other requests, and some value of a true cause has not.
func (p *Prover) support(endpoint int, cases []mining.Case) func(mining.Case) float64 {
	if p.table.Traced() {
		return func(mining.Case) float64 { return 1 }
	}
	e, isSlow := p.Workload[endpoint], map[*mining.Row]bool{}
	for _, c := range cases {
		isSlow[c.Row] = true
	}
	all, slow := map[band]float64{}, map[band]float64{}
	for _, row := range p.table.Rows(endpoint) {
		for _, b := range bands(e, row.Request().Values) {
			if all[b]++; isSlow[row] {
				slow[b]++
			}
		}
	}
	return func(c mining.Case) float64 {
		share := 0.01
		for _, b := range bands(e, c.Request().Values) {
			share = max(share, (slow[b]-1)/all[b])
		}
		return share * share
	}
}

// band is one value of a choice, or an eighth of a range.
type band struct {
	parameter int
	value     int64
}

func bands(e *workload.Endpoint, values []int64) (all []band) {
	for i, p := range e.Parameters {
		if b := (band{i, values[i]}); e.Active(values, i) {
			if p.Ordered() {
				b.value = (b.value - p.Min) / (1 + (p.Max-p.Min)/8)
			}
			all = append(all, b)
		}
	}
	return all
}
