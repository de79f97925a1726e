package ga

import (
	"cmp"
	"math/rand"
	"slices"

	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	// burstLength is how often a write is repeated, to see what grows with it.
	burstLength = 20
	// maxLength bounds a sequence, however often its writes are doubled.
	maxLength = 200
	// burstsAtOnce writes that take no saved value share one round of reads.
	burstsAtOnce = 3
	// writesFirst is the share of sequences that start with such writes.
	writesFirst = 0.75
)

// sweep covers the inputs systematically: unseen choices, then pairs, then
// triples, and ever finer steps through each range.
type sweep struct {
	*suppliers
	length int
	spaces []*space
	// burstAt is, for each write, the number of useful answers at which it is next repeated.
	burstAt []int
}

func newSweep(w workload.Workload, length int, rng *rand.Rand) *sweep {
	s := &sweep{suppliers: newSuppliers(w), length: length, burstAt: slices.Repeat([]int{1}, len(w))}
	for i, e := range w {
		s.spaces = append(s.spaces, newSpace(i, e, rng))
	}
	return s
}

func (s *sweep) observe(seq workload.Sequence, steps []traces.Measurement) {
	for i, r := range seq {
		if steps[i].Outcome != traces.Skipped {
			s.spaces[r.Endpoint].observe(r.Values, steps[i])
		}
	}
}

// sequence packs the requests that are due, in an order of chance, so that each endpoint comes to follow each other.
func (s *sweep) sequence(rng *rand.Rand) workload.Sequence {
	seq := s.bursts(rng)
	var rest workload.Sequence
	for len(seq)+len(rest) < s.length {
		rest = append(rest, s.due().next(rng))
	}
	rng.Shuffle(len(rest), func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
	// A write that takes no saved value may set up the visitor's session, so most often those go first.
	if rng.Float64() < writesFirst {
		late := func(r workload.Request) int {
			if e := s.w[r.Endpoint]; e.Write && len(e.Needs()) == 0 {
				return 0
			}
			return 1
		}
		slices.SortStableFunc(rest, func(a, b workload.Request) int { return late(a) - late(b) })
	}
	return s.repair(append(seq, rest...), rng)
}

// due returns the endpoint that has had the least of its share.
func (s *sweep) due() *space {
	return s.spaces[slices.MinFunc(s.reachable, func(a, b int) int {
		return cmp.Compare(s.spaces[a].cost/s.spaces[a].weight, s.spaces[b].cost/s.spaces[b].weight)
	})]
}

// bursts repeats the writes that are due for it, and then calls what they may
// have made slow. All of these are steps of the sweep too, so little is lost.
func (s *sweep) bursts(rng *rand.Rand) (seq workload.Sequence) {
	var bursting []int
	for _, i := range s.reachable {
		e, space := s.w[i], s.spaces[i]
		if !e.Write || e.Method == "DELETE" || space.useful < s.burstAt[i] || len(bursting) == burstsAtOnce {
			continue
		}
		s.burstAt[i], bursting = 4*(space.useful+burstLength), append(bursting, i)
		first := space.next(rng)
		seq = append(seq, first)
		for range burstLength - 1 {
			seq = append(seq, s.w.Aim(space.next(rng), first))
		}
		for _, j := range s.related(i) {
			seq = append(seq, s.w.Aim(s.spaces[j].next(rng), first))
		}
	}
	// A write without a saved value may feed any other endpoint, through the visitor's session.
	if slices.ContainsFunc(bursting, func(i int) bool { return len(s.w[i].Needs()) == 0 }) {
		for _, k := range rng.Perm(len(s.reachable)) {
			if j := s.reachable[k]; !slices.Contains(bursting, j) && s.w[j].Method != "DELETE" && len(seq) < maxLength {
				seq = append(seq, s.spaces[j].next(rng))
			}
		}
	}
	return seq
}

// related lists the other endpoints that take a saved value that this one takes: reads, then writes, then deletions.
func (s *sweep) related(endpoint int) (list []int) {
	needs := s.w[endpoint].Needs()
	for _, j := range s.reachable {
		if j != endpoint && slices.ContainsFunc(s.w[j].Needs(), func(name string) bool { return slices.Contains(needs, name) }) {
			list = append(list, j)
		}
	}
	harm := func(j int) int {
		if s.w[j].Method == "DELETE" {
			return 2
		} else if s.w[j].Write {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(list, func(a, b int) int { return cmp.Compare(harm(a), harm(b)) })
	return list[:min(len(list), burstLength)]
}

// repair supplies the saved values that seq lacks, mostly by requests that are known to save some.
func (s *sweep) repair(seq workload.Sequence, rng *rand.Rand) workload.Sequence {
	seq = s.w.Repair(seq, func(consumer int, name string) (workload.Request, bool) {
		list := s.of(consumer, name)
		if len(list) == 0 {
			return workload.Request{}, false
		}
		space := s.spaces[list[rng.Intn(len(list))]]
		switch isReliable := space.useful*10 >= space.sent*9; {
		case space.sent == 0:
			return workload.Request{Endpoint: space.index, Values: space.endpoint.Least()}, true
		case space.supplier == nil || isReliable:
			return space.next(rng), true
		}
		return workload.Request{Endpoint: space.index, Values: space.supplier}, true
	})
	return seq[:min(len(seq), maxLength+burstLength)]
}
