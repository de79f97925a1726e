// Package text searches for texts that make a parser slow. A candidate is a workload.Pattern, not a
// text, which gives its growth, its smallest form and its twin. Each takes the same steps, and most stop early:
//
//	families, breeding ─▶ probe ─▶ screen ─▶ grow ─▶ twin ─▶ shrink ─▶ confirm.Prover
//	                     (a few    (a few KB) (until    (ordinary  (tokens)   (proof, hotspot
//	                      repeats)            it hurts)  text)                 and ledger)
//
// It works beside package ga, which searches all that is not the inside of a text. The engine gives it turns.
package text

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/confirm"
	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/workload"
)

const (
	// The search's share of a run lies between leastShare and mostShare. The rest of the search needs a tenth even where all inputs are text.
	leastShare, mostShare = 0.05, 0.9
	// With more than leadingShare, it goes before the rest of the search.
	leadingShare = 0.5
	// findingShare is added for each finding, since an app with one slow parser tends to have more.
	findingShare = 0.1
	// leastLength is the shortest text in which a pattern can repeat often enough to hurt.
	leastLength = 16
	// fieldRequests try the likeliest candidates of a field. No more fields are opened than can each have that many.
	fieldRequests = 100
	// The rest of the search is left restRequests, or restEach for each endpoint, or failing that restShare of the
	// budget. It needs about that many to find and prove what a text does by its length or by the rows that it matches.
	restRequests, restEach, restShare = 300, 40, 0.75
	// leastTurn requests open a field and try a few candidates. A smaller share is saved up.
	leastTurn = 20
)

// Search looks for slow texts in the fields of a workload. It keeps its place from one turn to the next.
type Search struct {
	// Useful returns a sequence that an endpoint has answered usefully, or nil. It may be nil itself.
	Useful func(endpoint int) workload.Sequence

	rng    *rand.Rand
	fields []*field
	// endpoints counts those whose fields are listed, and inputs their keys, of which texts are text.
	endpoints, inputs, texts int
	findings                 int
	// whole is the budget that was left when the search was made, and spent what its turns have taken.
	whole, spent budget
}

// budget is an amount of requests and of time.
type budget struct {
	requests int
	time     time.Duration
}

func leftIn(lab experiment.Lab) budget {
	requests, left := lab.Left()
	return budget{requests, left}
}

func (b budget) plus(other budget) budget {
	return budget{b.requests + other.requests, b.time + other.time}
}

func (b budget) minus(other budget) budget {
	return budget{b.requests - other.requests, b.time - other.time}
}

func (b budget) times(factor float64) budget {
	return budget{int(factor * float64(b.requests)), time.Duration(factor * float64(b.time))}
}

func (b budget) isSpent() bool { return b.requests <= 0 || b.time <= 0 }

// New returns a search that may take its share of what is left of a lab's budget.
func New(lab experiment.Lab, seed int64) *Search {
	return &Search{rng: rand.New(rand.NewPCG(uint64(seed), 2)), whole: leftIn(lab)}
}

// list takes in the endpoints that a workload has gained. Longer fields come first, since they can hurt more.
func (s *Search) list(w workload.Workload) {
	for ; s.endpoints < len(w); s.endpoints++ {
		e, keys := w[s.endpoints], map[string]bool{}
		for _, p := range e.Parameters {
			keys[p.Key] = false
		}
		for _, place := range e.Texts() {
			if place.Max >= leastLength {
				s.fields, keys[place.Key] = append(s.fields, &field{TextField: place, endpoint: s.endpoints, rng: s.rng}), true
			}
		}
		s.inputs += max(1, len(keys))
		for _, isText := range keys {
			if isText {
				s.texts++
			}
		}
	}
	slices.SortStableFunc(s.fields, func(a, b *field) int { return cmp.Compare(min(b.Max, maxLength), min(a.Max, maxLength)) })
}

// share is the part of the run that the search may take. It falls steeply with the part of the inputs that
// is text, because other inputs combine: where a third of them are text, it is the least.
func (s *Search) share() float64 {
	part := float64(s.texts) / float64(s.inputs)
	return min(mostShare, max(leastShare, mostShare*part*part*part)+findingShare*float64(s.findings))
}

