package workload

import (
	"encoding/binary"
	"hash/fnv"
	"slices"
)

// Request is an endpoint with a value for each of its parameters, and after those perhaps a Pattern. Requests
// share their Values, so change a copy: see With.
type Request struct {
	// Endpoint is an index into the Workload.
	Endpoint int     `json:"endpoint"`
	Values   []int64 `json:"values"`
}

// With returns a request that differs from r in one parameter.
func (r Request) With(parameter int, value int64) Request {
	r.Values = slices.Clone(r.Values)
	r.Values[parameter] = value
	return r
}

// Sequence is requests in order, from one visitor with its own cookies.
type Sequence []Request

// Workload is all that may be sent to an app.
type Workload []*Endpoint

// Holds reports whether every request names an endpoint of w and has values within its ranges.
func (w Workload) Holds(seq Sequence) bool {
	for _, r := range seq {
		if r.Endpoint < 0 || r.Endpoint >= len(w) || !w[r.Endpoint].fits(r.Values) {
			return false
		}
		for i, p := range w[r.Endpoint].Parameters {
			if r.Values[i] < p.Min || r.Values[i] > p.Max {
				return false
			}
		}
	}
	return true
}

// Hash identifies what a sequence sends: parameters without effect do not count.
func (w Workload) Hash(seq Sequence) uint64 {
	var data []byte
	for _, r := range seq {
		data = binary.AppendUvarint(data, uint64(r.Endpoint))
		e := w[r.Endpoint]
		_, hasPattern := e.Pattern(r.Values)
		for i, value := range r.Values {
			if isOwn := i < len(e.Parameters); (isOwn && e.Active(r.Values, i)) || (!isOwn && hasPattern) {
				data = binary.AppendVarint(data, value)
			}
		}
	}
	hash := fnv.New64a()
	hash.Write(data)
	return hash.Sum64()
}

// source says where one request of a sequence gets its saved values.
type source struct {
	// from maps each name that the request needs to the step that gives it.
	from map[string]int
	// gives lists the names that later requests can take from this one: those it saves, and those it was given.
	gives []string
	ok    bool
}

func (s *source) take(name string, step int) {
	if s.from == nil {
		s.from = map[string]int{}
	}
	s.from[name] = step
}

// link finds the source of a request that follows the steps already linked. It
// takes the step that gives most of the needed names, so that values which
// belong together stay together, and of those the latest.
func (w Workload) link(seq Sequence, earlier []source, r Request) source {
	e := w[r.Endpoint]
	s := source{ok: true}
	for open := e.needs; len(open) > 0; {
		best, taken := -1, []string(nil)
		for j := len(earlier) - 1; j >= 0 && len(taken) < len(open); j-- {
			if names := w[seq[j].Endpoint].offers(earlier[j], e, open); len(names) > len(taken) {
				best, taken = j, names
			}
		}
		if best < 0 {
			return source{}
		}
		for _, name := range taken {
			s.take(name, best)
		}
		s.gives = append(s.gives, earlier[best].gives...)
		open = slices.DeleteFunc(slices.Clone(open), func(name string) bool { return slices.Contains(taken, name) })
	}
	if e.continues(r.Values) {
		if j := seq[:len(earlier)].latest(r.Endpoint); j >= 0 {
			s.take(previousPage, j)
		}
	}
	for _, save := range e.Save {
		s.gives = append(s.gives, save.Name)
	}
	slices.Sort(s.gives)
	s.gives = slices.Compact(s.gives)
	return s
}

// offers lists which of the wanted names a step of e can give to consumer. It must save one of them itself.
func (e *Endpoint) offers(step source, consumer *Endpoint, wanted []string) []string {
	if !step.ok || !slices.ContainsFunc(wanted, func(name string) bool { return e.Supplies(consumer, name) }) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(wanted), func(name string) bool {
		passedOn := slices.Contains(step.gives, name) && !slices.Contains(consumer.Own, name)
		return !passedOn && !e.Supplies(consumer, name)
	})
}

func (w Workload) links(seq Sequence) []source {
	sources := make([]source, 0, len(seq))
	for _, r := range seq {
		sources = append(sources, w.link(seq, sources, r))
	}
	return sources
}

// Valid reports whether every saved value that seq uses is saved earlier in it.
func (w Workload) Valid(seq Sequence) bool {
	return !slices.ContainsFunc(w.links(seq), func(s source) bool { return !s.ok })
}

