package store

import (
	"context"
	"database/sql"
	"encoding/json"

	"github.com/gaprof/gaprof/internal/result"
)

// SaveExplanation stores the explanation of a finding, in the place of an earlier one.
func (s *Store) SaveExplanation(ctx context.Context, e *result.Explanation) error {
	document, err := json.Marshal(e)
	if err != nil {
		return err
	}
	return s.write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `
			INSERT INTO explanations (finding, explained, result) VALUES ($1, $2, $3)
			ON CONFLICT (finding) DO UPDATE SET explained = $2, result = $3`, e.Finding.ID, e.Explained.UnixMilli(), string(document))
		return err
	})
}

// Explanation returns the latest of a finding or a note, or nil.
func (s *Store) Explanation(ctx context.Context, id string) (e *result.Explanation, err error) {
	err = s.each(ctx, func(rows *sql.Rows) error {
		var document string
		if err := rows.Scan(&document); err != nil {
			return err
		}
		e = &result.Explanation{}
		return decode(document, e)
	}, `SELECT result FROM explanations WHERE finding = $1`, id)
	return e, err
}

// AddExplanations gives a run those of its findings. They may have been made from another run.
func (s *Store) AddExplanations(ctx context.Context, run *result.Run) error {
	run.Explanations = map[string]*result.Explanation{}
	return s.each(ctx, func(rows *sql.Rows) error {
		var id, document string
		if err := rows.Scan(&id, &document); err != nil {
			return err
		}
		run.Explanations[id] = &result.Explanation{}
		return decode(document, run.Explanations[id])
	}, `SELECT finding, result FROM explanations WHERE finding IN (SELECT id FROM findings WHERE run = $1)`, run.ID)
}
