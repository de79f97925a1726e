// Package ga searches a workload for slow requests. It evolves sequences on
// eaopt and measures them through a function that it is given, so it knows
// nothing of HTTP. One seed and the same measurements yield the same search.
//
// What the search sees is partly luck: only fresh measurements make a finding.
package ga

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand"
	"time"

	"github.com/MaxHalford/eaopt"

	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// Strategy is a way to choose the next sequences.
type Strategy string

// The strategies. All but GA are baselines to compare it with.
const (
	// GA sweeps the inputs, and breeds from an archive of the sequences that set a record for some method.
	GA Strategy = "ga"
	// Classic is GA-Prof as its paper describes it: fitness is the elapsed time of a sequence.
	Classic Strategy = "classic"
	// Forepost learns if-then rules from slow and fast requests, and steers by them.
	Forepost Strategy = "forepost"
	// Random draws uniform inputs.
	Random Strategy = "random"
)

// Config sets up a search. Every zero field takes the strategy's default, and a negative rate means never.
type Config struct {
	Strategy Strategy
	Seed     int64
	// Population is the number of sequences in a generation, at least 4.
	Population int
	// Length is the number of requests in a sequence. GA goes past it to repeat writes.
	Length int
	// Crossover and Mutation are rates from 0 to 1. Classic mutates each request at its rate, GA each child.
	Crossover, Mutation float64
	// Offspring is the share of GA's requests that are bred rather than swept.
	Offspring float64
	// Batch is the number of sequences measured at once.
	Batch int
	// Gap is the least extra time that is worth finding. The default is 8 ms.
	Gap time.Duration
	// Harm is the time that GA keeps a request under when it raises a size. The default is 5 s.
	Harm time.Duration
	// Tuning has GA's weights. The default is DefaultTuning.
	Tuning *Tuning
}

// Measure sends sequences, and returns a measurement for each request of each.
// With an error it may return fewer, or none.
type Measure func([]workload.Sequence) ([][]traces.Measurement, error)

// strategy makes sequences and learns from what they cost.
type strategy interface {
	// breed makes child i of a generation. It is called just before the child is
	// measured, so the child gains from what its elder siblings showed.
	// The first generation has no parents.
	breed(i int, parents eaopt.Individuals, rng *rand.Rand) (eaopt.Individual, error)
	observe(seq workload.Sequence, steps []traces.Measurement)
	grow(w workload.Workload, rng *rand.Rand)
}

// Search is a search in progress. It is not safe for concurrent use.
type Search struct {
	config     Config
	strategy   strategy
	population []*genome
	generation int
	// last is the number of generations after which the strategy is done.
	last int
}

// New starts a search.
func New(w workload.Workload, config Config) (*Search, error) {
	if len(w) == 0 {
		return nil, errors.New("ga: the workload has no endpoint")
	}
	if config.Population != 0 && config.Population < 4 {
		return nil, errors.New("ga: Population must be at least 4")
	}
	config.Batch = max(1, config.Batch)
	config.Gap = cmp.Or(config.Gap, 8*time.Millisecond)
	config.Harm = cmp.Or(config.Harm, 5*time.Second)
	config.Length = cmp.Or(config.Length, 40)
	config.Tuning = cmp.Or(config.Tuning, new(DefaultTuning()))
	s := &Search{last: math.MaxInt}
	defaults := Config{Population: max(6, config.Batch)}
	uniform := newUniform(w, config.Length)
	switch config.Strategy {
	case GA, "":
		defaults.Crossover, defaults.Mutation, defaults.Offspring = 0.03, 1, 0.35
		s.strategy = newGuided(w, config.or(defaults))
	case Classic:
		defaults = Config{Population: 30, Crossover: 0.3, Mutation: 0.1}
		s.strategy, s.last = &classic{uniform, config.or(defaults)}, 30
	case Forepost:
		s.strategy = newForepost(uniform)
	case Random:
		s.strategy = uniform
	default:
		return nil, fmt.Errorf("unknown strategy %q; choose ga, classic, forepost or random", config.Strategy)
	}
	s.config = config.or(defaults)
	return s, nil
}

func (c Config) or(defaults Config) Config {
	c.Population = cmp.Or(c.Population, defaults.Population)
	c.Crossover = cmp.Or(c.Crossover, defaults.Crossover)
	c.Mutation = cmp.Or(c.Mutation, defaults.Mutation)
	c.Offspring = cmp.Or(c.Offspring, defaults.Offspring)
	return c
}

// Grow gives the search a workload that has gained endpoints at its end, or values at the end of its pools.
// Call it between generations, as from Run's done. All that the search has learnt stays valid.
func (s *Search) Grow(w workload.Workload) {
	s.strategy.grow(w, rand.New(rand.NewSource(s.config.Seed+int64(len(w)))))
}

// Surveyed returns how many endpoints GA has had each value of, as far as it means to before it combines them, and how many it can reach.
// The other strategies make no survey, and return zeros.
func (s *Search) Surveyed() (done, all int) {
	g, ok := s.strategy.(*guided)
	if !ok {
		return 0, 0
	}
	done = len(g.reachable)
	for _, p := range g.survey.open {
		if p.promise > 0 {
			done--
		}
	}
	return done, len(g.reachable)
}

// Restore tells a new search of a generation that an earlier one measured. Give them in order.
func (s *Search) Restore(seqs []workload.Sequence, steps [][]traces.Measurement) {
	var population []*genome
	for i, seq := range seqs {
		s.strategy.observe(seq, steps[i])
		population = append(population, &genome{seq: seq, elapsed: elapsed(steps[i])})
	}
	s.generation++
	if len(population) >= s.config.Population {
		s.population = population[:s.config.Population]
	}
}

// Run evolves generations until measure or done returns an error, which it
// returns, or until the strategy is finished. done is called after each whole
// generation. Run may be called again, and goes on from the last of those.
func (s *Search) Run(measure Measure, done func() error) error {
	m := &model{s, measure, done}
	if s.population == nil {
		// eaopt's first generation bypasses the model, so it is measured beforehand.
		if err := m.Apply(&eaopt.Population{}); err != nil {
			return err
		}
	}
	if s.generation >= s.last {
		return nil
	}
	engine, err := eaopt.GAConfig{
		NPops: 1, PopSize: uint(len(s.population)), NGenerations: uint(s.last - s.generation), HofSize: 1,
		Model: m, RNG: rand.New(rand.NewSource(s.config.Seed)),
	}.NewGA()
	if err != nil {
		return err
	}
	founders := s.population
	return engine.Minimize(func(*rand.Rand) eaopt.Genome {
		founder := founders[0]
		founders = founders[1:]
		return founder
	})
}
