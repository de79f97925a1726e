package shrink

import (
	"cmp"
	"math"
	"slices"

	"github.com/gaprof/gaprof/workload"
)

// History is the requests that were sent to the slow one's endpoint before, by how much of its extra time they had.
type History struct {
	// Slow requests would do as reproducers, Fast ones as twins, and Middling ones as neither.
	Slow, Middling, Fast []workload.Request
}

const (
	// leastGain, in bits, is what a value must tell about the slow requests. One slow request beside one fast one gives a bit.
	leastGain = 0.9
	// maxConditions bounds a rule. Beyond so many, values fit the history by chance.
	maxConditions = 4
)

// suspicion is what a history says about the values of one slow request. Its numbers are the places of edits.
type suspicion struct {
	// conditions together tell the slow requests from the others, the most telling first.
	conditions []int
	// gain is how well each value does that alone.
	gain map[int]float64
	// varies has the places at which another slow request has another value.
	varies map[int]bool
}

// example is a request of the history: whether it was slow, and the places at which it is like the slow one.
type example struct {
	isSlow bool
	shares map[int]bool
}

// suspect learns one rule for the slow requests from the values of r, greedily as FOIL does (Quinlan, 1990).
func (h History) suspect(e *workload.Endpoint, r workload.Request) suspicion {
	// A pick by position is nearly always unique, and so would explain anything. One below zero picks a record by its weight.
	traits := slices.DeleteFunc(e.Traits(r), func(t workload.Trait) bool { return e.Parameters[t.Place].Arbitrary() && r.Values[t.Place] >= 0 })
	examples := h.examples(e, r, traits)
	s := suspicion{gain: map[int]float64{}, varies: map[int]bool{}}
	for _, t := range traits {
		s.gain[t.Place] = gain(examples, t.Place)
		s.varies[t.Place] = slices.ContainsFunc(examples, func(x example) bool { return x.isSlow && !x.shares[t.Place] })
	}
	for len(s.conditions) < maxConditions {
		best, most := -1, leastGain
		for _, t := range traits {
			if g := gain(examples, t.Place); g > most {
				best, most = t.Place, g
			}
		}
		if best < 0 {
			break
		}
		s.conditions = append(s.conditions, best)
		examples = slices.DeleteFunc(examples, func(x example) bool { return !x.shares[best] })
	}
	return s
}

// examples returns those of the history. r is one of the slow ones, if there is no other.
func (h History) examples(e *workload.Endpoint, r workload.Request, traits []workload.Trait) (all []example) {
	has := map[workload.Trait]bool{}
	for _, t := range traits {
		has[t] = true
	}
	slow := h.Slow
	if len(slow) == 0 {
		slow = []workload.Request{r}
	}
	for i, other := range slices.Concat(slow, h.Middling, h.Fast) {
		x := example{isSlow: i < len(slow), shares: map[int]bool{}}
		for _, t := range e.Traits(other) {
			if has[t] {
				x.shares[t.Place] = true
			}
		}
		all = append(all, x)
	}
	return all
}

// gain is the information that sharing the value at a place gives about the slow examples, in bits.
func gain(examples []example, place int) float64 {
	var slow, sharing, slowSharing float64
	for _, x := range examples {
		if x.isSlow {
			slow++
		}
		if x.shares[place] {
			sharing++
		}
		if x.isSlow && x.shares[place] {
			slowSharing++
		}
	}
	if slowSharing == 0 {
		return 0
	}
	return slowSharing * math.Log2(slowSharing/sharing*float64(len(examples))/slow)
}

// isUnder reports whether a place is another one, or belongs to the field that the other one gives.
func isUnder(e *workload.Endpoint, place, other int) bool {
	for place > other {
		place = e.Parameters[place].Parent
	}
	return place == other
}

// rank returns the position of the first condition that an edit would undo, or maxConditions if there is none.
func (s suspicion) rank(e *workload.Endpoint, d workload.Edit) int {
	if i := slices.IndexFunc(s.conditions, func(place int) bool { return isUnder(e, place, d.Place) }); i >= 0 {
		return i
	}
	return maxConditions
}

// sorted returns edits with those first that are likeliest to make the request fast. A field comes before its parts.
func (s suspicion) sorted(e *workload.Endpoint, edits []workload.Edit) []workload.Edit {
	gains := map[int]float64{}
	for place, g := range s.gain {
		for ; place >= 0; place = e.Parameters[place].Parent {
			gains[place] = max(gains[place], g)
		}
	}
	return slices.SortedStableFunc(slices.Values(edits), func(a, b workload.Edit) int {
		return cmp.Or(cmp.Compare(s.rank(e, a), s.rank(e, b)), cmp.Compare(gains[b.Place], gains[a.Place]), cmp.Compare(a.Place, b.Place))
	})
}

// borrowed returns, for each place, the edit toward the nearest fast request that differs there.
func (h History) borrowed(e *workload.Endpoint, now workload.Request) map[int]workload.Edit {
	edits, least := map[int]workload.Edit{}, map[int]float64{}
	for _, fast := range h.Fast {
		whole := e.Distance(now, fast)
		for _, edit := range e.Toward(now, fast) {
			distance := whole - e.DistanceAt(now, fast, edit.Place)
			if known, ok := least[edit.Place]; !ok || distance < known {
				edits[edit.Place], least[edit.Place] = edit, distance
			}
		}
	}
	return edits
}
