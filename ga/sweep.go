package ga

import (
	"cmp"
	"container/heap"
	"math/rand"
	"slices"
	"time"

	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	// burstsAtOnce leave room for the reads in a sequence of maxLength.
	burstsAtOnce = 3
	// burstGrowth spaces a write's bursts out, so that they take an ever smaller share.
	burstGrowth = 4
	// maxRelated bounds the endpoints that are sent after a burst of writes.
	maxRelated = 20
	// maxLength bounds a sequence, however often its writes are doubled.
	maxLength = 200
	// maxDuration bounds the time that a sequence is expected to take, so that a search of a slow app soon learns from it.
	maxDuration = 1500 * time.Millisecond
)

// sweep covers the inputs systematically: unseen choices, pairs and
// triples, and ever finer steps through each range.
type sweep struct {
	*suppliers
	tuning *Tuning
	length int
	harm   time.Duration
	survey survey
	queue  queue
	spaces []*space
	// burstAt is, for each write, the number of useful responses at which it is next repeated.
	burstAt []int
	// writes are the endpoints that can be repeated.
	writes []int
}

func newSweep(w workload.Workload, config Config, rng *rand.Rand) *sweep {
	s := &sweep{tuning: config.Tuning, length: config.Length, harm: config.Harm, survey: survey{tried: map[string]bool{}}}
	s.grow(w, rng)
	return s
}

// grow takes in new endpoints and values. A new endpoint starts level with the
// others, since it would otherwise get every request until it had caught up.
func (s *sweep) grow(w workload.Workload, rng *rand.Rand) {
	level := 0.0
	if len(s.queue) > 0 {
		level = s.due().progress()
	}
	s.suppliers, s.queue, s.writes = newSuppliers(w), nil, nil
	hasWrites := slices.ContainsFunc(w, func(e *workload.Endpoint) bool { return e.Write })
	for i, e := range w {
		if i == len(s.spaces) {
			s.spaces, s.burstAt = append(s.spaces, newSpace(w, i, s.tuning, s.harm, rng)), append(s.burstAt, 1)
			s.spaces[i].start = level
		}
		s.spaces[i].weight, s.spaces[i].breadth = s.tuning.share(e, hasWrites), breadthOf(e)
		s.spaces[i].noteValues(level)
	}
	s.survey.reopen(s.spaces, s.reachable)
	for _, i := range s.reachable {
		s.queue = append(s.queue, turn{s.spaces[i], s.spaces[i].progress()})
		if w[i].Write && w[i].Method != "DELETE" {
			s.writes = append(s.writes, i)
		}
	}
	heap.Init(&s.queue)
}

// observe takes in a sequence. file is given each step that was sent, and reports whether it set a record.
func (s *sweep) observe(seq workload.Sequence, steps []traces.Measurement, file func(step int) bool) {
	isCut := false // A sequence that takes long is cut short, which is no fault of the requests that are left.
	for i, r := range seq {
		space := s.spaces[r.Endpoint]
		isCut = isCut || steps[i].Time >= s.tuning.TimePrice || steps[i].Outcome == traces.TimedOut
		if steps[i].Outcome == traces.Skipped {
			space.skip(!isCut)
			continue
		}
		space.observe(r.Values, steps[i], file(i))
		s.survey.observe(r, steps[i])
	}
	// What was not sent is due again.
	for i := range s.queue {
		s.queue[i].progress = s.queue[i].space.progress()
	}
	heap.Init(&s.queue)
}

// filler returns a function that says whether a sequence of so many requests has room for one more, and counts it.
func (s *sweep) filler(length int) func(*space) bool {
	var expected time.Duration
	return func(next *space) bool {
		hasRoom := length < s.length && expected < maxDuration
		length, expected = length+1, expected+next.route.usual
		return hasRoom
	}
}

// sequence packs the survey's next requests. After the survey it packs those that are due, in an order of chance, so that each endpoint comes to follow each other.
func (s *sweep) sequence(rng *rand.Rand) workload.Sequence {
	var seq workload.Sequence
	rest := s.survey.next(s.filler(0), rng)
	if len(rest) == 0 {
		seq = s.bursts(rng)
		for hasRoom := s.filler(len(seq)); hasRoom(s.due()); {
			rest = append(rest, s.due().next(rng))
		}
		rng.Shuffle(len(rest), func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
	}
	// A write that takes no saved value may set up the visitor's session, so most often those go first.
	if rng.Float64() < s.tuning.WritesFirst {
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

// due returns the endpoint that has had the least of its share. While a sequence is filled, progress only rises, so only the head of the queue is kept up to date.
func (s *sweep) due() *space {
	for head := &s.queue[0]; head.progress != head.space.progress(); {
		head.progress = head.space.progress()
		heap.Fix(&s.queue, 0)
	}
	return s.queue[0].space
}

// bursts repeats the writes that are due for it, and then calls what they may
// have made slow. All of these are steps of the sweep too, so little is lost.
func (s *sweep) bursts(rng *rand.Rand) (seq workload.Sequence) {
	var bursting []int
	for _, i := range s.writes {
		space := s.spaces[i]
		if space.useful < s.burstAt[i] || len(bursting) == burstsAtOnce {
			continue
		}
		s.burstAt[i], bursting = burstGrowth*(space.useful+s.tuning.Burst), append(bursting, i)
		first := space.next(rng)
		seq = append(seq, first)
		for range s.tuning.Burst - 1 {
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
	return list[:min(len(list), maxRelated)]
}

// repair supplies the saved values that seq lacks, mostly by requests that are known to save some.
func (s *sweep) repair(seq workload.Sequence, rng *rand.Rand) workload.Sequence {
	seq = s.w.Repair(seq, func(consumer int, name string) (workload.Request, bool) {
		list := s.of(consumer, name)
		if len(list) == 0 {
			return workload.Request{}, false
		}
		space := s.spaces[list[rng.Intn(len(list))]]
		switch isReliable := float64(space.useful) >= s.tuning.Reliable*float64(space.sent); {
		case space.sent == 0:
			return workload.Request{Endpoint: space.index, Values: space.route.plain}, true
		case space.supplier == nil, isReliable && space.route.usual < s.tuning.TimePrice:
			return space.next(rng), true
		}
		return workload.Request{Endpoint: space.index, Values: space.supplier}, true
	})
	return seq[:min(len(seq), maxLength+maxRelated)]
}
