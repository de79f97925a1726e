// Package storetest gives each test a database of its own, in SQLite or in a real Postgres.
package storetest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/gaprof/gaprof/internal/testbed/need"
)

// Postgres returns the URL of a new, empty database, which is dropped when the test ends. The server is the one
// that GAPROF_TEST_POSTGRES names. Without one the test is skipped, or fails if CI is set.
func Postgres(t testing.TB) string {
	t.Helper()
	server := os.Getenv("GAPROF_TEST_POSTGRES")
	if server == "" {
		need.Missing(t, "set GAPROF_TEST_POSTGRES to a server on which tests may create databases, such as postgres://postgres@127.0.0.1:5432/postgres")
	}
	address, err := url.Parse(server)
	if err != nil || address.Scheme == "" {
		t.Fatal("GAPROF_TEST_POSTGRES must be a postgres:// URL")
	}
	name := "gaprof_test_" + strings.ToLower(rand.Text())
	execute(t, server, "CREATE DATABASE "+name)
	t.Cleanup(func() { execute(t, server, "DROP DATABASE "+name+" WITH (FORCE)") })
	address.Path = "/" + name
	return address.String()
}

// SQLite returns the path of a file that does not exist yet, in a folder that is removed when the test ends.
func SQLite(t testing.TB) string { return filepath.Join(t.TempDir(), "gaprof.db") }

// Each runs a test once on each kind of database, with the address of a new one.
func Each(t *testing.T, test func(t *testing.T, address string)) {
	t.Run("sqlite", func(t *testing.T) { test(t, SQLite(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, Postgres(t)) })
}

// EachAndPooled is Each, and once more behind PgBouncer.
func EachAndPooled(t *testing.T, test func(t *testing.T, address string)) {
	Each(t, test)
	t.Run("pgbouncer", func(t *testing.T) { test(t, PgBouncer(t)) })
}

// execute does without the test's context, which has ended when clean-ups run.
func execute(t testing.TB, server, statement string) {
	t.Helper()
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, server)
	if err != nil {
		t.Fatalf("cannot reach GAPROF_TEST_POSTGRES: %v", err)
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, statement); err != nil {
		t.Fatalf("%s: %v", statement, err)
	}
}
