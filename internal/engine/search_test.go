package engine_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/gaprof/gaprof/ga"
	"github.com/gaprof/gaprof/internal/bench/ratio"
	"github.com/gaprof/gaprof/internal/bench/simlab"
	"github.com/gaprof/gaprof/internal/bench/subject"
	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
)

func load(tb testing.TB, s *subject.Subject, requests int) *campaign.Campaign {
	tb.Helper()
	c, err := campaign.Parse("subject.yaml", s.Campaign(), campaign.Options{Env: simlab.Env})
	if err != nil {
		tb.Fatal(err)
	}
	c.Requests, c.Time = requests, time.Hour
	return c
}

// confirmed counts a run's findings, and fails on one that names no cause or that the ranking lacks.
func confirmed(t *testing.T, s *subject.Subject, run *result.Run) int {
	t.Helper()
	for _, f := range run.Findings {
		if !slices.ContainsFunc(s.Causes, func(c subject.Cause) bool { return c.Method == f.Method.Name }) {
			t.Errorf("false finding: %s in %s", f.Method.Name, f.Endpoint)
		}
		if !slices.ContainsFunc(run.Ranking, func(r result.Ranked) bool { return r.Method.Name == f.Method.Name }) {
			t.Errorf("%s is not in the ranking", f.Method.Name)
		}
	}
	return len(run.Findings)
}

func TestSearchBeatsRandomWithinItsBudget(t *testing.T) {
	found := map[ga.Strategy]int{}
	// The search was tuned on subjects below 1000, and the documented figures come from those after 1000.
	for seed := uint64(2001); seed <= 2005; seed++ {
		s := subject.New(seed, subject.Options{})
		for _, strategy := range []ga.Strategy{ga.GA, ga.Random} {
			run, err := simlab.Run(load(t, s, 3000), s.Simulate(subject.Ordinary, seed), strategy, 1)
			if err != nil || run.Status != result.Done || run.Requests.Sent > 3000 {
				t.Fatalf("%v, %+v", err, run.Summary)
			}
			found[strategy] += confirmed(t, s, run)
		}
	}
	if found[ga.GA] < 38 || found[ga.GA] < found[ga.Random]+6 {
		t.Errorf("of 50 causes: %v", found)
	}
}

func TestDecoysAreNoFindings(t *testing.T) {
	for seed := range uint64(10) {
		s := subject.New(seed, subject.Options{DecoysOnly: true, PileUp: true})
		run, err := simlab.Run(load(t, s, 2000), s.Simulate(subject.Harsh, seed), ga.GA, 1)
		if err != nil {
			t.Fatal(err)
		}
		confirmed(t, s, run)
		if len(run.Notes) < 2 {
			t.Errorf("subject %d has only the notes %v", seed, run.Notes)
		}
	}
}

func TestTightBudgetLeavesCandidatesUnconfirmed(t *testing.T) {
	s := subject.New(2, subject.Options{})
	run, err := simlab.Run(load(t, s, 260), s.Simulate(subject.NoNoise, 1), ga.GA, 1)
	if err != nil || len(run.Findings)+len(run.Unconfirmed) == 0 || !slices.ContainsFunc(run.Coverage, func(c result.Coverage) bool { return c.Untried != nil }) {
		t.Errorf("%v, %+v", err, run)
	}
}

func TestRunThatCanSendNothingEnds(t *testing.T) {
	c, err := campaign.Parse("dots.yaml", []byte("target: ${TARGET}\nrequests: [{get: '/a/{x}', values: {x: ['.', '..']}}]"), campaign.Options{Env: simlab.Env})
	if err != nil {
		t.Fatal(err)
	}
	if run, err := simlab.Run(c, nil, ga.GA, 1); err == nil || run.Status != result.Inconclusive {
		t.Errorf("%v, %+v", err, run.Summary)
	}
}

func TestResumedSearchKeepsWhatItHad(t *testing.T) {
	s, full := subject.New(3, subject.Options{}), errors.New("the disk is full")
	c, sim := load(t, s, 4000), s.Simulate(subject.Ordinary, 1)
	run := engine.NewRun(c, ga.GA, 1)
	var stored []*store.Generation
	first, err := engine.NewSearch(run, c, simlab.New(c, sim), engine.Hooks{Save: func(run *result.Run, g *store.Generation) error {
		if g != nil && len(run.Findings) > 0 {
			return full
		} else if g != nil {
			stored = append(stored, g)
		}
		return nil
	}})
	if err != nil {
		t.Fatal(err)
	}
	if err := first.Run(context.Background()); !errors.Is(err, full) || run.Status != result.Inconclusive || run.Generations != len(stored) {
		t.Fatalf("%v: %s after %d generations, of which %d are stored", err, run.Status, run.Generations, len(stored))
	}
	before, announced := slices.Clone(run.Findings), 0
	c.Requests -= run.Requests.Sent
	second, err := engine.NewSearch(run, c, simlab.New(c, sim), engine.Hooks{Finding: func(result.Finding) { announced++ }})
	for _, g := range stored {
		err = errors.Join(err, second.Restore(g))
	}
	if err = errors.Join(err, second.Run(context.Background())); err != nil {
		t.Fatal(err)
	}
	for _, old := range before {
		if !slices.ContainsFunc(run.Findings, func(f result.Finding) bool { return f.ID == old.ID && f.FoundAt == old.FoundAt }) {
			t.Errorf("%s was lost, or proved again", old.Method.Name)
		}
	}
	if n := confirmed(t, s, run); n < 8 || announced != n-len(before) || run.Requests.Sent > 4000 || run.Generations <= len(stored) {
		t.Errorf("%d findings, of which %d before and %d after, in %d requests", n, len(before), announced, run.Requests.Sent)
	}
}

// BenchmarkOwnCost is gaprof's own time for each request, with no network and no app, at ten times the requests.
func BenchmarkOwnCost(b *testing.B) {
	s := subject.New(1, subject.Options{})
	perRequest := func(requests int) func() time.Duration {
		return func() time.Duration {
			started := time.Now()
			if _, err := simlab.Run(load(b, s, requests), s.Simulate(subject.Ordinary, 1), ga.GA, 1); err != nil {
				b.Fatal(err)
			}
			return time.Since(started) / time.Duration(requests)
		}
	}
	b.Logf("%v a request, the simulation included", perRequest(10_000)())
	ratio.Report(b, "tenfold", perRequest(1000), perRequest(10_000))
}
