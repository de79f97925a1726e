package ga

import (
	"math/rand"
	"slices"

	"github.com/gaprof/gaprof/workload"
)

// A mutation changes a genome, or reports that it does not apply. The last
// request, which set the parent's record, always stays last.
type mutation struct {
	weight float64
	apply  func(g *guided, child *genome, rng *rand.Rand) bool
}

// mutations returns those that have any weight.
func (g *guided) mutations() []mutation {
	t := g.tuning
	return slices.DeleteFunc([]mutation{
		{t.VaryValues, (*guided).varyValues},
		{t.StepSize, (*guided).stepSize},
		{t.DoubleWrites, (*guided).doubleWrites},
		{t.VaryEarlier, (*guided).varyEarlier},
		{t.CopyWrite, (*guided).copyWrite},
		{t.InsertRelated, (*guided).insertRelated},
	}, func(m mutation) bool { return m.weight == 0 })
}

func (g *guided) mutate(child *genome, rng *rand.Rand) {
	for untried := g.mutations(); len(untried) > 0; {
		picked, total := 0, 0.0
		for i, m := range untried {
			total += m.weight
			if rng.Float64()*total < m.weight {
				picked = i
			}
		}
		if untried[picked].apply(g, child, rng) {
			child.seq = g.fit(child.seq, rng)
			return
		}
		untried = slices.Delete(untried, picked, picked+1)
	}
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
func (g *guided) varyValues(child *genome, rng *rand.Rand) bool {
	parent, last := child.parent, &child.seq[len(child.seq)-1]
	e := g.w[last.Endpoint]
	if len(e.Parameters) == 0 {
		return false
	}
	if parent.strides == nil {
		parent.strides = newStrides(e, rng)
	}
	values := slices.Clone(last.Values)
	for attempt := 0; attempt < 20 && slices.Equal(values, last.Values); attempt++ {
		for i, p := range e.Parameters {
			chance := child.target.evidence[i].freedom()
			if p.Optional() && values[i] == p.Max {
				chance *= g.tuning.LeaveOut // a field that is left out opens no door
			}
			if e.Active(values, i) && rng.Float64() < chance {
				values[i] = g.nextValue(p, &parent.strides[i], values[i], rng)
			}
		}
	}
	last.Values = values
	return true
}

func (g *guided) nextValue(p workload.Parameter, s *stride, current int64, rng *rand.Rand) int64 {
	switch {
	case p.Arbitrary():
		return between(p.Min, p.Max, rng)
	case p.Ordered() && current != p.Max && rng.Float64() < g.tuning.JumpToTop:
		return p.Max
	}
	s.steps++
	if s.peek(p) == current {
		s.steps++
	}
	return s.peek(p)
}

// stepSize moves one size to an end, or by a factor, to raise a count or a time.
func (g *guided) stepSize(child *genome, rng *rand.Rand) bool {
	last := &child.seq[len(child.seq)-1]
	e := g.w[last.Endpoint]
	for _, i := range rng.Perm(len(e.Parameters)) {
		p, value := e.Parameters[i], last.Values[i]
		if !p.Ordered() || !e.Active(last.Values, i) || child.target.kind == reached {
			continue
		}
		above := value - p.Min
		moves := []int64{p.Max, p.Max, value + above + 1, value + above/8 + 1, value - above/8 - 1, p.Min + above/2}
		if moved := min(max(moves[rng.Intn(len(moves))], p.Min), p.Max); moved != value {
			*last = last.With(i, moved)
			return true
		}
	}
	return false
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

// copyWrite copies one earlier write over its siblings.
func (g *guided) copyWrite(child *genome, rng *rand.Rand) (changed bool) {
	i, ok := g.pickWrite(child.seq, rng)
	for j, r := range child.seq[:len(child.seq)-1] {
		if ok && r.Endpoint == child.seq[i].Endpoint && !slices.Equal(r.Values, child.seq[i].Values) {
			child.seq[j], changed = child.seq[i], true
		}
	}
	return changed
}

// varyEarlier gives one earlier request the sweep's next values.
func (g *guided) varyEarlier(child *genome, rng *rand.Rand) bool {
	for _, i := range rng.Perm(len(child.seq) - 1) {
		if r := child.seq[i]; len(r.Values) > 0 {
			child.seq[i] = g.w.Aim(g.spaces[r.Endpoint].next(rng), r)
			return true
		}
	}
	return false
}

// insertRelated puts another request on the same saved value just before the last.
func (g *guided) insertRelated(child *genome, rng *rand.Rand) bool {
	last := child.seq[len(child.seq)-1]
	related := slices.DeleteFunc(g.related(last.Endpoint), func(j int) bool { return g.w[j].Method == "DELETE" })
	if len(related) == 0 {
		return false
	}
	inserted := g.w.Aim(g.spaces[related[rng.Intn(len(related))]].next(rng), last)
	child.seq = slices.Insert(child.seq, len(child.seq)-1, inserted)
	return true
}
