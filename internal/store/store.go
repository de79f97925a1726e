package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/gaprof/gaprof/internal/fault"
)

// DefaultPath is the SQLite file that is used when no database is named.
const DefaultPath = ".gaprof/gaprof.db"

// sqliteOptions let several processes write to one file. With SQLite's defaults, most of their transactions fail.
const sqliteOptions = "?_pragma=busy_timeout(15000)&_pragma=journal_mode(WAL)&_pragma=foreign_keys(1)&_txlock=immediate"

// login tells a connection string that is no URL from a path.
var login = regexp.MustCompile(`(?i)^postgres(ql)?:|^[^/\\]+:[^/\\]*@|(^|\s)(host|dbname|password)\s*=`)

// Store is a database of runs. It is safe for concurrent use.
type Store struct {
	// SQLite has one writer at a time, so there reads has connections of its own. Elsewhere it is db.
	db, reads *sql.DB
	// name says which database it is, without any password.
	name     string
	postgres bool
	// scratch, if set, is a temporary folder that goes when the store is closed.
	scratch string
	// confide, if set, is told the errors of the driver, which are then not passed on as text.
	confide func(error)
	// fence, if set, is the lease without which nothing is written.
	fence *Lease
	// heartbeat is shared by the copies of a store.
	heartbeat *heartbeat
}

// maxConnections leaves room for ten processes on a Postgres with the default limit.
const maxConnections = 9

// These errors say why a request of the user's cannot be met. They are also marked by fault.Input.
var (
	ErrNotFound = errors.New("not found")
	ErrConflict = errors.New("conflict")
)

type refusal struct {
	error
	kind error
}

func (r refusal) Unwrap() error        { return r.error }
func (r refusal) Is(target error) bool { return target == r.kind }

// Refuse returns a fault.Input error that is also of a kind: ErrNotFound or ErrConflict.
func Refuse(kind error, format string, args ...any) error {
	return refusal{fault.Input(format, args...), kind}
}

// Open opens a postgres:// URL or a SQLite file, and brings its schema up to
// date. Unless create is set, a file that does not exist is left so, and holds no runs,
// and one that cannot be written is opened for reading.
func Open(ctx context.Context, address string, create bool) (*Store, error) {
	open := openSQLite
	if scheme, _, isURL := strings.Cut(address, "://"); scheme == "postgres" || scheme == "postgresql" {
		open = openPostgres
	} else if isURL || address == "" || login.MatchString(address) {
		// The address is not quoted, and no file is named after it: it may hold a password.
		return nil, fault.Input("the database must be the path of a file, or a URL like postgres://USER:PASSWORD@HOST:5432/NAME")
	}
	s, err := open(ctx, address, create)
	if err != nil {
		return nil, err
	}
	err = s.migrate(ctx)
	if err == nil {
		return s, nil
	}
	s.Close()
	name := s.name
	if !create && isReadOnly(err) {
		s, err = openReadOnly(ctx, address)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", name, err)
	}
	return s, nil
}

