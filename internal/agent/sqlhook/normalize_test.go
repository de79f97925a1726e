package sqlhook

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

var examples = map[string]string{
	"SELECT a1 FROM t2 WHERE n = 42 AND s = 'it''s'":               "SELECT a1 FROM t2 WHERE n = ? AND s = ?",
	"SELECT -1.5e-3, .5, 0xFF, a-1, a - -2, TRUE, t.a":             "SELECT ?, ?, ?, a-?, a - ?, ?, t.a",
	"  SELECT /* a /* 'b */ c */ 1\n\t-- it's\nFROM t -- end":      "SELECT ? FROM t",
	"SELECT \"a 1\", `b'2`.`c` FROM [d]":                           "SELECT \"a 1\", `b'2`.`c` FROM [d]",
	"SELECT x'AB', N'é', E'a\\'b', q'[it's]', DATE'2020-01-01'":    "SELECT ?, ?, ?, ?, DATE?",
	"SELECT $$it's$$, $a$ $$ $a$, $1, ?2, :3, @p4, :name, b::int4": "SELECT ?, ?, ?, ?, ?, ?, :name, b::int4",
	"a IN (1, 'b', NULL, -3) AND b in (?) AND c IN ($1,$2)":        "a IN (?) AND b in (?) AND c IN (?)",
	"(a, b) IN ((1, 2), (3, 4)) AND c IN ($1::uuid, $2::uuid)":     "(a, b) IN ((?, ?)) AND c IN (?::uuid)",
	"a IN (SELECT b FROM t WHERE c IN (1, 2)) AND d IN (1, e)":     "a IN (SELECT b FROM t WHERE c IN (?)) AND d IN (?, e)",
	"a = ANY(ARRAY[1, 2, 'x']) AND f(1, 2) AND a IN ()":            "a = ANY(ARRAY[?]) AND f(?, ?) AND a IN ()",
	"INSERT INTO t VALUES (1, ARRAY[1,2]), (2, NULL) RETURNING a":  "INSERT INTO t VALUES (?, ARRAY[?]) RETURNING a",
	"UPDATE a = VALUES(a), b = VALUES(b)":                          "UPDATE a = VALUES(a), b = VALUES(b)",
	`a LIKE ? ESCAPE '\' AND b = 'secret'`:                         "a LIKE ? ESCAPE ? AND b = ?",
	`a LIKE ? ESCAPE '\' OR b LIKE ? ESCAPE '\' LIMIT 3`:           "a LIKE ? ESCAPE ? OR b LIKE ? ESCAPE ? LIMIT ?",
	`a = 'x\' secret \'' AND b = 1`:                                "a = ? AND b = ?",
	`a = 'x\' secret -- ' AND b = 1`:                               "a = ? ...",
	"a = 'unfinished secret":                                       "a = ?",
	"":                                                             "",
}

func TestNormalize(t *testing.T) {
	for query, want := range examples {
		if got := Normalize(query, Postgres); got != want {
			t.Errorf("%s\n got %s\nwant %s", query, got, want)
		}
	}
}

