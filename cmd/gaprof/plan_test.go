package main

import (
	"database/sql"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store/storetest"
	"github.com/gaprof/gaprof/internal/testbed/apptest"
	"github.com/gaprof/gaprof/internal/testbed/need"
)

const commentsBy = "requests: [{get: /comments, query: {by: [id, author]}, required: [by]}]\n"

// blogCampaign starts testdata/blog on a Postgres, and returns a campaign for it.
func blogCampaign(t *testing.T, database, text string) (file, db string) {
	t.Helper()
	app := apptest.Start(t, apptest.Build(t, "testdata/blog"), "-database", database)
	return campaignFile(t, app.Env["TARGET"], "budget: {requests: 200}\ntraces: {agent: '"+app.Env["AGENT"]+"'}\n"+text)
}

func blogDatabase(t *testing.T) string {
	t.Helper()
	address := storetest.Postgres(t)
	db, err := sql.Open("pgx", address)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if _, err := db.Exec(`CREATE EXTENSION hypopg;
		CREATE TABLE comments AS SELECT id, 'private' || id % 9000 AS author FROM generate_series(1, 400000) id;
		ALTER TABLE comments ADD PRIMARY KEY (id); ANALYZE`); err != nil {
		need.Missing(t, "needs HypoPG in Postgres: "+err.Error())
	}
	return address
}

func runForFinding(t *testing.T, file, db string) (result.Run, result.Finding) {
	t.Helper()
	run := document[result.Run](t, gaprof(t, 0, "run", file, "--db", db, "--seed", "1", "--json"))
	if len(run.Findings) != 1 {
		t.Fatalf("got %+v", run)
	}
	return run, run.Findings[0]
}

func TestSlowStatementIsToldItsIndex(t *testing.T) {
	database := blogDatabase(t)
	file, db := blogCampaign(t, database, "database: "+database+"\n"+commentsBy)
	_, f := runForFinding(t, file, db)
	const index = "CREATE INDEX ON comments (author"
	s := f.SQL[0]
	if !strings.HasPrefix(s.Index, index) || s.Estimated || s.RowsRead < 399_000 || s.RowsReturned != 1 || *s.Site != (result.Site{File: "main.go", Line: 26}) {
		t.Errorf("got %+v at %+v", s, s.Site)
	}
	for _, format := range []string{"text", "markdown", "junit", "html"} {
		gaprof(t, 0, "report", "--db", db, "--format", format).has(t, index, "main.go:26", "add an index", "no index (comments: author)")
	}
	gaprof(t, 1, "replay", f.ID, "--db", db).has(t, index)
	files, _ := filepath.Glob(db + "*")
	for _, name := range files {
		if stored, err := os.ReadFile(name); err != nil || strings.Contains(string(stored), "private4711") {
			t.Errorf("%s has the statement's value, or cannot be read: %v", name, err)
		}
	}

	// A database that is out of reach costs only the plan.
	file, db = blogCampaign(t, database, "database: missing.db\n"+commentsBy)
	run, f := runForFinding(t, file, db)
	isWarned := slices.ContainsFunc(run.Warnings, func(w string) bool { return strings.Contains(w, "cannot reach the database") })
	if !isWarned || f.SQL[0].Plan != "" || f.Advice != "" {
		t.Errorf("got %+v with the warnings %q", f, run.Warnings)
	}
}

func TestDefaultBuildNamesTheHotspotInALibrary(t *testing.T) {
	file, db := blogCampaign(t, "", "requests: [{get: /nickname, query: {form: [typed, canonical]}, required: [form]}]")
	_, f := runForFinding(t, file, db)
	if h := f.Hotspot; h == nil || h.Package != "golang.org/x/text" || !strings.HasPrefix(h.Version, "v0.") || f.Method.Name != "main.nickname" {
		t.Fatalf("got the hotspot %+v under %+v", h, f.Method)
	}
	for _, format := range []string{"text", "html"} {
		gaprof(t, 0, "report", "--db", db, "--format", format).has(t, "golang.org/x/text "+f.Hotspot.Version, "main.go:36")
	}
}
