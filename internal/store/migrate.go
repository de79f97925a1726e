package store

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/pressly/goose/v3"

	"github.com/gaprof/gaprof/internal/clock"
)

//go:embed migrations/*.sql
var migrations embed.FS

const (
	// versionTable has our name, since the database may be shared with an app that uses goose too.
	versionTable = "gaprof_migrations"
	// schemaLock is Postgres's advisory lock on changes of the schema: "gaprof" in ASCII.
	schemaLock = 0x676170726f66
	// lockPatience outlasts any migration of another process, and lockInterval is how often its lock is tried.
	lockPatience, lockInterval = 5 * time.Minute, 50 * time.Millisecond
	// sqliteAttempts is how often a process looks again after it lost the race to create a file's tables.
	sqliteAttempts = 5
)

// migrate brings the schema up to date. One that already is takes neither a lock nor the right to write.
func (s *Store) migrate(ctx context.Context) error {
	if s.isCurrent(ctx) {
		return nil
	}
	if s.postgres {
		return s.ChangeSchema(ctx, func() error { return s.applyMigrations(ctx) })
	}
	err := s.applyMigrations(ctx)
	for attempt := 1; attempt < sqliteAttempts && err != nil && !isReadOnly(err); attempt++ {
		time.Sleep(time.Duration(attempt) * lockInterval)
		err = s.applyMigrations(ctx)
	}
	return err
}

// provider is made anew for each attempt. One that has failed to create its table does not try again,
// and would report the missing table instead of the cause.
func (s *Store) provider() (*goose.Provider, error) {
	dialect := goose.DialectSQLite3
	if s.postgres {
		dialect = goose.DialectPostgres
	}
	files, _ := fs.Sub(migrations, "migrations") // the name is valid
	return goose.NewProvider(dialect, s.db, files, goose.WithTableName(versionTable))
}

// isCurrent does not ask goose, which would first create its table.
func (s *Store) isCurrent(ctx context.Context) bool {
	provider, err := s.provider()
	if err != nil {
		return false
	}
	var version int64
	sources := provider.ListSources()
	err = s.db.QueryRowContext(ctx, `SELECT max(version_id) FROM `+versionTable).Scan(&version)
	return err == nil && version == sources[len(sources)-1].Version
}

func (s *Store) applyMigrations(ctx context.Context) error {
	provider, err := s.provider()
	if err != nil {
		return err
	}
	current, target, err := provider.GetVersions(ctx)
	if err == nil && current > target {
		return fmt.Errorf("a newer gaprof has written it (schema %d; this one knows %d); upgrade gaprof", current, target)
	}
	if err == nil && current < target {
		_, err = provider.Up(ctx)
	}
	return withRemedy(err)
}

func withRemedy(err error) error {
	const insufficientPrivilege, noSchemaToCreateIn = "42501", "3F000"
	var refusal *pgconn.PgError
	switch {
	case err == nil:
		return nil
	case errors.As(err, &refusal) && (refusal.Code == insufficientPrivilege || refusal.Code == noSchemaToCreateIn):
		return fmt.Errorf("%w; gaprof creates and upgrades its own tables, so make its user the owner of the database, "+
			"or run GRANT USAGE, CREATE ON SCHEMA public TO that user", refusal)
	}
	return fmt.Errorf("%w; check that it is a gaprof database and can be written, or name another with --db", err)
}

// ChangeSchema calls change while no other process changes the schema of a Postgres database.
//
// The lock belongs to a transaction, since behind PgBouncer a session's would stay with a connection that others get next.
// It is polled, so that those who wait do not take up the connections that its holder needs.
func (s *Store) ChangeSchema(ctx context.Context, change func() error) error {
	if !s.postgres {
		return change()
	}
	for deadline := time.Now().Add(lockPatience); time.Now().Before(deadline); {
		if locked, err := s.tryChangeSchema(ctx, change); locked || err != nil {
			return err
		}
		if err := clock.Sleep(ctx, lockInterval); err != nil {
			return err
		}
	}
	return fmt.Errorf("another gaprof has been changing its schema for %v; let that finish, or stop it", lockPatience)
}

func (s *Store) tryChangeSchema(ctx context.Context, change func() error) (locked bool, err error) {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return false, err
	}
	defer tx.Rollback() //nolint:errcheck // the lock ends with the connection too
	if err := tx.QueryRowContext(ctx, `SELECT pg_try_advisory_xact_lock($1)`, int64(schemaLock)).Scan(&locked); err != nil || !locked {
		return false, err
	}
	return true, change()
}