func TestNormalizeMySQL(t *testing.T) {
	if got, want := Normalize("SELECT `a` WHERE b = \"se\\\"cret\" # secret\nAND c = 1--1", MySQL), "SELECT `a` WHERE b = ? AND c = ?-?"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestQuotedNamesStayAndQuotedStringsGo(t *testing.T) {
	for _, query := range []string{
		`SELECT "users"."id", "name" AS "a b", COUNT("posts"."id") FROM "users" LEFT JOIN "posts" ON "posts"."user_id" = "users"."id"`,
		`SELECT "id", "name" FROM "users" WHERE "email" = ? AND "age" BETWEEN ? AND ? AND "active" ORDER BY "name" DESC, "id"`,
		`SELECT MAX("total") FROM "orders" "o" WHERE lower("state") IN (?) AND ("paid" IS NOT NULL OR "due" < ?) GROUP BY "day"`,
		`INSERT INTO "users" ("name", "e mail") VALUES (?, ?) ON CONFLICT ("name") DO UPDATE SET "n" = "n" + ? RETURNING "id"`,
		`UPDATE "users" SET "name" = ?, "seen" = CURRENT_TIMESTAMP WHERE "id" = :id`,
		`WITH "recent" AS (SELECT "a" FROM "t") SELECT * FROM "recent" WHERE "a" IN (SELECT "b" FROM "u")`,
		`SELECT "order", id FROM t WHERE "group" = ? ORDER BY "index"`,
		`SELECT id FROM users WHERE a = «ann@example.org» AND b LIKE «Ann» AND c <> «it""s» AND d IS «Ann» AND «Ann» = e`,
		`SELECT "id" FROM "users" WHERE "name" = «Ann» OR lower("name") = lower(«Ann») OR "name" BETWEEN «Ann» AND «Bob» OR "x" IN («Ann»)`,
		`SELECT "id", COALESCE("nick", «Ann»), CASE "kind" WHEN «Ann» THEN «Bob» ELSE «Cy» END, «a b» FROM "t" WHERE "a" NOT LIKE «Ann» || «Bob»`,
		`INSERT INTO "t" ("a", "b") VALUES («Ann», upper(«Bob»))`, `INSERT INTO t SELECT «Ann», id FROM u`,
		`UPDATE "t" SET "a" = «Ann», "b" = («Bob») WHERE "c" IS DISTINCT FROM «Cy» AND TRIM(? FROM «Di») = ?`,
		`SELECT «Ann» AS who, instr(a, «Bob»), length(«Cy») FROM t WHERE «Di» IN (a, b)`, `PRAGMA key = «Ann»`, `CALL p(«Ann»)`,
	} {
		want := regexp.MustCompile(`«.*?»`).ReplaceAllString(query, "?")
		query = strings.NewReplacer("«", `"`, "»", `"`).Replace(query)
		for _, dialect := range []Dialect{SQLite, Unknown} {
			if got := Normalize(query, dialect); got != want {
				t.Errorf("got  %s\nwant %s", got, want)
			}
		}
	}
}

func TestDialects(t *testing.T) {
	for _, c := range []struct{ name, query, want string }{
		{"*otelsql.otDriver", "a = \"x\\\" secret\" # secret\nAND b #> '{c}' = ? #> secret", "a = ? AND b #> ? = ?"},
		{"*otelsql.otDriver", `SELECT a FROM #t WHERE b IN ("x", "y") AND c = "unfinished`, "SELECT a FROM #t WHERE b IN (?) AND c = ?"},
		{"*sqlite3.SQLiteDriver", `a = 'x\' /* /* */ AND b = 'y */ secret' # secret`, "a = ? AND b = ?"},
		{"mariadb", "a /* /* */ = 'y */ secret'", "a = ?"},
		{"*stdlib.Driver", `a # b = "c d"`, `a # b = "c d"`},
	} {
		if got := Normalize(c.query, DialectOf(c.name)); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestLongStatements(t *testing.T) {
	if got, want := Normalize("a IN (1"+strings.Repeat(", 1", 10*maxText)+") LIMIT 1", Unknown), "a IN (?) LIMIT ?"; got != want {
		t.Errorf("a long list gave %s", got)
	}
	if got := Normalize(strings.Repeat("é", maxText), Unknown); len(got) > maxText || !utf8.ValidString(got) || !strings.HasSuffix(got, ellipsis) {
		t.Errorf("a long text gave %d bytes", len(got))
	}
}

// However a value is escaped, and whatever it holds, none of it may show.
func FuzzValuesStayInside(f *testing.F) {
	for query := range examples {
		f.Add(query, "\\")
		f.Add("' -- ", query)
	}
	doubled := strings.NewReplacer(`'`, `''`)
	backslashed := strings.NewReplacer(`'`, `\'`, `\`, `\\`)
	f.Fuzz(func(t *testing.T, a, b string) {
		Normalize(a, Unknown)
		Normalize(b, MySQL)
		Normalize(a+b, SQLite)
		for _, escape := range []*strings.Replacer{doubled, backslashed} {
			query := "a = '" + escape.Replace(a+" secret "+b) + "' AND b = '" + escape.Replace(b+" secret "+a) + "'"
			for _, dialect := range []Dialect{Unknown, Postgres, MySQL} {
				if got := Normalize(query, dialect); got != "a = ? AND b = ?" && got != "a = ? ..." && got != "a = ? AND b = ? ..." {
					t.Errorf("%s gave %s", query, got)
				}
			}
		}
	})
}
