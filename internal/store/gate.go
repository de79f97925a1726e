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
		if _, err := tx.ExecContext(ctx, `INSERT INTO gates (run, campaign, started, verdict, result, pinned) VALUES ($1, $2, $3, $4, $5, $6)`,
			g.Run, column(g.Campaign), g.Started.UnixMilli(), g.Verdict, string(document), g.Pinned); err != nil {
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

// Judged is what one gate measured of a case.
type Judged struct {
	Run, Campaign string
	Started       time.Time
	// MS is the cost that the gate showed, and Level what accepting it would pin.
	MS    float64
	Level []byte
}

// Level returns what the gate of a run measured of a case, or for "" the latest gate that did. Its Level is nil if there is none.
func (s *Store) Level(ctx context.Context, finding, run string) (j Judged, err error) {
	err = s.each(ctx, func(rows *sql.Rows) error { return rows.Scan(&j.Run, &j.Campaign, millis{&j.Started}, &j.MS, &j.Level) }, `
		SELECT gates.run, campaign, gates.started, after_ms, level FROM verdicts JOIN gates ON gates.run = verdicts.run
		WHERE finding = $1 AND level <> '' AND $2 IN ('', gates.run) ORDER BY verdicts.started DESC LIMIT 1`, column(finding), column(run))
	return j, err
}

// Fix is a gate or a replay that found a finding fixed.
type Fix struct {
	Finding string
	Seen    time.Time
	// Level is the case as a gate measured it. A replay has none.
	Level []byte
}

// Fixes returns those of a campaign's findings since a time: the gates' first, oldest first, and then the replays'.
func (s *Store) Fixes(ctx context.Context, campaign string, since time.Time) ([]Fix, error) {
	return collect(ctx, s, func(rows *sql.Rows, f *Fix) error { return rows.Scan(&f.Finding, millis{&f.Seen}, &f.Level) }, `
		SELECT finding, seen, level FROM (
			SELECT finding, verdicts.started AS seen, level, 0 AS source FROM verdicts JOIN gates ON gates.run = verdicts.run
			WHERE campaign = $1 AND gates.started >= $2 AND state = 'fixed'
			UNION ALL
			SELECT finding, replayed, '', 1 FROM replays WHERE verdict = 'fixed' AND replayed >= $2
		) fixes ORDER BY source, seen`, column(campaign), since.UnixMilli())
}

// DeleteAcceptance removes an acceptance, and returns its campaign and reason.
func (s *Store) DeleteAcceptance(ctx context.Context, finding string) (result.Acceptance, error) {
	a, err := one(ctx, s, "acceptance of", finding, func(rows *sql.Rows, a *result.Acceptance) error {
		return rows.Scan(&a.Finding, &a.Campaign, &a.Why)
	}, `SELECT finding, campaign, why FROM acceptances WHERE finding = $1`)
	if err != nil {
		return a, err
	}
	return a, s.write(ctx, func(tx *sql.Tx) error {
		if err := change(ctx, tx, nil, `DELETE FROM acceptances WHERE finding = $1`, a.Finding); err != nil {
			return err
		}
		// The view gaprof_findings would go on taking the state from the latest verdict.
		return change(ctx, tx, nil, `UPDATE verdicts SET state = 'known' WHERE finding = $1 AND state = 'accepted'`, a.Finding)
	})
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
