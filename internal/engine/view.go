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

// useSamples has the search steer and prove by latency, and keep samples for the ranking and for naming methods.
func (s *Search) useSamples(lab sampledLab, config *confirm.Config) {
	s.ranked = s.newTable()
	s.sampling = &confirm.Sampling{Profile: lab.Profile, Window: lab.About().Window, Table: s.ranked, Callers: profile.Callers{}}
	config.Sampling, config.JIT = s.sampling, lab.About().JIT
}

// Recall gives a run of samples the findings of the campaign's earlier runs, so that their ids can stay.
func (s *Search) Recall(ctx context.Context, db *store.Store) error {
	const maxRuns = 20
	if s.sampling == nil {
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

// learn adds a measured sequence to the tables, and returns what the search may steer by.
func (s *Search) learn(seq workload.Sequence, steps []traces.Measurement) []traces.Measurement {
	for i, m := range steps {
		if s.pair == nil {
			s.lag.Add(s.campaign.Workload[seq[i].Endpoint].Name, m.Evidence)
		}
	}
	if s.sampling == nil {
		s.table.Add(seq, steps)
		return steps
	}
	outside, inside := slices.Clone(steps), make([]traces.Measurement, len(steps))
	for _, m := range steps {
		if m.Profile != nil {
			s.sampling.Callers.Learn(m.Profile)
		}
	}
	for i, m := range steps {
		if outside[i].Profile = nil; m.Profile != nil {
			inside[i], inside[i].Trace = m, s.sampling.Callers.Flat(m.Profile, nil)
		}
	}
	s.table.Add(seq, outside)
	s.ranked.Add(seq, inside)
	return outside
}

// goBlind carries on as a black box. The findings and the ranking so far stay.
func (s *Search) goBlind(cause error) {
	if s.hooks.Warn != nil {
		s.hooks.Warn(s.campaign.Redact(cause.Error()) + "; the run went on as a black box, so later findings name no method")
	}
	if s.prover.Sampling = nil; s.table.Traced() {
		s.table = s.newTable()
		findings := s.prover.Findings
		s.prover = confirm.New(s.table, s.prover.Config)
		s.prover.Findings = findings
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
