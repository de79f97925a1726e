package ga

import (
	"math/rand"
	"slices"

	"github.com/MaxHalford/eaopt"
)

// classic is our reading of Shen, Luo, Poshyvanyk and Grechanik (ISSTA 2015):
// individuals of fixed length, elapsed time as fitness, one-point crossover,
// and a mutation that redraws a request's values. Parents are picked by tournament.
type classic struct {
	*uniform
	config Config
}

func (c *classic) breed(i int, parents eaopt.Individuals, rng *rand.Rand) (eaopt.Individual, error) {
	if len(parents) == 0 {
		return c.uniform.breed(i, nil, rng)
	}
	couple, _, err := eaopt.SelTournament{NContestants: 2}.Apply(2, parents, rng)
	if err != nil {
		return eaopt.Individual{}, err
	}
	child := couple[0]
	child.Genome.(*genome).operators = c
	if rng.Float64() < c.config.Crossover {
		child.Crossover(couple[1], rng)
	}
	child.Mutate(rng)
	return child, nil
}

func (c *classic) cross(a, b *genome, rng *rand.Rand) {
	cut := rng.Intn(min(len(a.seq), len(b.seq)) + 1)
	a.seq, b.seq = c.repair(slices.Concat(a.seq[:cut], b.seq[cut:]), rng), c.repair(slices.Concat(b.seq[:cut], a.seq[cut:]), rng)
}

func (c *classic) mutate(g *genome, rng *rand.Rand) {
	for i, request := range g.seq {
		if rng.Float64() < c.config.Mutation {
			g.seq[i] = c.request(request.Endpoint, rng)
		}
	}
}
