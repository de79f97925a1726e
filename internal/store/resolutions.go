package store

import (
	"context"
	"database/sql"

	"github.com/gaprof/gaprof/internal/result"
)

// AddResolutions says which of a run's findings and notes have been accepted or fixed by now.
func (s *Store) AddResolutions(ctx context.Context, run *result.Run) error {
	accepted, err := s.acceptedIn(ctx, run.Campaign)
	if err != nil {
		return err
	}
	fixed, err := s.fixedSince(ctx, run)
	if err != nil {
		return err
	}
	// A finding has its state across runs, since a fixed one may have come back and an accepted one become worse.
	tracked, _, err := s.Findings(ctx, Filter{Campaign: run.Campaign, States: []string{result.Accepted, result.Fixed}})
	byState := map[string]map[string]*result.Resolution{result.Accepted: accepted, result.Fixed: fixed}
	resolved := map[string]*result.Resolution{}
	for _, t := range tracked {
		resolved[t.ID] = byState[t.State][t.ID]
		if resolved[t.ID] == nil { // A gate has read the acceptance from its baseline file.
			resolved[t.ID] = &result.Resolution{State: t.State}
		}
	}
	for i, f := range run.Findings {
		run.Findings[i].Resolution = resolved[f.ID]
	}
	for i, n := range run.Notes {
		run.Notes[i].Resolution = accepted[n.ID]
		if fixed[n.ID] != nil {
			run.Notes[i].Resolution = fixed[n.ID]
		}
	}
	return err
}

// ResolvedGate is Gate, and says which of the cases have been accepted or fixed since.
func (s *Store) ResolvedGate(ctx context.Context, run string) (*result.Gate, error) {
	gate, err := s.Gate(ctx, run)
	if gate == nil {
		return nil, err
	}
	resolved, err := s.acceptedIn(ctx, gate.Campaign)
	if err != nil {
		return nil, err
	}
	fixes, err := s.Fixes(ctx, gate.Campaign, gate.Started)
	for _, fix := range fixes {
		resolved[fix.Finding] = &result.Resolution{State: result.Fixed, Since: fix.Seen}
	}
	for i, c := range gate.Cases {
		if r := resolved[c.Finding]; r != nil && r.Since.After(gate.Started) && c.State != result.Fixed {
			gate.Cases[i].Resolution = r
		}
	}
	return gate, err
}

func (s *Store) acceptedIn(ctx context.Context, campaign string) (map[string]*result.Resolution, error) {
	acceptances, err := s.Acceptances(ctx, campaign)
	accepted := map[string]*result.Resolution{}
	for _, a := range acceptances {
		accepted[a.Finding] = &result.Resolution{State: result.Accepted, Since: a.Accepted, Why: a.Why}
	}
	return accepted, err
}

// fixedSince returns those of a run's findings and notes whose latest replay or gate since then has found them fixed.
func (s *Store) fixedSince(ctx context.Context, run *result.Run) (map[string]*result.Resolution, error) {
	fixed := map[string]*result.Resolution{}
	return fixed, s.each(ctx, func(rows *sql.Rows) error {
		var id string
		var r result.Resolution
		err := rows.Scan(&id, &r.State, millis{&r.Since}, &r.MS)
		delete(fixed, id)
		if r.IsFixed() {
			fixed[id] = &r
		}
		return err
	}, `
		SELECT finding, state, measured, ms FROM (
			SELECT finding, verdict AS state, replayed AS measured, now_ms AS ms FROM replays
			UNION ALL
			SELECT finding, state, started, after_ms FROM verdicts WHERE verdict <> 'inconclusive'
		) words
		WHERE measured >= $2 AND finding IN (SELECT id FROM findings WHERE run = $1 UNION SELECT id FROM notes WHERE run = $1)
		ORDER BY measured`, run.ID, run.Started.UnixMilli())
}
