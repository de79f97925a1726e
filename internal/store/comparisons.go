package store

import (
	"context"
	"database/sql"
	"encoding/json"

	"github.com/gaprof/gaprof/internal/result"
)

// SaveComparison stores a comparison with its curves, or brings a stored one up to date.
func (s *Store) SaveComparison(ctx context.Context, c *result.Comparison) error {
	document, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return s.write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `
			INSERT INTO comparisons (id, campaign, started, result) VALUES ($1, $2, $3, $4)
			ON CONFLICT (id) DO UPDATE SET result = $4`, c.ID, column(c.Campaign), c.Started.UnixMilli(), string(document))
		if err != nil {
			return err
		}
		return s.noteStatus(ctx, tx, c.ID, c.Status)
	})
}

// Comparison returns a stored comparison.
func (s *Store) Comparison(ctx context.Context, id string) (*result.Comparison, error) {
	return one(ctx, s, "comparison", id, func(rows *sql.Rows, c **result.Comparison) error { return rows.Scan(parsed{c}) },
		`SELECT result FROM comparisons WHERE id = $1`)
}

// Comparisons returns a page of comparisons, newest first, and how many match. The filter takes no states.
func (s *Store) Comparisons(ctx context.Context, f Filter) ([]result.Compared, int, error) {
	return list(ctx, s, f, listing{columns: `result`, from: `comparisons`, state: `''`, order: `started DESC, id`},
		func(rows *sql.Rows, c *result.Compared) error { return rows.Scan(parsed{c}) })
}
