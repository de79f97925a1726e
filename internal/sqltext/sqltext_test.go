package sqltext

import (
	"strings"
	"testing"
	"unicode/utf8"
)

const joined = `SELECT "issues"."id" AS t0_r0, "issues"."tracker_id" AS t0_r1 FROM "issues" ` +
	`INNER JOIN "projects" ON "projects"."id" = "issues"."project_id" LEFT OUTER JOIN users ON users.id = issues.author_id ` +
	`WHERE (projects.status <> ? AND EXISTS (SELECT ? FROM modules m WHERE m.project_id = projects.id AND m.name = ?)) ` +
	`ORDER BY issues.updated_on DESC LIMIT ?`

func TestBrief(t *testing.T) {
	for _, c := range []struct {
		statement string
		width     int
		want      string
	}{
		{`SELECT "posts"."id", "posts"."title", "posts"."body" FROM "posts" WHERE "posts"."author" = ?`, 200, "SELECT … FROM posts WHERE author = ?"},
		{"SELECT COUNT(DISTINCT `posts`.`id`) FROM `posts`", 200, "SELECT COUNT(DISTINCT id) FROM posts"},
		{`select "a b" from t`, 200, `select "a b" from t`},
		{"SELECT pg_sleep(?), set_config(?, ?, ?), version()", 200, "SELECT pg_sleep(?), set_config(?, ?, ?), version()"},
		{"INSERT INTO log (created_at, updated_at, message, level) VALUES (?, ?)", 200, "INSERT INTO log (…) VALUES (?, ?)"},
		{"db.orders.find", 200, "db.orders.find"},
		{joined, 200, "SELECT … FROM issues JOIN projects LEFT JOIN users WHERE (projects.status <> ? AND EXISTS (SELECT ? FROM modules …)) ORDER BY issues.updated_on DESC LIMIT ?"},
		{joined, 90, "SELECT … FROM issues JOIN … WHERE … ORDER BY issues.updated_on DESC LIMIT ?"},
		{joined, 110, "SELECT … FROM issues JOIN projects … WHERE (projects.status <> ? … ORDER BY issues.updated_on DESC LIMIT ?"},
	} {
		if got := Brief(c.statement, c.width); got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}

func TestOutline(t *testing.T) {
	for statement, want := range map[string]string{
		`/* a; b */ (select 1 from "public"."Posts");`:                "SELECT Posts",
		"WITH old AS (SELECT id FROM a) DELETE FROM b":                "DELETE b",
		"SELECT extract(year FROM day) FROM visits":                   "SELECT visits",
		"SELECT count(*) FROM (SELECT DISTINCT id FROM issues) inner": "SELECT issues count",
		"SELECT count(*) FROM issues GROUP BY status":                 "SELECT issues",
		"UPDATE users SET name = 'FROM x'":                            "UPDATE users",
		"COMMIT":                                                      " ",
	} {
		tokens := Split(statement)
		got := tokens.Verb() + " " + tokens.Table()
		if tokens.IsCount() {
			got += " count"
		}
		if got != want || tokens.Has(";") {
			t.Errorf("%s: got %q, want %q", statement, got, want)
		}
	}
}

func FuzzBriefFits(f *testing.F) {
	for end := range len(joined) {
		f.Add(joined[:end], uint8(end))
	}
	f.Add("SELECT ) ) FROM ( ON JOIN ON"+strings.Repeat(" WHERE", 50), uint8(9))
	f.Fuzz(func(t *testing.T, statement string, width uint8) {
		if got := Brief(statement, int(width)+2); utf8.RuneCountInString(got) > int(width)+2 {
			t.Errorf("%q is wider than %d", got, int(width)+2)
		}
	})
}
