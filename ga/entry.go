package ga

import (
	"math"

	"github.com/gaprof/gaprof/workload"
)

// entry is a sequence that holds records. Its last request set them.
type entry struct {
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

// How much a record makes its holder worth breeding from. The numbers were tuned on the benchmark suite.
const (
	// costWorth is for a count or a time, beside 1 for reaching a method. Most of those
	// only follow a size, whose end the sweep tries anyway.
	costWorth = 0.002
	// growingWorth is for a count that has risen with repeated writes, to a time that can be measured.
	growingWorth = 0.5
	// rarity is the power by which matches of chance lower the worth: the sweep looks behind such a record itself.
	rarity = 3
	// Each child that matches the record and finds nothing new makes it less likely that there is more,
	// and so, a little, does any child. A record that no child matches was probably noise.
	perHit, perChild, perMiss = 0.93, 0.97, 0.7
	// leastWorth, over the whole archive, is where the sweep is the better use of a request.
	leastWorth = 1e-4
)

// rarest returns the record that makes the entry worth most, and that worth.
func (e *entry) rarest() (rarest *record, worth float64) {
	if e.retired {
		return nil, 0
	}
	for _, r := range e.records {
		if r.weighedAt != r.hits+1 {
			r.weighedAt, r.weight = r.hits+1, math.Pow(perHit, float64(r.hits-r.chanceHits))/math.Pow(float64(1+r.chanceHits), rarity)
		}
		w := r.weight
		if r.hits == 0 {
			w *= math.Pow(perMiss, float64(e.misses))
		}
		if r.kind == counted && e.growing {
			w *= growingWorth
		} else if r.kind != reached {
			w *= costWorth
		}
		if w > worth {
			rarest, worth = r, w
		}
	}
	return rarest, worth * math.Pow(perChild, float64(e.tries))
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
	if parent == nil || parent.holder.request().Endpoint != child.request().Endpoint {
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
		distance := math.Abs(float64(request.Values[i]-own[i])) / float64(max(1, p.Max-p.Min))
		switch isNear := distance == 0 || (p.Ordered() && distance < 0.2); {
		case !r.holder.endpoint.Active(own, i):
		case !isNear:
			r.evidence[i].free += 2
		case byChance:
			r.evidence[i].needed += 1 - 1/float64(min(levels(p), 4))
		}
	}
}

// learn notes whether a child still matched the record that it was bred for.
// If not, the parameters that it changed share the blame, the doubtful ones most.
func (e *entry) learn(r *record, child workload.Request, matched bool) {
	if len(e.bursts) > 0 {
		if e.growing = !matched; e.growing {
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
			r.evidence[i].needed += 1.5 * doubt / total
		}
	}
}
