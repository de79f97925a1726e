package ga

import (
	"math"

	"github.com/gaprof/gaprof/workload"
)

// entry is a sequence that holds records. Its last request set them.
type entry struct {
	tuning   *Tuning
	space    *space
	endpoint *workload.Endpoint
	// chain is that request with what it is known to depend on.
	chain workload.Sequence
	// bursts are writes that the record may rest on. The first child goes without them, to see.
	bursts  workload.Sequence
	records []*record
	// tries counts its children.
	tries int
	// A retired entry is plainly slow already. A growing one has a count that may follow its repeated writes.
	retired, growing bool
	// isEnlarged says that a child has had the sizes that bring most rows.
	isEnlarged bool
	strides    []stride
}

// canEnlarge reports whether other sizes are known to bring more rows, and are yet to be tried with the entry's other values.
func (e *entry) canEnlarge() bool {
	return !e.isEnlarged && e.space.route.canEnlarge(e.request().Values)
}

func (e *entry) request() workload.Request { return e.chain[len(e.chain)-1] }

// rarest returns the record that makes the entry worth most, and that worth.
func (e *entry) rarest() (rarest *record, worth float64) {
	if e.retired {
		return nil, 0
	}
	for _, r := range e.records {
		w := r.weight
		if r.kind == counted && (e.growing || e.canEnlarge()) {
			w *= e.tuning.GrowingWorth
		} else if r.kind != reached {
			w *= e.tuning.CostWorth
		}
		if w > worth {
			rarest, worth = r, w
		}
	}
	return rarest, worth * math.Pow(e.tuning.PerChild, float64(e.tries)) * math.Pow(e.space.breadth, e.tuning.Breadth) / e.space.price()
}

// evidence is for and against a record needing its holder's value of one parameter.
type evidence struct {
	needed, free float64
}

// Before any evidence, a child changes a little under half of its values. One observation outweighs that.
const priorFree, priorNeeded = 0.2, 0.25

// freedom estimates the chance that the parameter can change without losing the record.
func (e evidence) freedom() float64 {
	return (e.free + priorFree) / (e.free + priorFree + e.needed + priorNeeded)
}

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

// witness learns from a request that matched the record. A value far from the holder's shows the parameter to be free.
func (r *record) witness(request workload.Request) {
	own, t := r.holder.request().Values, r.holder.tuning
	for i, p := range r.holder.endpoint.Parameters {
		if p.Distance(request.Values[i], own[i]) >= t.Near && r.holder.endpoint.Active(own, i) {
			r.evidence[i].free += t.FreeEvidence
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
