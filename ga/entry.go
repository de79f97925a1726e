package ga

import (
	"math"

	"github.com/gaprof/gaprof/workload"
)

// entry is a sequence that holds records. Its last request set them.
type entry struct {
	tuning   *Tuning
	endpoint *workload.Endpoint
	// chain is that request with what it is known to depend on, and prefix all that was sent up to it.
	chain, prefix workload.Sequence
	// bursts are writes that the record may rest on. The first child goes without them, to see.
	bursts  workload.Sequence
	records []*record
	// tries counts its children, and misses those that lost the record they were bred for.
	tries, misses int
	// A retired entry is plainly slow already. A growing one has a count that may follow its repeated writes.
	retired, growing bool
	strides          []stride
}

func (e *entry) request() workload.Request { return e.chain[len(e.chain)-1] }

// rarest returns the record that makes the entry worth most, and that worth.
func (e *entry) rarest() (rarest *record, worth float64) {
	if e.retired {
		return nil, 0
	}
	for _, r := range e.records {
		if r.weighedAt != r.hits+1 {
			r.weighedAt, r.weight = r.hits+1, math.Pow(e.tuning.PerHit, float64(r.hits-r.chanceHits))/math.Pow(float64(1+r.chanceHits), e.tuning.Rarity)
		}
		w := r.weight
		if r.hits == 0 {
			w *= math.Pow(e.tuning.PerMiss, float64(e.misses))
		}
		if r.kind == counted && e.growing {
			w *= e.tuning.GrowingWorth
		} else if r.kind != reached {
			w *= e.tuning.CostWorth
		}
		if w > worth {
			rarest, worth = r, w
		}
	}
	return rarest, worth * math.Pow(e.tuning.PerChild, float64(e.tries))
}

// evidence is for and against a record needing its holder's value of one parameter.
type evidence struct {
	needed, free float64
}

// freedom estimates the chance that the parameter can change without losing the record.
func (e evidence) freedom() float64 { return (e.free + 0.2) / (e.free + e.needed + 0.45) }

// inherit starts a new record's evidence. What its parent's record needed, it
// most likely needs too. What the child changed holds the new condition, and so is in doubt again.
func inherit(child *entry, parent *record) []evidence {
	values := child.request().Values
	start := make([]evidence, len(values))
	if !child.tuning.Inherit || parent == nil || parent.holder.request().Endpoint != child.request().Endpoint {
		return start
	}
	for i, value := range parent.holder.request().Values {
		if value == values[i] {
			start[i] = parent.evidence[i]
		}
	}
	return start
}

// witness learns from a request that matched the record. A value far from the holder's
// shows the parameter to be free. One that chance made the same shows it to be needed.
func (r *record) witness(request workload.Request, byChance bool) {
	own := r.holder.request().Values
	for i, p := range r.holder.endpoint.Parameters {
		switch isNear := p.Distance(request.Values[i], own[i]) < r.holder.tuning.Near; {
		case !r.holder.endpoint.Active(own, i):
		case !isNear:
			r.evidence[i].free += r.holder.tuning.FreeEvidence
		case byChance:
			r.evidence[i].needed += r.holder.tuning.ChanceEvidence * (1 - 1/float64(min(p.Levels(), 4)))
		}
	}
}

// learn notes whether a child still matched the record that it was bred for.
// If not, the parameters that it changed share the blame, the doubtful ones most.
func (e *entry) learn(r *record, child workload.Request, matched bool) {
	if len(e.bursts) > 0 {
		e.growing = !matched
		if e.growing {
			e.chain = append(e.bursts, e.chain...)
		}
		e.bursts = nil
		return
	}
	if matched || r.holder != e {
		return
	}
	e.misses++
	doubts, total := make([]float64, len(child.Values)), 0.0
	for i, value := range child.Values {
		if value != e.request().Values[i] {
			doubts[i] = math.Pow(1-r.evidence[i].freedom(), 2)
			total += doubts[i]
		}
	}
	for i, doubt := range doubts {
		if doubt > 0 {
			r.evidence[i].needed += e.tuning.MissEvidence * doubt / total
		}
	}
}