func openPostgres(ctx context.Context, address string, _ bool) (*Store, error) {
	config, err := pgx.ParseConfig(address)
	if err != nil || spillsPassword(address) {
		// The error quotes the URL, and cannot be trusted to hide the password of one that is malformed.
		return nil, fault.Input("the database URL is not valid; write it like postgres://USER:PASSWORD@HOST:5432/NAME, with special characters %%-escaped")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 5 * time.Second
	}
	// A named statement belongs to one of the server's connections, and PgBouncer gives each transaction another.
	if config.DefaultQueryExecMode == pgx.QueryExecModeCacheStatement {
		config.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	db := stdlib.OpenDB(*config)
	db.SetMaxOpenConns(maxConnections)
	db.SetMaxIdleConns(maxConnections)
	s := &Store{db: db, reads: db, heartbeat: &heartbeat{}, name: fmt.Sprintf("the database %s on %s:%d", config.Database, config.Host, config.Port), postgres: true}
	if err := s.db.PingContext(ctx); err != nil {
		s.Close()
		return nil, fmt.Errorf("cannot reach %s: %w; check that Postgres runs there and takes this login, or leave out --db and GAPROF_DB to use a local file", s.name, err)
	}
	return s, nil
}

// spillsPassword reports whether an unescaped character has ended the password early,
// so that its rest would be taken for the host or the database, and be named in errors.
func spillsPassword(address string) bool {
	_, rest, _ := strings.Cut(address, "://")
	at := strings.LastIndex(rest, "@")
	_, query, _ := strings.Cut(rest[:max(at, 0)], "?")
	return at >= 0 && strings.ContainsAny(rest[:at], "/?#@") && !strings.Contains(query, "=")
}

func openSQLite(_ context.Context, path string, create bool) (*Store, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) && !create {
		db, err := sql.Open("sqlite", "file::memory:"+sqliteOptions)
		if err != nil {
			return nil, err
		}
		db.SetMaxOpenConns(1)
		return &Store{db: db, reads: db, heartbeat: &heartbeat{}, name: "the database " + path}, nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, fmt.Errorf("cannot create the database %s: %w; name another place with --db", path, err)
	}
	return connectSQLite(path, sqliteOptions)
}

func connectSQLite(path, options string) (*Store, error) {
	// To SQLite, a leading // starts a host's name, and :memory: is no file.
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, fmt.Errorf("cannot find the database %s: %w", path, err)
	}
	address := "file:" + (&url.URL{Path: filepath.ToSlash(absolute)}).EscapedPath() + options
	db, err := sql.Open("sqlite", address)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	reads, _ := sql.Open("sqlite", address) // as above
	reads.SetMaxOpenConns(maxConnections)
	return &Store{db: db, reads: reads, heartbeat: &heartbeat{}, name: "the database " + path}, nil
}

// Close closes the database.
func (s *Store) Close() {
	s.heartbeat.end()
	_, _ = s.reads.Close(), s.db.Close()
	if s.scratch != "" {
		_ = os.RemoveAll(s.scratch) // it is among the temporary files anyway
	}
}

// Ping checks that the database answers.
func (s *Store) Ping(ctx context.Context) error {
	return s.each(ctx, func(*sql.Rows) error { return nil }, `SELECT 1`)
}

// Pool returns the connections for a job queue, whose writes then share the store's transactions.
func (s *Store) Pool() (db *sql.DB, isPostgres bool) { return s.db, s.postgres }

// write runs one transaction. A fenced store may run it several times, so do must be repeatable.
func (s *Store) write(ctx context.Context, do func(*sql.Tx) error) error {
	err := s.persist(ctx, func() error { return s.transact(ctx, do) })
	if err == nil || fault.IsInput(err) || errors.Is(err, ErrLost) || errors.Is(err, errAnnounced) {
		return err
	}
	return s.cannot("write to", err)
}

func (s *Store) transact(ctx context.Context, do func(*sql.Tx) error) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // fails only after a commit
	if err := s.hold(ctx, tx); err != nil {
		return err
	}
	if err := do(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// change runs a statement, and returns ifNone if that touches no row.
func change(ctx context.Context, tx *sql.Tx, ifNone error, statement string, args ...any) error {
	done, err := tx.ExecContext(ctx, statement, args...)
	if err != nil {
		return err
	}
	if rows, err := done.RowsAffected(); err != nil || rows > 0 {
		return err
	}
	return ifNone
}

// exec is change in a transaction of its own.
func (s *Store) exec(ctx context.Context, ifNone error, statement string, args ...any) error {
	return s.write(ctx, func(tx *sql.Tx) error { return change(ctx, tx, ifNone, statement, args...) })
}

// column makes text fit for Postgres, which refuses NUL and invalid UTF-8.
func column(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\ufffd"), "\x00", "\ufffd")
}
