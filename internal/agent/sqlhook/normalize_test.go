package sqlhook

import (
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
		if got := Normalize(query, false); got != want {
			t.Errorf("%s\n got %s\nwant %s", query, got, want)
		}
	}
}

func TestNormalizeMySQL(t *testing.T) {
	if got, want := Normalize("SELECT `a` WHERE b = \"se\\\"cret\" # secret\nAND c = 1--1", true), "SELECT `a` WHERE b = ? AND c = ?-?"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestLongStatements(t *testing.T) {
	if got, want := Normalize("a IN (1"+strings.Repeat(", 1", 10*maxText)+") LIMIT 1", false), "a IN (?) LIMIT ?"; got != want {
		t.Errorf("a long list gave %s", got)
	}
	if got := Normalize(strings.Repeat("é", maxText), false); len(got) > maxText || !utf8.ValidString(got) || !strings.HasSuffix(got, ellipsis) {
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
		Normalize(a, false)
		Normalize(b, true)
		for _, escape := range []*strings.Replacer{doubled, backslashed} {
			query := "a = '" + escape.Replace(a+" secret "+b) + "' AND b = '" + escape.Replace(b+" secret "+a) + "'"
			for _, mysql := range []bool{false, true} {
				if got := Normalize(query, mysql); got != "a = ? AND b = ?" && got != "a = ? ..." && got != "a = ? AND b = ? ..." {
					t.Errorf("%s gave %s", query, got)
				}
			}
		}
	})
}
