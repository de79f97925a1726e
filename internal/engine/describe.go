package engine

import (
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
)

const (
	// maxRanking is how much of the ranking a result keeps, and historyRanks how much of each generation's.
	maxRanking   = 50
	historyRanks = 10
	// maxComponents are kept, each with at most maxMembers methods.
	maxComponents, maxMembers = 20, 8
	// The history is ranked again when the requests have grown by rankingGrowth, so that all rankings together cost a few of the last.
	rankingGrowth = 1.2
	// maxHistory bounds the entries of a long run. Beyond it, every other one without a ranking is dropped.
	maxHistory = 400
)

// Describe gives a run the ranking, components and clusters of an analysis.
func Describe(run *result.Run, a mining.Analysis, endpoints []string) {
	run.Ranking, run.Components = []result.Ranked{}, nil
	for i, r := range a.Ranking[:min(len(a.Ranking), maxRanking)] {
		run.Ranking = append(run.Ranking, result.Ranked{Rank: i + 1, Score: result.Round(r.Score), Method: r.Method, Group: r.Group})
	}
	for _, c := range a.Components[:min(len(a.Components), maxComponents)] {
		component := result.Component{Contrast: result.Round(c.Contrast)}
		for _, m := range c.Members[:min(len(c.Members), maxMembers)] {
			component.Methods = append(component.Methods, result.Member{Method: m.Method, Score: result.Round(m.Score)})
		}
		run.Components = append(run.Components, component)
	}
	run.Clusters = result.Clusters{Slow: a.Slow, Fast: a.Fast}
	for i, split := range a.Clusters {
		if len(split.Slow)+len(split.Fast) > 0 {
			run.Clusters.Endpoints = append(run.Clusters.Endpoints, result.Split{Endpoint: endpoints[i], Slow: result.BoxOf(split.Slow), Fast: result.BoxOf(split.Fast)})
		}
	}
}

// record adds a generation to the run's history.
func (s *Search) record(g *store.Generation) {
	var times []time.Duration
	for _, m := range slices.Concat(g.Steps...) {
		if m.Outcome != traces.Skipped {
			times = append(times, m.Time)
		}
	}
	entry := result.Generation{Number: s.run.Generations, Requests: s.spent().Requests, MS: result.BoxOf(times)}
	isDue := float64(entry.Requests) >= rankingGrowth*float64(s.rankedAt)
	if isDue {
		// Counting the methods takes as long as there are methods, so it too is done ever more seldom.
		s.rankedAt, s.run.Methods = entry.Requests, s.ranked.Methods()
	}
	if isDue && s.run.Methods > 0 {
		ranking := s.analyse(s.ranked).Ranking
		for _, r := range ranking[:min(len(ranking), historyRanks)] {
			entry.Ranking = append(entry.Ranking, r.Method.Name)
		}
	}
	if len(s.run.History) >= maxHistory {
		drop := false
		s.run.History = slices.DeleteFunc(s.run.History, func(g result.Generation) bool {
			drop = !drop
			return drop && g.Ranking == nil
		})
	}
	s.run.History = append(s.run.History, entry)
}

// conclude fills in what is worked out once, from all that was measured.
func (s *Search) conclude() {
	run, a := s.run, s.analyse(s.table)
	run.Methods = s.ranked.Methods()
	run.Notes, run.Unconfirmed = s.prover.Notes(), s.prover.Unconfirmed(a)
	run.Slowest = s.prover.SlowestRequests(run.Notes)
	if s.ranked != s.table {
		inside := s.analyse(s.ranked)
		a.Ranking, a.Components = inside.Ranking, inside.Components
	}
	var endpoints []string
	for _, e := range s.campaign.Workload {
		endpoints = append(endpoints, e.Name)
	}
	Describe(run, a, endpoints)
	run.Lag = s.lag.Result(s.prover.Findings)
}
