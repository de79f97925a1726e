package main

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"
)

func TestReportNeverShowsAnEarlierPassInThePlaceOfAFailedGate(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	app := mockApp(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("a page")) })
	file, db := campaignFile(t, app.URL, "threshold: {ms: 2000}\nbudget: {requests: 60}\nrequests: [{get: /a, query: {n: 1..9}}]\n")
	failures := map[string]func(){
		"or its campaign":   func() { gaprof(t, 2, "gate", file+".gone", "--db", db) },
		"with its flags":    func() { gaprof(t, 2, "gate", file, "--db", db, "--requests", "0") },
		"holds no baseline": func() { gaprof(t, 2, "gate", file, "--db", db, "--baseline", filepath.Join(t.TempDir(), "none.json")) },
		"could not write to the database": func() {
			if os.Rename(db, db+".away") != nil || os.Mkdir(db, 0o700) != nil {
				t.Fatal("cannot move the database away")
			}
			gaprof(t, 3, "gate", file, "--db", db)
			if os.Remove(db) != nil || os.Rename(db+".away", db) != nil {
				t.Fatal("cannot move the database back")
			}
		},
	}
	for reason, fail := range failures {
		gaprof(t, 0, "gate", file, "--db", db, "--pin")
		gaprof(t, 0, "report", "--db", db, "--format", "junit").has(t, `failures="0" errors="0"`)
		fail()
		gaprof(t, 0, "report", "--db", db, "--format", "junit").has(t, `errors="1"`, reason)
		for _, format := range []string{"text", "markdown", "html", "json"} {
			gaprof(t, 0, "report", "--db", db, "--format", format).has(t, "nconclusive")
		}
	}
}