// due returns what the search may spend now. With most of the run as its share it goes first, since the rest of the
// search sends long texts without a probe, and may hang the app. Otherwise it keeps pace with the rest.
func (s *Search) due(lab experiment.Lab) budget {
	share := s.share()
	if share > leadingShare {
		rest := max(restRequests, restEach*s.endpoints)
		restTime := time.Duration(rest) * s.spent.time / time.Duration(max(1, s.spent.requests))
		most, least := s.whole.times(share), s.whole.times(1-restShare)
		return budget{
			min(most.requests, max(least.requests, s.whole.requests-rest)), min(most.time, max(least.time, s.whole.time-restTime)),
		}.minus(s.spent)
	}
	others := s.whole.minus(leftIn(lab)).minus(s.spent)
	return others.times(share / (1 - share)).minus(s.spent)
}

// Leads reports whether the search takes most of a run on a workload, and so goes first.
func (s *Search) Leads(w workload.Workload) bool {
	s.list(w)
	return len(s.fields) > 0 && s.share() > leadingShare
}

// Defused returns sequences of the rest of the search with each text cut short that could hang the app, as a pattern in its field has shown.
func (s *Search) Defused(seqs []workload.Sequence) []workload.Sequence {
	for _, f := range s.fields {
		if f.safeLength == 0 {
			continue
		}
		seqs = slices.Clone(seqs)
		for i := range seqs {
			seqs[i] = slices.Clone(seqs[i])
			for j, r := range seqs[i] {
				if r.Endpoint == f.endpoint {
					seqs[i][j] = f.Shortened(r, f.safeLength)
				}
			}
		}
	}
	return seqs
}

// Turn searches for as long as the search's share allows, and enters what it proves in the prover's ledger.
// A candidate that has begun is completed. The errors are the lab's, measure.ErrSpent among them.
func (s *Search) Turn(ctx context.Context, prover *confirm.Prover) error {
	s.list(prover.Workload)
	if len(s.fields) == 0 || s.due(prover.Lab).requests < leastTurn {
		return nil
	}
	for _, f := range s.fields {
		// The rest of the search may have learnt since what the endpoint accepts.
		if f.isFinished && !f.isServed && !f.wasReopened && s.Useful != nil && s.Useful(f.endpoint) != nil {
			f.context, f.isFinished, f.wasReopened = nil, false, true
		}
	}
	r := experiment.New(ctx, prover.Lab, experiment.DefaultPolicy(prover.Threshold), s.rng)
	for r.Err() == nil && !s.due(prover.Lab).isSpent() {
		f := s.next()
		if f == nil {
			break
		}
		before, found := leftIn(prover.Lab), f.findings
		f.runner, f.prover = r, prover
		if f.context == nil {
			f.open(s.Useful)
		} else {
			f.step()
		}
		cost := before.minus(leftIn(prover.Lab))
		s.spent, f.spent = s.spent.plus(cost), f.spent.plus(cost)
		s.findings += f.findings - found
	}
	return r.Err()
}

// next returns the field that has had least of its due, or nil if all are finished.
func (s *Search) next() (next *field) {
	affordable := s.share() * float64(s.whole.requests)
	if s.spent.requests > 0 {
		affordable = min(affordable, s.share()*float64(s.whole.time)/float64(max(1, s.spent.time))*float64(s.spent.requests))
	}
	room := max(1, int(affordable/fieldRequests))
	for _, f := range s.fields {
		if f.isFinished || room == 0 {
			continue
		}
		room--
		if next == nil || s.used(f) < s.used(next) {
			next = f
		}
	}
	return next
}

// used is how much a field has had of whatever runs out first, requests or time. Each slow pattern counts a
// little on top: other fields may have none yet, but a parser with one flaw is the likeliest to have another.
func (s *Search) used(f *field) float64 {
	const causeWeight = 0.1
	used := float64(f.spent.requests)
	if s.spent.time.Seconds()*float64(s.whole.requests) > float64(s.spent.requests)*s.whole.time.Seconds() {
		used = f.spent.time.Seconds()
	}
	return used * (1 + causeWeight*float64(len(f.causes)))
}
