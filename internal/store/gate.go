package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"github.com/gaprof/gaprof/internal/result"
)

// SaveBaseline replaces a campaign's baseline.
func (s *Store) SaveBaseline(ctx context.Context, campaign string, document []byte) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO baselines (campaign, document) VALUES ($1, $2) ON CONFLICT (campaign) DO UPDATE SET document = $2`,
			column(campaign), string(document))
		return err
	})
}

// Baseline returns a campaign's baseline, or nil if none is pinned.
func (s *Store) Baseline(ctx context.Context, campaign string) (document []byte, err error) {
	err = s.each(ctx, func(rows *sql.Rows) error { return rows.Scan(&document) }, `SELECT document FROM baselines WHERE campaign = $1`, column(campaign))
	return document, err
}

// SaveGate stores the verdict on a stored run, in the place of an earlier one.
func (s *Store) SaveGate(ctx context.Context, g *result.Gate) error {
	document, err := json.Marshal(g)
	if err != nil {
		return err
	}
	return s.write(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `DELETE FROM gates WHERE run = $1`, g.Run); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `DELETE FROM unfinished_gates WHERE run = $1`, g.Run); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `INSERT INTO gates (run, campaign, started, verdict, result) VALUES ($1, $2, $3, $4, $5)`,
			g.Run, column(g.Campaign), g.Started.UnixMilli(), g.Verdict, string(document)); err != nil {
			return err
		}
		for _, c := range g.Cases {
			if _, err := tx.ExecContext(ctx, `
				INSERT INTO verdicts (run, finding, started, kind, endpoint, verdict, state, before_ms, after_ms, level)
				VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`,
				g.Run, c.Finding, g.Started.UnixMilli(), c.Kind, column(c.Endpoint), c.Verdict, c.State, c.Before, c.After, string(c.Level)); err != nil {
				return err
			}
		}
		return nil
	})
}

// Gate returns the verdict on a run, or nil if the run was no gate's.
func (s *Store) Gate(ctx context.Context, run string) (*result.Gate, error) {
	gates, err := s.gates(ctx, `SELECT result FROM gates WHERE run = $1`, column(run))
	if len(gates) == 0 {
		return nil, err
	}
	return gates[0], err
}

// Gates returns a campaign's latest verdicts, newest first.
func (s *Store) Gates(ctx context.Context, campaign string, limit int) ([]*result.Gate, error) {
	return s.gates(ctx, `SELECT result FROM gates WHERE campaign = $1 ORDER BY started DESC, run LIMIT $2`, column(campaign), limit)
}

func (s *Store) gates(ctx context.Context, query string, args ...any) ([]*result.Gate, error) {
	gates := []*result.Gate{}
	err := s.each(ctx, func(rows *sql.Rows) error {
		var document string
		if err := rows.Scan(&document); err != nil {
			return err
		}
		gates = append(gates, &result.Gate{})
		return decode(document, gates[len(gates)-1])
	}, query, args...)
	return gates, err
}

// Level returns what accepting a case would pin, from the latest gate that measured it. It is nil if none did.
func (s *Store) Level(ctx context.Context, finding string) (campaign string, level []byte, err error) {
	err = s.each(ctx, func(rows *sql.Rows) error { return rows.Scan(&campaign, &level) }, `
		SELECT campaign, level FROM verdicts JOIN gates ON gates.run = verdicts.run
		WHERE finding = $1 AND level <> '' ORDER BY verdicts.started DESC LIMIT 1`, column(finding))
	return campaign, level, err
}

// SaveAcceptance stores an acceptance, in the place of an earlier one of its finding.
func (s *Store) SaveAcceptance(ctx context.Context, a result.Acceptance) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `
			INSERT INTO acceptances (finding, campaign, why, accepted, level) VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT (finding) DO UPDATE SET campaign = $2, why = $3, accepted = $4, level = $5`,
			a.Finding, column(a.Campaign), column(a.Why), a.Accepted.UnixMilli(), string(a.Level))
		return err
	})
}

// Acceptances returns those of a campaign, oldest first.
func (s *Store) Acceptances(ctx context.Context, campaign string) ([]result.Acceptance, error) {
	all := []result.Acceptance{}
	err := s.each(ctx, func(rows *sql.Rows) error {
		var a result.Acceptance
		var accepted int64
		err := rows.Scan(&a.Finding, &a.Campaign, &a.Why, &accepted, &a.Level)
		a.Accepted = time.UnixMilli(accepted).UTC()
		all = append(all, a)
		return err
	}, `SELECT finding, campaign, why, accepted, level FROM acceptances WHERE campaign = $1 ORDER BY accepted, finding`, column(campaign))
	return all, err
}
