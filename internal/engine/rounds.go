package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gaprof/gaprof/ga"
	"github.com/gaprof/gaprof/internal/confirm"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	// A round of search takes roundShare of what is left of the budget. Under a sampler each suspect needs two profiles too.
	roundShare, sampledShare = 0.5, 0.35
	// firstRound and firstRoundTime cap the first round of a large budget, so that findings come early. Later ones grow with what has been spent.
	firstRound     = 3000
	firstRoundTime = time.Minute
	// At most one part in polishParts of the whole budget is kept back from proofs, for the worst cases and the notes.
	polishParts = 8
	// Polish is due when lateRounds times its needs are left, since the next search takes half. It comes sooner if it takes one part in cheapPolish.
	lateRounds, cheapPolish = 3, 30
	// With less than this left, nothing that a search found could be proved.
	leastRequests = 50
	leastTime     = time.Second
	// maxIdle batches in a row that send nothing end a run.
	maxIdle = 50
)

// errRoundOver ends a round of search.
var errRoundOver = errors.New("the round is over")

// rounds has search and proof take turns. While the survey lasts they share the time, since the worst cause may be
// yet to come. After it, the search goes on only once no suspect is waiting.
func (s *Search) rounds(ctx context.Context) error {
	if s.prover.JIT && s.run.Generations == 0 && !s.leadsWithTexts() {
		if err := s.warm(ctx); err != nil {
			return err
		}
	}
	for isWaiting, isSearchOver := false, false; ; {
		start := s.spent()
		if !isSearchOver && (!isWaiting || s.isSurveying()) {
			err := s.searchRound(ctx)
			isSearchOver = err == nil
			if err != nil && !errors.Is(err, errRoundOver) {
				return err
			}
		}
		var err error
		if isWaiting, err = s.proofRound(ctx, s.spent().Time-start.Time, isSearchOver); err != nil {
			return err
		}
		requests, left := s.lab.Left()
		isSpent, isNearlySpent := requests <= 0 || left <= 0, requests < leastRequests || left < leastTime
		if isSpent || (!isWaiting && (isSearchOver || isNearlySpent)) {
			return nil
		}
	}
}

// searchRound returns errRoundOver if the search can go on, and nil if its strategy is finished.
func (s *Search) searchRound(ctx context.Context) error {
	share := roundShare
	if s.namesBySamples() {
		share = sampledShare
	}
	s.confirming = false
	if err := s.searchTexts(ctx); err != nil {
		return err
	}
	err := s.ga.Run(s.measurer(ctx, share), s.endGeneration)
	if err == nil || errors.Is(err, errRoundOver) {
		if err := s.save(); err != nil {
			return err
		}
	}
	return err
}

// isSurveying reports whether the survey lasts, and the budget has room for more of it and for proofs after that.
func (s *Search) isSurveying() bool {
	done, all := s.ga.Surveyed()
	requests, left := s.lab.Left()
	spent := s.spent()
	return done < all && 2*left > spent.Time && 2*requests > spent.Requests
}

// proofRound examines the suspects after a search of some time, and reports whether any is still waiting.
func (s *Search) proofRound(ctx context.Context, searched time.Duration, isSearchOver bool) (isWaiting bool, err error) {
	s.confirming = true
	if err := s.profile(ctx); err != nil {
		return false, err
	}
	requests, left := s.lab.Left()
	spent, needs, isSurveying := s.spent(), s.prover.PolishNeeds(), s.isSurveying()
	polish := confirm.Allowance{Time: (spent.Time + left) / polishParts}
	allowed := confirm.Allowance{
		Requests: max(1, requests-min(needs.Requests, (spent.Requests+requests)/polishParts), requests/2),
		Time:     max(1, left-min(needs.Time, polish.Time), left/2),
	}
	if isSurveying {
		allowed.Time = min(allowed.Time, max(searched, firstRoundTime))
	}
	analysis := s.analyse(s.table)
	isWaiting, err = s.prover.Pass(ctx, analysis, allowed)
	needs = s.prover.PolishNeeds()
	// Polish that takes long waits for the end, since a further round may prove a new cause instead.
	requests, left = s.lab.Left()
	isLate := left <= lateRounds*min(needs.Time, polish.Time) || requests <= max(leastRequests, lateRounds*needs.Requests)
	if err == nil && !isSurveying && (isWaiting || isSearchOver || isLate || cheapPolish*needs.Time <= left) {
		err = s.prover.Polish(ctx, analysis, polish)
	}
	if err == nil {
		s.advisor.examineNotes(ctx, s.prover.Notes())
	}
	return isWaiting, err
}

// measurer returns the search's measuring function for one round.
func (s *Search) measurer(ctx context.Context, share float64) ga.Measure {
	start := s.spent()
	requests, left := s.lab.Left()
	untilRequests := start.Requests + min(int(share*float64(requests)), max(firstRound, 2*start.Requests))
	untilTime := start.Time + min(time.Duration(share*float64(left)), max(firstRoundTime, start.Time/2))
	idle := 0
	return func(seqs []workload.Sequence) ([][]traces.Measurement, error) {
		seqs = s.defused(seqs)
		// A small budget must not go to the first sequence alone. The start of a valid sequence is valid.
		before := s.spent().Requests
		room := max(1, (untilRequests-before)/len(seqs))
		sent := make([]workload.Sequence, len(seqs))
		for i, seq := range seqs {
			sent[i] = seq[:min(len(seq), max(room, requests/8))]
		}
		records, err := s.lab.Measure(ctx, sent)
		measured := make([][]traces.Measurement, len(seqs))
		for i, record := range records {
			if record.Steps != nil {
				skipped := make([]traces.Measurement, len(seqs[i])-len(sent[i]))
				steps := slices.Concat(record.Steps, skipped)
				s.pending.Sequences, s.pending.Steps = append(s.pending.Sequences, seqs[i]), append(s.pending.Steps, steps)
				s.learn(seqs[i], steps)
				measured[i] = steps
				if s.pair != nil {
					measured[i] = slices.Concat(s.pair.latest[i].Steps, skipped)
				}
			}
		}
		now := s.spent()
		idle++
		if now.Requests > before {
			idle = 0
		}
		switch {
		case err != nil:
		case idle == maxIdle:
			err = errors.New("no request can be sent: each one is excluded, or has a value that would change its route; `gaprof check` says what to fix")
		case s.lab.isHopeless():
			err = s.lab.nothingUseful()
		case s.lab.hasDriedUp():
			err = fmt.Errorf("the app used to answer usefully, but has not in its last %d responses; `gaprof check` says what to fix, and the run can then go on with --resume", s.lab.drought)
		case now.Requests >= untilRequests || now.Time >= untilTime:
			err = errRoundOver
		}
		return measured, err
	}
}
