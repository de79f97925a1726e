package ga

import (
	"math/rand"
	"slices"
	"time"

	"github.com/MaxHalford/eaopt"

	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// operators are a strategy's ways to change a genome. They keep its sequence valid.
type operators interface {
	mutate(g *genome, rng *rand.Rand)
	cross(a, b *genome, rng *rand.Rand)
}

// genome is a sequence as eaopt sees it.
type genome struct {
	seq       workload.Sequence
	operators operators
	// parent is the archive's entry that the sequence descends from, if any.
	parent *entry
	// target is the parent's record that it is bred for.
	target  *record
	elapsed time.Duration
}

// Evaluate returns what the model measured. eaopt only minimises, hence the sign.
func (g *genome) Evaluate() (float64, error) { return -g.elapsed.Seconds(), nil }

func (g *genome) Mutate(rng *rand.Rand) { g.operators.mutate(g, rng) }

func (g *genome) Crossover(mate eaopt.Genome, rng *rand.Rand) {
	g.operators.cross(g, mate.(*genome), rng)
}

// Clone need not copy the requests' values: they are never changed in place.
func (g *genome) Clone() eaopt.Genome {
	clone := *g
	clone.seq = slices.Clone(g.seq)
	return &clone
}

// model is our eaopt.Model. The stock ones evaluate one individual at a time,
// and leave the second child of a crossover with its parent's fitness.
type model struct {
	*Search
	measure Measure
	done    func() error
}

func (*model) Validate() error { return nil }

// Apply breeds and measures one generation.
func (m *model) Apply(population *eaopt.Population) error {
	// Each generation has a stream of its own, so that a resumed search does not repeat its start.
	rng := rand.New(rand.NewSource(m.config.Seed*1_000_003 + int64(m.generation)))
	m.generation++
	children := make(eaopt.Individuals, m.config.Population)
	genomes := make([]*genome, len(children))
	for first := 0; first < len(children); first += m.config.Batch {
		batch := genomes[first:min(first+m.config.Batch, len(children))]
		for i := range batch {
			child, err := m.strategy.breed(first+i, population.Individuals, rng)
			if err != nil {
				return err
			}
			child.Evaluated = false
			children[first+i], batch[i] = child, child.Genome.(*genome)
		}
		if err := m.evaluate(batch); err != nil {
			return err
		}
	}
	population.Individuals, m.population = children, genomes
	return m.done()
}

func (m *model) evaluate(batch []*genome) error {
	seqs := make([]workload.Sequence, len(batch))
	for i, g := range batch {
		seqs[i] = g.seq
	}
	measured, err := m.measure(seqs)
	for i, steps := range measured {
		if steps != nil {
			m.strategy.observe(seqs[i], steps)
			batch[i].elapsed = elapsed(steps)
		}
	}
	return err
}

func elapsed(steps []traces.Measurement) (total time.Duration) {
	for _, step := range steps {
		total += step.Time
	}
	return total
}
