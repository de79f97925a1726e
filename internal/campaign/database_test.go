package campaign

import (
	"path/filepath"
	"strings"
	"testing"
)

func withDatabase(database string, o Options) (*Campaign, error) {
	text := "target: http://127.0.0.1:1\ntraces: {agent: 'http://127.0.0.1:2'}\ndatabase: '" + database + "'\nrequests: [{get: /}]\n"
	return Parse("/campaigns/c.yaml", []byte(text), o)
}

func TestDatabaseAsAppsSpellIt(t *testing.T) {
	for typed, want := range map[string]Database{
		"postgresql://app@db/shop?pool=5&sslmode=require": {URL: "postgres://app@db/shop?sslmode=require"},
		"postgresql+psycopg2://app@db/shop":               {URL: "postgres://app@db/shop"},
		"jdbc:postgresql://db:5433/shop?schema=eu":        {URL: "postgres://db:5433/shop?search_path=eu"},
		"data/blog.db":                   {File: filepath.FromSlash("/campaigns/data/blog.db")},
		"sqlite3:db/blog.db?timeout=500": {File: filepath.FromSlash("/campaigns/db/blog.db")},
		"sqlite:////srv/blog.db":         {File: filepath.FromSlash("/srv/blog.db")},
		"${UNSET_DATABASE:-}":            {},
	} {
		if c, err := withDatabase(typed, Options{}); err != nil || c.Database != want {
			t.Errorf("%s: got %+v, %v", typed, c, err)
		}
	}
}

func TestDatabasePasswordIsSecret(t *testing.T) {
	for _, typed := range []string{"postgres://app:hunter2hunter@db/shop", "postgres://db/shop?password=hunter2hunter", "${DATABASE_URL}"} {
		c, err := withDatabase(typed, Options{Env: map[string]string{"DATABASE_URL": "postgres://app:hunter2hunter@db/shop"}})
		if err != nil || !strings.Contains(c.Database.URL, "hunter2hunter") || strings.Contains(string(c.Source)+c.Redact("at hunter2hunter"), "hunter2") {
			t.Errorf("%s: got %+v, %v", typed, c, err)
		}
	}
	for _, typed := range []string{"mysql://app:hunter2hunter@db/shop", "postgres://app:hunter2/hunter@db/shop", "host=db password=hunter2hunter"} {
		if _, err := withDatabase(typed, Options{}); err == nil || !strings.Contains(err.Error(), "c.yaml:3: database") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", typed, err)
		}
	}
}

// These campaigns are only read: nothing is dialled.
func TestConfinedDatabase(t *testing.T) {
	var confinement Confinement
	for _, target := range []string{"127.0.0.1:1", "127.0.0.1:2", "db.test:5432"} {
		allowance, err := ParseAllowance(target)
		if err != nil {
			t.Fatal(err)
		}
		confinement.Targets = append(confinement.Targets, allowance)
	}
	c, err := withDatabase("postgres://app@db.test/shop?sslmode=require", Options{Confine: &confinement})
	if want := (Database{URL: "postgres://app@db.test:5432/shop?sslmode=require", IsUntrusted: true}); err != nil || c.Database != want {
		t.Errorf("got %+v, %v", c, err)
	}
	for _, typed := range []string{
		"blog.db", "sqlite:blog.db", "postgres://other.test/shop", "postgres://db.test:5433/shop", "postgres:///shop",
		"postgres://db.test/shop?host=other.test", "postgres://db.test/shop?passfile=passwords", "postgres://other.test,db.test/shop",
	} {
		if _, err := withDatabase(typed, Options{Confine: &confinement}); err == nil || !strings.Contains(err.Error(), "database") {
			t.Errorf("%s: got %v", typed, err)
		}
	}
}
