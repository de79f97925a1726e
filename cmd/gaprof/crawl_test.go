package main

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/result"
)

// sortedBehindLogin serves slowSort to a visitor who has logged in, with links that sort.
func sortedBehindLogin(w http.ResponseWriter, r *http.Request) {
	_, err := r.Cookie("session")
	switch {
	case r.Method == http.MethodPost && r.FormValue("password") == "crawl-password":
		http.SetCookie(w, &http.Cookie{Name: "session", Value: "ann"})
		http.Redirect(w, r, "/", http.StatusSeeOther)
	case r.Method == http.MethodPost:
		w.WriteHeader(http.StatusUnprocessableEntity)
		fmt.Fprint(w, "<html><p>No such account</p>")
	case r.URL.Path == "/login":
		fmt.Fprint(w, `<html><form method="post"><input name="user"><input type="password" name="password"></form>`)
	case err != nil:
		http.Redirect(w, r, "/login", http.StatusFound)
	case r.URL.Path == "/items":
		slowSort(w, r)
	default:
		fmt.Fprint(w, `<html><a href="/items?sort=name">Name</a> <a href="/items?sort=rank">Rank</a> <a href="/logout">Bye</a>`)
	}
}

func TestRunFromAURL(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("TARGET_USER", "ann")
	t.Setenv("TARGET_PASSWORD", "crawl-password")
	app := mockApp(t, sortedBehindLogin)
	name := strings.ReplaceAll(strings.TrimPrefix(app.URL, "http://"), ":", "-")
	if err := os.WriteFile(name+".yaml", []byte("edited"), 0o600); err != nil {
		t.Fatal(err)
	}
	said := gaprof(t, 0, "run", app.URL, "--login", "/login", "--db", "runs.db", "--requests", "300", "--seed", "1", "--json")
	said.has(t, "Kept the campaign in "+name+"-2.yaml", "GET /logout")
	run := document[result.Run](t, said)
	if !slices.ContainsFunc(run.Findings, func(f result.Finding) bool { return slices.Contains(f.Parameters, "sort") }) {
		t.Errorf("no finding on the sort in %+v", run)
	}
	if kept, _ := os.ReadFile(name + ".yaml"); string(kept) != "edited" {
		t.Errorf("the earlier campaign has become %s", kept)
	}
	gaprof(t, 0, "check", name+"-2.yaml")

	t.Setenv("TARGET_PASSWORD", "wrong-password")
	gaprof(t, exitInput, "run", app.URL, "--login", "/login").has(t, `422 Unprocessable Entity and said "No such account"`)
}

func TestInitWritesTheSettingsOfACrawl(t *testing.T) {
	t.Setenv("TARGET_USER", "ann")
	t.Setenv("TARGET_PASSWORD", "crawl-password")
	t.Setenv(databaseVariable, "")
	app := mockApp(t, sortedBehindLogin)
	crawl := []string{"init", "--crawl", "--login", "/login", "--target", app.URL, "-o", "-"}
	plain := gaprof(t, 0, crawl...).stdout
	for _, key := range []string{"\ntraces:", "\ndatabase:"} {
		if strings.Contains(plain, key) {
			t.Errorf("%q cannot be appended to\n%s", key, plain)
		}
	}
	full := gaprof(t, 0, append(crawl, "--agent", "http://127.0.0.1:1", "--database", "postgres://app:s3cret-pw@127.0.0.1:1/app", "--exclude", "/logout")...)
	full.has(t, `traces: {agent: "http://127.0.0.1:1"}`, `database: "${DATABASE_URL}"`, "exclude:\n  - /logout", "set DATABASE_URL")
	if strings.Contains(full.stdout+full.stderr, "s3cret-pw") {
		t.Errorf("the database's password is in\n%s%s", full.stdout, full.stderr)
	}

	gaprof(t, exitInput, "init", "--target", app.URL).has(t, "add --crawl")
	gaprof(t, exitInput, "init", "urls.txt", "--login", "/login", "--target", app.URL).has(t, "--login needs --crawl")
	gaprof(t, exitInput, "run", "campaign.yaml", "--agent", "http://127.0.0.1:1").has(t, "--agent is for `gaprof run URL`")
	gaprof(t, exitInput, append(crawl, "--crawl-time", "0s")...).has(t, "must be positive")
}
