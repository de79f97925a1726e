package store

import (
	"context"
	"database/sql"
	"time"
)

// AddSession stores a browser's session until it expires, and clears away those that have.
func (s *Store) AddSession(ctx context.Context, id string, expires time.Time) error {
	return s.write(ctx, func(tx *sql.Tx) error {
		if err := change(ctx, tx, nil, `DELETE FROM sessions WHERE expires < `+s.now()); err != nil {
			return err
		}
		return change(ctx, tx, nil, `INSERT INTO sessions (id, expires) VALUES ($1, $2)`, id, expires.UnixMilli())
	})
}

// HasSession reports whether a session is stored, and has not expired.
func (s *Store) HasSession(ctx context.Context, id string) (bool, error) {
	found, err := collect(ctx, s, scanText, `SELECT id FROM sessions WHERE id = $1 AND expires >= `+s.now(), id)
	return len(found) > 0, err
}

// DeleteSession ends a session on every server of the database.
func (s *Store) DeleteSession(ctx context.Context, id string) error {
	return s.exec(ctx, nil, `DELETE FROM sessions WHERE id = $1`, id)
}
