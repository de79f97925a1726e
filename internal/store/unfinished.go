package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/gaprof/gaprof/internal/result"
)

// unfinishedReason stands for a gate that could not say why it ended.
const unfinishedReason = "the gate has stored no verdict: it is still running, was killed, or could not write to the database"

// BeginGate notes that a gate has started. Until SaveGate stores its verdict, Report gives it as inconclusive.
// A second call adds the reason why it ended.
func (s *Store) BeginGate(ctx context.Context, run, campaign, reason string) error {
	if reason == "" {
		reason = unfinishedReason
	}
	return s.exec(ctx, nil, `
		INSERT INTO unfinished_gates (run, campaign, started, reason) VALUES ($1, $2, $3, $4)
		ON CONFLICT (run) DO UPDATE SET reason = $4`, run, column(campaign), time.Now().UnixMilli(), column(reason))
}

// Report returns the run whose id starts with prefix, and its gate's verdict if it has one. The empty prefix means the
// latest. A gate that failed before it had a run counts as the latest, so that an earlier pass is never shown in its place.
func (s *Store) Report(ctx context.Context, prefix string) (*result.Run, *result.Gate, error) {
	run, _, err := s.Run(ctx, prefix)
	if err != nil && (prefix != "" || !errors.Is(err, ErrNotFound)) {
		return nil, nil, err
	}
	if prefix == "" {
		latest, unfinishedErr := s.unfinished(ctx, `ORDER BY started DESC LIMIT 1`)
		if unfinishedErr != nil {
			return nil, nil, unfinishedErr
		}
		isNewer := latest != nil && (run == nil || (latest.Run != run.ID && !latest.Started.Before(run.Started)))
		if isNewer {
			return latest.StandIn(), latest, nil
		}
	}
	if err != nil {
		return nil, nil, err
	}
	if err := s.AddResolutions(ctx, run); err != nil {
		return nil, nil, err
	}
	gate, err := s.ResolvedGate(ctx, run.ID)
	if gate == nil && err == nil {
		gate, err = s.unfinished(ctx, `WHERE run = $1`, run.ID)
	}
	return run, gate, err
}

// unfinished returns the verdict of the unfinished gate that a clause selects, or nil.
func (s *Store) unfinished(ctx context.Context, clause string, args ...any) (g *result.Gate, err error) {
	err = s.each(ctx, func(rows *sql.Rows) error {
		g = result.Unfinished("")
		return rows.Scan(&g.Run, &g.Campaign, millis{&g.Started}, &g.Reason)
	}, `SELECT run, campaign, started, reason FROM unfinished_gates `+clause, args...)
	return g, err
}
