// Package engine makes one run: the order of its phases, and its checkpoints.
// Searching and confirming take turns, so that findings come early and no
// budget is held back for candidates that never appear.
package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gaprof/gaprof/ga"
	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/confirm"
	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/explain/lag"
	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
	"github.com/gaprof/gaprof/internal/text"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// Lab measures sequences within a budget. A simulation can stand in for measure.Lab.
type Lab interface {
	experiment.Lab
	// Measure sends as many sequences at once as there are users.
	Measure(ctx context.Context, seqs []workload.Sequence) ([]measure.Record, error)
	Spent() measure.Spent
}

// Progress is where a run stands.
type Progress struct {
	Confirming      bool
	Generation      int
	Requests, Limit int
	Findings        int
	Slowest, Left   time.Duration
	// Of so many Endpoints, Reached have responded usefully, and Surveyed have had each of their choices.
	Endpoints, Reached, Surveyed int
}

// Hooks let a caller watch a run. Any may be nil. They are called between measurements, never at once.
type Hooks struct {
	Progress func(Progress)
	Finding  func(result.Finding)
	Warn     func(string)
	// Generation is given the table after each generation of the search.
	Generation func(*store.Generation, *mining.Table)
	// Measured is given every sequence that the run sends, for the search or for a proof.
	Measured func(workload.Sequence, []traces.Measurement)
	// Discover may add endpoints and values after each whole generation. add says why it refuses one.
	// Without it, the run adds what it learns from the app's responses.
	Discover func(g *store.Generation, add func(workload.Addition) error)
	// Save stores the run's state, with a new generation if there is one.
	Save func(*result.Run, *store.Generation) error
}

// Search is one run on a lab.
type Search struct {
	run      *result.Run
	campaign *campaign.Campaign
	hooks    Hooks
	lab      *countingLab
	ga       *ga.Search
	// table has the suspects. ranked is the same table, unless the source has died: it then has what was seen until then.
	table, ranked *mining.Table
	// pair is nil unless the run looks for regressions.
	pair    *pairLab
	prover  *confirm.Prover
	advisor *advisor
	texts   *text.Search // may be nil
	lag     *lag.Hunter
	// before is what the run had spent when it was resumed.
	before     measure.Spent
	pending    *store.Generation
	savedAt    time.Duration
	confirming bool
	// rankedAt is how many requests had been sent at the history's last ranking.
	rankedAt int
}

// NewSearch prepares a run, which it changes as it goes. The run may be one that was interrupted.
func NewSearch(run *result.Run, c *campaign.Campaign, lab Lab, hooks Hooks) (*Search, error) {
	search, err := ga.New(c.Workload, ga.Config{
		Strategy: ga.Strategy(run.Strategy), Seed: run.Seed, Batch: c.Users, Gap: c.Threshold.Gap, Harm: c.Timeout / 2,
		Population: c.Search.Population, Length: c.Search.Length,
		Crossover: c.Search.Crossover, Mutation: c.Search.Mutation, Offspring: c.Search.Offspring,
	})
	if err != nil {
		return nil, err
	}
	s := &Search{
		run: run, campaign: c, hooks: hooks, ga: search, lag: lag.New(c.Traces.Landmarks), pending: &store.Generation{},
		before: measure.Spent{Requests: run.Requests.Sent, Useful: run.Requests.Useful, Time: time.Duration(run.Seconds * float64(time.Second))},
	}
	s.lab = newCountingLab(lab, c.Workload, run, s.progress)
	s.advisor = newAdvisor(lab, c)
	s.lab.measured = hooks.Measured
	s.table = s.newTable()
	s.ranked = s.table
	config := confirm.Config{
		Campaign: c.Name, Workload: c.Workload, Threshold: c.Threshold, Lab: s.lab, CanReset: c.Reset != "", Users: c.Users, Crowd: s.lab.crowd(),
		Target: CurlTarget(c, s.advisor.app), Seed: run.Seed, Untraced: s.lab.untraced(), Overloaded: s.isOverloaded,
	}
	useSamples(lab, &config)
	s.pair, _ = lab.(*pairLab)
	if s.pair != nil {
		config.Builds = &confirm.Builds{Later: s.pair.later, Earlier: s.pair.earlier, Address: run.Against}
	}
	s.prover = confirm.New(s.table, config)
	s.prover.Findings, s.texts = slices.Clone(run.Findings), s.newTexts()
	for _, slowest := range run.Slowest {
		s.prover.Slowest[slowest.Endpoint] = slowest
	}
	return s, nil
}