// Chain returns the last request of a valid sequence with what it is known to
// depend on: the requests that saved its values, and the writes to those values.
func (w Workload) Chain(seq Sequence) Sequence {
	last := len(seq) - 1
	if last < 0 {
		return nil
	}
	if e := w[seq[last].Endpoint]; len(e.needs) == 0 && !e.continues(seq[last].Values) {
		return Sequence{seq[last]}
	}
	sources := w.links(seq)
	keep := make([]bool, len(seq))
	var mark func(i int)
	mark = func(i int) {
		if !keep[i] {
			keep[i] = true
			for _, j := range sources[i].from {
				mark(j)
			}
		}
	}
	mark(last)
	for i, r := range seq {
		for _, j := range sources[i].from {
			// A write belongs to the chain if it takes a value that the chain created, or the very one that it reads.
			if w[r.Endpoint].Write && keep[j] && (w[seq[j].Endpoint].Write || w.samePick(r, seq[last])) {
				mark(i)
			}
		}
	}
	var chain Sequence
	for i, r := range seq {
		if keep[i] {
			chain = append(chain, r)
		}
	}
	return chain
}

func (w Workload) samePick(a, b Request) bool {
	for name, i := range w[a.Endpoint].picks {
		if j, ok := w[b.Endpoint].picks[name]; ok && a.Values[i] == b.Values[j] {
			return true
		}
	}
	return false
}

// Aim returns r changed to pick the same saved values as like does.
func (w Workload) Aim(r, like Request) Request {
	for name, i := range w[r.Endpoint].picks {
		if j, ok := w[like.Endpoint].picks[name]; ok {
			r = r.With(i, like.Values[j])
		}
	}
	return r
}

// Repair makes a sequence valid. Where a request lacks a saved value, it inserts
// the request that supply returns for that endpoint and name. If there is none,
// or supply is nil, it drops the request. With supply, it also puts the first page before a request for a next one.
func (w Workload) Repair(seq Sequence, supply func(consumer int, name string) (Request, bool)) Sequence {
	out, sources := make(Sequence, 0, len(seq)), make([]source, 0, len(seq))
	var add func(r Request, depth int) bool
	add = func(r Request, depth int) bool {
		e, before := w[r.Endpoint], len(out)
		s := w.link(out, sources, r)
		// No supplier needs a chain longer than the workload, unless it goes round in a circle.
		if !s.ok && supply != nil && depth < min(len(w), maxSupplyDepth) {
			for _, name := range e.needs {
				if slices.ContainsFunc(out, func(earlier Request) bool { return w[earlier.Endpoint].Supplies(e, name) }) {
					continue
				}
				if supplier, ok := supply(r.Endpoint, name); !ok || !add(supplier, depth+1) {
					break
				}
			}
			s = w.link(out, sources, r)
		}
		if s.ok {
			out, sources = append(out, r), append(sources, s)
		} else {
			out, sources = out[:before], sources[:before] // its suppliers go with it
		}
		return s.ok
	}
	for _, r := range seq {
		if supply != nil && w.lacksPage(out, r) {
			add(w[r.Endpoint].firstPage(r), 0)
		}
		add(r, 0)
	}
	return out
}

const maxSupplyDepth = 12

// Depths returns, for each endpoint, the length of the shortest line of suppliers
// before it: 0 if it needs no saved value, and -1 if it can never be sent.
func (w Workload) Depths() []int {
	depths := slices.Repeat([]int{-1}, len(w))
	for depth, grew := 0, true; grew && depth <= maxSupplyDepth; depth++ {
		grew = false
		for i, e := range w {
			unsupplied := func(name string) bool {
				for j, supplier := range w {
					if depths[j] >= 0 && depths[j] < depth && supplier.Supplies(e, name) {
						return false
					}
				}
				return true
			}
			if depths[i] < 0 && !slices.ContainsFunc(e.needs, unsupplied) {
				depths[i], grew = depth, true
			}
		}
	}
	return depths
}

// Last returns the last request of a sequence that is not empty. It is the one whose time counts.
func (s Sequence) Last() Request { return s[len(s)-1] }

// Earlier returns the requests before the last.
func (s Sequence) Earlier() Sequence { return s[:len(s)-1] }

// WithLast returns a copy of the sequence that ends in another request.
func (s Sequence) WithLast(r Request) Sequence { return append(slices.Clone(s.Earlier()), r) }

// Writes reports whether any request of a sequence may change the app's data.
func (w Workload) Writes(seq Sequence) bool {
	return slices.ContainsFunc(seq, func(r Request) bool { return w[r.Endpoint].Write })
}
