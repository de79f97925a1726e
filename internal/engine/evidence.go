package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/gaprof/gaprof/ga"
	"github.com/gaprof/gaprof/internal/confirm"
	"github.com/gaprof/gaprof/internal/profile"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/internal/store"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// Warming a JIT takes warmingShare of the budget, and at most maxWarming requests.
const (
	warmingShare = 10
	maxWarming   = 600
)

// sampledLab is a Lab whose source may take samples.
type sampledLab interface {
	About() source.About
	Profile(ctx context.Context, seq workload.Sequence, from int) (*traces.Trace, error)
}

// useSamples has findings named by samples, if the lab takes any.
func useSamples(lab Lab, config *confirm.Config) {
	sampled, ok := lab.(sampledLab)
	if !ok {
		return
	}
	about := sampled.About()
	config.JIT = about.JIT
	if about.Sampled {
		config.Sampling = &confirm.Sampling{Profile: sampled.Profile, Window: about.Window}
	}
}

// restoreProfiles gives the ranking of a resumed run the profiles of its findings. They were taken between generations, so none of those has them.
func (s *Search) restoreProfiles() {
	for _, f := range s.prover.Findings {
		isSampled := f.Method != nil && !f.Recipe.InSQL && len(f.Tree) > 0 && f.Tree[0].SlowCalls == 0
		if isSampled && s.campaign.Workload.Holds(f.Recipe.Slow) && s.campaign.Workload.Holds(f.Recipe.Fast) {
			slow, twin := profile.Traces(f.Tree)
			s.table.CreditProfile(f.Recipe.Slow, slow, f.Method)
			s.table.CreditProfile(f.Recipe.Fast, twin, f.Method)
		}
	}
}

// Recall gives a run of samples the findings of the campaign's earlier runs, so that their ids can stay.
func (s *Search) Recall(ctx context.Context, db *store.Store) error {
	const maxRuns = 20
	if s.prover.Sampling == nil {
		return nil
	}
	tracked, _, err := db.Findings(ctx, store.Filter{Campaign: s.campaign.Name})
	if err != nil {
		return err
	}
	slices.SortStableFunc(tracked, func(a, b result.Tracked) int { return b.LastSeen.Compare(a.LastSeen) })
	tracked = slices.CompactFunc(tracked, func(a, b result.Tracked) bool { return a.LastRun == b.LastRun })
	for _, f := range tracked[:min(len(tracked), maxRuns)] {
		run, _, err := db.Run(ctx, f.LastRun)
		if err != nil {
			return err
		}
		s.prover.Earlier = append(s.prover.Earlier, run.Findings...)
	}
	return nil
}

func (s *Search) newTable() *mining.Table {
	return mining.NewTable(len(s.campaign.Workload), s.campaign.Threshold)
}

// learn adds a measured sequence to the table and to the landmarks.
func (s *Search) learn(seq workload.Sequence, steps []traces.Measurement) {
	for i, m := range steps {
		if s.pair == nil {
			s.lag.Add(s.campaign.Workload[seq[i].Endpoint].Name, m.Evidence)
		}
	}
	s.table.Add(seq, steps)
}

// goBlind carries on as a black box. The findings and the ranking so far stay.
func (s *Search) goBlind(cause error) {
	if s.hooks.Warn != nil {
		s.hooks.Warn(s.campaign.Redact(cause.Error()) + "; the run went on as a black box, so later findings name no method")
	}
	s.prover.Sampling, s.prover.Untraced = nil, nil
	if s.table.Exact() {
		s.table = s.newTable()
		earlier := s.prover
		s.prover = confirm.New(s.table, earlier.Config)
		s.prover.Findings, s.prover.Slowest = earlier.Findings, earlier.Slowest
	}
}

// warm sends the app requests like the search's, and throws their times away.
func (s *Search) warm(ctx context.Context) error {
	search, err := ga.New(s.campaign.Workload, ga.Config{Seed: ^s.run.Seed, Length: 10, Gap: s.campaign.Threshold.Gap})
	if err != nil {
		return err
	}
	requests, left := s.lab.Left()
	untilRequests, untilLeft, batches := requests-min(requests/warmingShare, maxWarming), left-left/warmingShare, 0
	err = search.Run(func(seqs []workload.Sequence) ([][]traces.Measurement, error) {
		record, err := s.lab.Repeat(ctx, seqs[0])
		batches++
		if requests, left := s.lab.Left(); err == nil && (requests <= untilRequests || left <= untilLeft || batches == maxWarming) {
			err = errRoundOver
		}
		return [][]traces.Measurement{record.Steps}, err
	}, func() error { return nil })
	if errors.Is(err, errRoundOver) {
		return nil
	}
	return err
}
