package ga

import (
	"math/rand"
	"slices"

	"github.com/MaxHalford/eaopt"

	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// maxChildren is the number of children that travel in one sequence.
const maxChildren = 12

// guided is the GA strategy. The sweep finds what one request can show, and
// evolution what lies several steps deep.
type guided struct {
	*sweep
	config  Config
	archive *archive
	// sent is the price of all requests, and bred that of the children.
	sent, bred float64
	// children are those in flight, by the address of their last request in the sequence that carries them.
	children map[*workload.Request]child
}

type child struct {
	parent *entry
	record *record
}

func newGuided(w workload.Workload, config Config) *guided {
	return &guided{
		sweep: newSweep(w, config, rand.New(rand.NewSource(config.Seed))), config: config,
		archive: newArchive(w, config.Gap, config.Tuning), children: map[*workload.Request]child{},
	}
}

func (g *guided) grow(w workload.Workload, rng *rand.Rand) {
	g.sweep.grow(w, rng)
	g.archive.grow(w)
}

func (g *guided) breed(_ int, _ eaopt.Individuals, rng *rand.Rand) (eaopt.Individual, error) {
	var seq workload.Sequence
	if swept := g.sent - float64(g.tuning.HeadStart*len(g.reachable)); swept > 0 && g.bred < g.config.Offspring*swept {
		seq = g.offspring(rng)
		for _, r := range seq {
			g.bred += g.spaces[r.Endpoint].price()
		}
	}
	if len(seq) == 0 {
		seq = g.sequence(rng)
	}
	return eaopt.NewIndividual(&genome{seq: seq}, rng), nil
}

// offspring breeds children and packs them into one sequence.
func (g *guided) offspring(rng *rand.Rand) (seq workload.Sequence) {
	ends, hasRoom := map[int]child{}, g.filler(0)
	for range maxChildren {
		parent, record := g.archive.pick(rng)
		if parent == nil || len(seq) >= g.length || !hasRoom(parent.space) {
			break
		}
		born := g.conceive(parent, record, rng)
		// A long child is charged as several.
		parent.tries += 1 + int(g.tuning.PerRequest*float64(len(born)))
		isRepeat := len(born) == 1 && g.spaces[born[0].Endpoint].isKnown(born[0].Values)
		if !isRepeat && !g.isRisky(born) {
			seq = append(seq, born...)
			ends[len(seq)-1] = child{parent, record}
		}
	}
	for end, c := range ends {
		g.children[&seq[end]] = c
	}
	return seq
}

func (g *guided) conceive(parent *entry, target *record, rng *rand.Rand) workload.Sequence {
	if len(parent.bursts) > 0 {
		return parent.chain
	}
	if last := parent.request(); parent.canEnlarge() {
		parent.isEnlarged = true
		return parent.chain.WithLast(workload.Request{Endpoint: last.Endpoint, Values: parent.space.route.enlarged(last.Values)})
	}
	individual := g.individual(parent, target, rng)
	if rng.Float64() < g.config.Crossover {
		mate, theirs := g.archive.pick(rng)
		individual.Crossover(g.individual(mate, theirs, rng), rng)
	}
	if rng.Float64() < g.config.Mutation {
		individual.Mutate(rng)
	}
	return individual.Genome.(*genome).seq
}

// individual returns a copy of a parent.
func (g *guided) individual(parent *entry, target *record, rng *rand.Rand) eaopt.Individual {
	return eaopt.NewIndividual((&genome{seq: parent.chain, operators: g, parent: parent, target: target}).Clone(), rng)
}

func (g *guided) isRisky(seq workload.Sequence) bool {
	space := g.spaces[seq.Last().Endpoint]
	return space.risk(seq.Last().Values) >= space.expensiveTime()
}

func (g *guided) observe(seq workload.Sequence, steps []traces.Measurement) {
	// Where a trace tells the app's own time, the network's jitter is left out.
	steps = slices.Clone(steps)
	for i, m := range steps {
		if m.Trace != nil && m.Outcome != traces.TimedOut {
			steps[i].Time = m.Trace.Nodes[0].Time
		}
	}
	g.sweep.observe(seq, steps, func(i int) bool {
		space, c := g.spaces[seq[i].Endpoint], g.children[&seq[i]]
		g.sent += space.price()
		if c.parent == nil {
			return g.archive.observe(seq[:i+1], steps[i], space, nil)
		}
		before := *c.record
		isNews := g.archive.observe(seq[:i+1], steps[i], space, c.record)
		c.parent.learn(c.record, seq[i], c.record.hits != before.hits || c.record.holder != before.holder)
		return isNews
	})
	for i := range seq {
		delete(g.children, &seq[i])
	}
}
