package plan

import (
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store/storetest"
	"github.com/gaprof/gaprof/internal/testbed/need"
	"github.com/gaprof/gaprof/traces"
)

// blog is valid in both databases. It has 5,000 posts and 20,000 comments, and no index but its keys.
const blog = `
CREATE TABLE posts (id INTEGER PRIMARY KEY, author INTEGER, is_public INTEGER, created INTEGER, title TEXT);
CREATE TABLE comments (id INTEGER PRIMARY KEY, post INTEGER, "order" INTEGER, body TEXT);
CREATE TABLE tags (id INTEGER PRIMARY KEY, name TEXT);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000)
	INSERT INTO comments SELECT i, i % 5000, i, 'comment ' || i FROM n;
INSERT INTO posts SELECT id, id % 200, id % 2, id * 7919 % 5003, 'title ' || id FROM comments WHERE id <= 5000;
INSERT INTO tags SELECT id, 'tag ' || id FROM comments WHERE id <= 40;`

func ok[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func postgres(t *testing.T, withHypoPG bool) (Database, *sql.DB) {
	address := storetest.Postgres(t)
	db := ok(sql.Open("pgx", address))
	t.Cleanup(func() { db.Close() })
	ok(db.Exec(blog + "ANALYZE"))
	if withHypoPG {
		if _, err := db.Exec(`CREATE SCHEMA "Extra"; CREATE EXTENSION hypopg SCHEMA "Extra"`); err != nil {
			need.Missing(t, "needs HypoPG in Postgres: "+err.Error())
		}
	}
	return Database{URL: address}, db
}

func sqliteFile(t *testing.T, further string) Database {
	file := filepath.Join(t.TempDir(), "blog.db")
	db := ok(sql.Open("sqlite", file))
	ok(db.Exec(blog + further))
	db.Close()
	odd := filepath.Join(filepath.Dir(file), "my #1 blog%41.db")
	ok(0, os.Rename(file, odd))
	return Database{File: odd}
}

func query(rows int64, text string, args ...any) Query {
	return Query{Example: &traces.Example{Text: text, Args: args}, Rows: rows}
}

// verdict leaves out the name of an index, which only SQLite has.
func verdict(p result.Planned) string {
	var parts []string
	for _, d := range p.Diagnoses {
		parts = append(parts, fmt.Sprintf("%s %s%v", d.Kind, d.Table, d.Columns))
	}
	if _, on, ok := strings.Cut(p.Index, " ON "); ok {
		parts = append(parts, on)
	}
	return strings.Join(parts, "; ")
}

func TestDiagnosesAndIndexes(t *testing.T) {
	cases := []struct {
		query Query
		want  string
	}{
		{query(4, "SELECT * FROM comments WHERE post = $1", int64(4711)), "no-index comments[post]; comments (post)"},
		{query(4, "SELECT c.body FROM comments AS c WHERE c.post = @p LIMIT 1000", sql.Named("p", int64(4711))), "no-index comments[post]; comments (post)"},
		{query(4, "SELECT c.body FROM posts p JOIN comments c ON c.post = p.id WHERE p.id = 4711"), "no-index comments[post]; comments (post)"},
		{query(30, "SELECT * FROM posts ORDER BY created DESC LIMIT $1", int64(30)), "full-sort posts[created]; posts (created)"},
		{query(30, "SELECT * FROM comments ORDER BY id LIMIT 30 OFFSET $1", int64(14711)), "deep-offset comments[]"},
		{query(0, "SELECT * FROM comments WHERE body LIKE $1", "%private4711%"), "leading-wildcard comments[body]"},
		// An index on the order would be picked, and would still read every row.
		{query(1, "SELECT * FROM comments WHERE body LIKE '%ment 14711%' ORDER BY post LIMIT 2"), "leading-wildcard comments[body]"},
		{query(1, "SELECT count(*) FROM comments"), "full-count comments[]"},
		{query(2500, "SELECT * FROM posts WHERE is_public = 1"), ""},
		{query(1, "SELECT * FROM posts WHERE id = 4711"), ""},
		{query(0, "SELECT * FROM tags WHERE name = 'private4711'"), ""},
		{query(0, "DELETE FROM comments WHERE post = 4711"), "no-index comments[post]; comments (post)"},
		{Query{Text: "SELECT * FROM comments WHERE post = ?", Rows: 4}, "no-index comments[post]; comments (post)"},
	}
	for name, open := range map[string]func(*testing.T) Database{
		"postgres":        func(t *testing.T) Database { db, _ := postgres(t, true); return db },
		"sqlite":          func(t *testing.T) Database { return sqliteFile(t, "") },
		"analysed sqlite": func(t *testing.T) Database { return sqliteFile(t, "ANALYZE") },
	} {
		t.Run(name, func(t *testing.T) {
			db := open(t)
			for _, c := range cases {
				got, err := db.Explain(t.Context(), c.query)
				if err != nil || verdict(got) != c.want || got.Plan == "" {
					t.Errorf("%s: got %q, %v; want %q\n%s", c.query.text(), verdict(got), err, c.want, got.Plan)
				}
				got.Diagnoses = nil // The number of skipped rows is the offset.
				if stored := string(ok(json.Marshal(got))); strings.Contains(stored, "4711") {
					t.Errorf("a value is in %s", stored)
				}
			}
		})
	}
}

func TestRowsReadAgainstRowsReturned(t *testing.T) {
	server, _ := postgres(t, false)
	for _, db := range []Database{server, sqliteFile(t, "")} {
		got := ok(db.Explain(t.Context(), query(4, "SELECT * FROM comments WHERE post = $1", int64(7))))
		isSQLite := db.File != ""
		if got.RowsRead != 20000 || got.RowsReturned != 4 || got.Estimated != isSQLite || (got.Index != "") != isSQLite || len(got.Diagnoses) != 1 {
			t.Errorf("got %+v", got)
		}
		ok(0, db.Check(t.Context()))
	}
}

func TestSQLiteReadsAtLeastWhatItReturns(t *testing.T) {
	if got := ok(sqliteFile(t, "").Explain(t.Context(), query(3, "SELECT * FROM posts WHERE id IN (1, 2, 3)"))); got.RowsRead != 3 {
		t.Errorf("got %+v", got)
	}
}

func TestProposedIndexesCanBeCreated(t *testing.T) {
	server, db := postgres(t, true)
	for text, want := range map[string]string{
		`SELECT * FROM comments WHERE "order" = 7`:                       `comments ("order")`,
		"SELECT * FROM comments WHERE lower(body) = 'comment 7'":         "comments (lower(body))",
		"SELECT * FROM posts ORDER BY author DESC, id DESC LIMIT 5":      "posts (author, id)",
		"SELECT * FROM posts ORDER BY is_public DESC, title ASC LIMIT 5": "posts (is_public DESC, title)",
	} {
		got := ok(server.Explain(t.Context(), query(1, text)))
		if got.Index != "CREATE INDEX ON "+want {
			t.Errorf("%s: got %q\n%s", text, got.Index, got.Plan)
			continue
		}
		ok(db.Exec(got.Index))
		if after := ok(server.Explain(t.Context(), query(1, text))); after.RowsRead > 5 || verdict(after) != "" {
			t.Errorf("with %s: %+v", got.Index, after)
		}
	}
	got := ok(sqliteFile(t, "").Explain(t.Context(), query(1, `SELECT * FROM comments WHERE "order" = 7`)))
	if after := ok(sqliteFile(t, got.Index).Explain(t.Context(), query(1, `SELECT * FROM comments WHERE "order" = 7`))); after.RowsRead != 1 {
		t.Errorf("with %s: %+v", got.Index, after)
	}
}

func TestTieGoesToTheWholeOrder(t *testing.T) {
	server, _ := postgres(t, true)
	got := ok(server.Explain(t.Context(), query(5, "SELECT * FROM posts WHERE is_public = 1 ORDER BY created DESC LIMIT 5")))
	if got.Index != "CREATE INDEX ON posts (created)" {
		t.Errorf("got %q", got.Index)
	}
}

func TestIndexForAScanThatALimitDidNotStop(t *testing.T) {
	server, db := postgres(t, true)
	// VACUUM counts the rows, but leaves the columns without statistics, as a change of their type does.
	ok(db.Exec(`CREATE TABLE pages WITH (autovacuum_enabled = off) AS SELECT i AS id, 'p' || i AS slug FROM generate_series(1, 20000) i`))
	ok(db.Exec(`VACUUM pages`))
	got := ok(server.Explain(t.Context(), query(1, "SELECT * FROM (SELECT * FROM pages WHERE slug = 'p19999' LIMIT 1) page JOIN posts ON posts.id = page.id")))
	if got.Index != "CREATE INDEX ON pages (slug)" {
		t.Errorf("got %q for\n%s", got.Index, got.Plan)
	}
}

func TestPostgresIsLeftAsItWas(t *testing.T) {
	server, db := postgres(t, true)
	ok(db.Exec(`CREATE SEQUENCE numbers; CREATE VIEW locking AS SELECT pg_advisory_lock(1)::text AS held`))
	for text, want := range map[string]error{
		"SELECT pg_advisory_lock(1)":                                      nil,
		"SELECT * FROM locking":                                           nil,
		"SELECT 1 LIMIT nextval('numbers')":                               nil,
		"SELECT 1 LIMIT pg_try_advisory_lock (1)::int":                    nil,
		"SELECT * FROM tags FOR UPDATE":                                   nil,
		"DELETE FROM tags":                                                nil,
		"WITH gone AS (DELETE FROM tags RETURNING id) SELECT * FROM gone": nil,
		"SELECT * INTO copied FROM tags":                                  ErrNoPlan,
		"SELECT 1; COMMIT; DELETE FROM tags":                              ErrNoPlan,
		"ANALYZE DELETE FROM tags":                                        ErrNoPlan,
		"INSERT INTO tags VALUES (99, 'x')":                               ErrNoPlan,
	} {
		got, err := server.Explain(t.Context(), query(0, text))
		if !errors.Is(err, want) || (err == nil && !got.Estimated) {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}
	// The dollar quotes hide the semicolons from all but the server.
	if _, err := server.Explain(t.Context(), query(0, "SELECT $$'$$; COMMIT; DELETE FROM tags; SELECT $$'$$")); err == nil {
		t.Error("several statements were taken")
	}
	var tags int
	var wasUsed bool
	ok(0, db.QueryRow("SELECT (SELECT count(*) FROM tags), is_called FROM numbers").Scan(&tags, &wasUsed))
	if tags != 40 || wasUsed {
		t.Errorf("%d tags are left, and the sequence was used: %t", tags, wasUsed)
	}
}

func TestStatementThatTookTooLongIsNotRunAgain(t *testing.T) {
	server, _ := postgres(t, false)
	q := query(1, "SELECT count(*) FROM comments a, comments b, comments c")
	q.Time = time.Minute
	if got := ok(server.Explain(t.Context(), q)); !got.Estimated || got.RowsRead == 0 {
		t.Errorf("got %+v", got)
	}
}

func TestSQLiteIsLeftAsItWas(t *testing.T) {
	db := sqliteFile(t, "")
	before := sha256.Sum256(ok(os.ReadFile(db.File)))
	other := filepath.Join(filepath.Dir(db.File), "other.db")
	for _, text := range []string{
		"DELETE FROM comments WHERE post = 1",
		"SELECT 1; DELETE FROM tags",
		// The brackets hide the semicolons from all but SQLite.
		"SELECT 1 AS [']; ATTACH [" + other + "] AS o; CREATE TABLE o.t (a); SELECT 1 AS [']",
	} {
		_, _ = db.Explain(t.Context(), query(0, text))
	}
	if sha256.Sum256(ok(os.ReadFile(db.File))) != before || len(ok(os.ReadDir(filepath.Dir(db.File)))) != 1 {
		t.Error("the file or its folder has changed")
	}
}

func TestErrorsHaveNoValues(t *testing.T) {
	server, _ := postgres(t, false)
	for _, db := range []Database{server, sqliteFile(t, "")} {
		for text, want := range map[string]string{
			"SELECT * FROM absent WHERE a = 'private'":           "absent",
			"SELECT * FROM posts WHERE id = 1 AND 2 2 'private'": "",
			"SELECT * FROM posts LIMIT 1 'private'":              "",
		} {
			_, err := db.Explain(t.Context(), query(0, text))
			if err == nil || errors.Is(err, ErrUnreachable) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "private") {
				t.Errorf("%s: got %v", text, err)
			}
		}
	}
}

func TestUnreachable(t *testing.T) {
	listener := ok(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	missing := filepath.Join(t.TempDir(), "missing.db")
	for _, db := range []Database{{URL: "postgres://ann:private@" + listener.Addr().String() + "/app"}, {URL: "postgres://ann:private@[/"}, {File: missing}} {
		if _, err := db.Explain(t.Context(), query(1, "SELECT 1")); !errors.Is(err, ErrUnreachable) || strings.Contains(err.Error(), "private") {
			t.Errorf("%+v: got %v", db, err)
		}
	}
	if _, err := os.Stat(missing); err == nil {
		t.Error("the missing file was created")
	}
}