// Restore gives a resumed run one of its stored generations.
func (s *Search) Restore(g *store.Generation) error {
	for i, seq := range g.Sequences {
		if !s.campaign.Workload.Holds(seq) {
			return errors.New("its requests no longer fit its campaign; set the environment as it was for the run")
		}
		s.learn(seq, g.Steps[i])
		s.lab.noteTried(seq, g.Steps[i])
	}
	s.ga.Restore(g.Sequences, g.Steps)
	return nil
}

// Run searches and confirms until the budget is spent. However it ends, it
// completes the result and saves it. The error says why the run is not done.
func (s *Search) Run(ctx context.Context) error {
	s.prover.Proved = func(f *result.Finding) { s.proved(ctx, f) }
	s.prover.Noted = func(n result.Note) { s.advisor.examineNotes(ctx, []result.Note{n}) }
	s.restoreProfiles()
	for i := range s.prover.Findings {
		s.advisor.lines.recheck(ctx, &s.prover.Findings[i])
	}
	err := s.rounds(ctx)
	if errors.Is(err, measure.ErrUntraced) && s.pair == nil {
		s.goBlind(err)
		err = s.rounds(ctx)
	}
	if errors.Is(err, measure.ErrSpent) {
		err = nil
	}
	s.lab.concludeCoverage()
	if err == nil {
		err = s.lab.verdict(len(s.prover.Findings))
	}
	switch {
	case err == nil:
		s.run.Status = result.Done
	case ctx.Err() != nil:
		s.run.Status, err = result.Interrupted, ctx.Err()
	default:
		s.run.Status, s.run.Reason = result.Inconclusive, s.campaign.Redact(err.Error())
	}
	s.conclude()
	s.advisor.examineNotes(ctx, s.run.Notes)
	if saveErr := s.save(); saveErr != nil && (err == nil || ctx.Err() != nil) {
		s.run.Status, s.run.Reason, err = result.Inconclusive, saveErr.Error(), saveErr
	}
	return err
}

// namesBySamples reports whether only a sampler can name the run's methods, since nothing gives exact evidence.
func (s *Search) namesBySamples() bool { return s.prover.Sampling != nil && s.lab.untraced() == nil }

// profile gives a run of samples a profile of its slowest request. Without a finding, it would show no method at all.
func (s *Search) profile(ctx context.Context) (err error) {
	if s.namesBySamples() && s.run.Profile == nil {
		s.run.Profile, err = s.prover.ProfileSlowest(ctx)
	}
	return err
}

func (s *Search) spent() measure.Spent {
	now := s.lab.Spent()
	return measure.Spent{Requests: s.before.Requests + now.Requests, Useful: s.before.Useful + now.Useful, Time: s.before.Time + now.Time}
}

func (s *Search) analyse(table *mining.Table) mining.Analysis {
	a := table.Analyse()
	if strategy := ga.Strategy(s.run.Strategy); strategy == ga.Classic || strategy == ga.Forepost {
		a.Reorder(table.RankByDistance())
	}
	return a
}

func (s *Search) proved(ctx context.Context, f *result.Finding) {
	f.FoundAt = cmp.Or(f.FoundAt, s.spent().Requests)
	s.advisor.examine(ctx, *f)
	s.advisor.complete(f)
	if s.hooks.Finding != nil {
		s.hooks.Finding(*f)
	}
	s.touch()
}

func (s *Search) progress() {
	spent := s.spent()
	if spent.Time-s.savedAt >= heartbeat {
		s.touch()
	}
	if s.hooks.Progress != nil {
		requests, left := s.lab.Left()
		surveyed, _ := s.ga.Surveyed()
		s.hooks.Progress(Progress{
			Confirming: s.confirming, Generation: s.run.Generations + 1, Requests: spent.Requests, Limit: spent.Requests + requests,
			Findings: len(s.prover.Findings), Slowest: s.lab.slowest, Left: left,
			Endpoints: len(s.lab.coverage), Reached: s.lab.reached(), Surveyed: surveyed,
		})
	}
}
