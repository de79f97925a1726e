package ga

import (
	"math/rand"
	"slices"

	"github.com/gaprof/gaprof/workload"
)

// maxAttempts bounds the tries at a child that differs from its parent, whose record may need every value.
const maxAttempts = 20

// mutate doubles a write's repeats, or else varies the last request's values. That request, which set the parent's record, stays last.
func (g *guided) mutate(child *genome, rng *rand.Rand) {
	hasValues := len(child.seq[len(child.seq)-1].Values) > 0
	isDoubled := (!hasValues || rng.Float64() < g.tuning.DoubleWrites) && g.doubleWrites(child, rng)
	if hasValues && !isDoubled {
		g.varyValues(child, rng)
	}
	child.seq = g.fit(child.seq, rng)
}

// fit makes a changed sequence valid, and short enough to keep its last request.
func (g *guided) fit(seq workload.Sequence, rng *rand.Rand) workload.Sequence {
	if over := len(seq) - maxLength; over > 0 {
		middle := (len(seq) - over) / 2
		seq = slices.Delete(seq, middle, middle+over)
	}
	return g.repair(seq, rng)
}

// cross gives a the values of b, parameter by parameter, if they end at the same
// endpoint. Otherwise b goes first, so that a runs in whatever state b leaves.
func (g *guided) cross(a, b *genome, rng *rand.Rand) {
	last, other := &a.seq[len(a.seq)-1], b.seq[len(b.seq)-1]
	if last.Endpoint != other.Endpoint {
		a.seq = g.fit(slices.Concat(b.seq, a.seq), rng)
		return
	}
	for i, value := range other.Values {
		if rng.Intn(2) == 0 {
			*last = last.With(i, value)
		}
	}
}

// varyValues moves the parameters that the record does not seem to need, each to
// its next untried value. So a child keeps the path that its parent found, and tries many doors from there.
func (g *guided) varyValues(child *genome, rng *rand.Rand) {
	parent, last := child.parent, &child.seq[len(child.seq)-1]
	e := g.w[last.Endpoint]
	if parent.strides == nil {
		parent.strides = newStrides(e, rng)
	}
	values := slices.Clone(last.Values)
	for attempt := 0; attempt < maxAttempts && slices.Equal(values, last.Values); attempt++ {
		for i, p := range e.Parameters {
			chance := child.target.evidence[i].freedom()
			if p.Optional() && values[i] == p.Max {
				chance *= g.tuning.LeaveOut // a field that is left out opens no door
			}
			if p.Optional() && values[i] == p.Min {
				chance *= parent.space.welcome(i)
			}
			if e.Active(values, i) && rng.Float64() < chance {
				values[i] = nextValue(p, &parent.strides[i], values[i], rng)
			}
		}
	}
	parent.space.route.lower(values)
	last.Values = values
}

func nextValue(p workload.Parameter, s *stride, current int64, rng *rand.Rand) int64 {
	if p.Arbitrary() {
		return between(p.Min, p.Max, rng)
	}
	s.steps++
	if s.peek(p) == current {
		s.steps++
	}
	return s.peek(p)
}

// pickWrite returns the endpoint of one of the earlier writes that can be repeated, the frequent ones likelier.
func (g *guided) pickWrite(seq workload.Sequence, rng *rand.Rand) (index int, ok bool) {
	last := g.w[seq[len(seq)-1].Endpoint]
	for _, i := range rng.Perm(len(seq) - 1) {
		e := g.w[seq[i].Endpoint]
		creates := slices.ContainsFunc(last.Needs(), func(name string) bool { return e.Supplies(last, name) })
		if e.Write && e.Method != "DELETE" && !creates {
			return i, true
		}
	}
	return 0, false
}

// doubleWrites sends each request of one earlier write twice.
func (g *guided) doubleWrites(child *genome, rng *rand.Rand) bool {
	i, ok := g.pickWrite(child.seq, rng)
	if !ok || len(child.seq) >= maxLength || child.target.kind == reached {
		return false
	}
	var seq workload.Sequence
	for j, r := range child.seq {
		seq = append(seq, r)
		if r.Endpoint == child.seq[i].Endpoint && j < len(child.seq)-1 {
			seq = append(seq, r)
		}
	}
	child.seq = seq
	return true
}
