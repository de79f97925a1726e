package advice

import (
	"testing"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
)

var site = &result.Site{File: "app/helpers/links.rb", Line: 94}

func TestStatements(t *testing.T) {
	const lookup = `SELECT "files".* FROM "files" WHERE "files"."post" = ?`
	planned := func(kind, index string, tried int) result.Statement {
		d := result.Diagnosis{Kind: kind, Table: "files", Columns: []string{"post"}, Rows: 20000}
		return result.Statement{Statement: lookup, Calls: 1, Planned: result.Planned{Diagnoses: []result.Diagnosis{d}, Index: index, IndexesTried: tried}}
	}
	repeatedScan := planned(result.NoIndex, "CREATE INDEX ON files (post)", 1)
	repeatedScan.Calls = 30
	for _, c := range []struct {
		statement       result.Statement
		framework, want string
	}{
		{result.Statement{Statement: lookup, Calls: 100, Site: site}, "rails", "100 × SELECT from files at links.rb:94: preload them with includes or preload."},
		{result.Statement{Statement: lookup, Calls: 68, Source: "record = klass.find_by_id(key)"}, "rails",
			"68 × SELECT from files: the line looks up one at a time, so collect the keys first, and load all in one statement with IN."},
		{result.Statement{Statement: lookup, Calls: 68, Source: "files.find { |f| f.image? }"}, "rails", "68 × SELECT from files: preload them with includes or preload."},
		{result.Statement{Statement: lookup, Calls: 4, Cached: 6}, "other", "10 × SELECT from files: preload them in one statement, with IN or a join."},
		{result.Statement{Statement: lookup, Calls: 1, Cached: 40}, "rails", "41 × SELECT from files: the query cache has all but the first, so load it once, before the loop."},
		{result.Statement{Statement: "SELECT COUNT(*) FROM files", Calls: 50}, "django", "50 × SELECT from files: compute them in one statement, with annotate."},
		{result.Statement{Statement: "INSERT INTO log VALUES (?)", Calls: 50}, "sequelize", "50 × INSERT into log: insert them in one statement, with bulkCreate."},
		{result.Statement{Statement: "DELETE api.test/items", Calls: 50}, "", "50 × DELETE api.test/items: ask for all in one call, make the calls concurrently, or cache their responses."},
		{result.Statement{Statement: lookup, Calls: 2, Rows: 4000}, "", "The SELECT from files returns 2,000 rows: paginate it, or filter and sum them in the database."},
		{repeatedScan, "rails", "30 × SELECT from files: preload them with includes or preload. " +
			"Each reads 20,000 rows of files to find a few by post: add an index with add_index. The planner would use: CREATE INDEX ON files (post);"},
		{planned(result.DeepOffset, "", 3), "", "The SELECT from files reads 20,000 rows only to skip them with OFFSET: paginate by the last row's key instead, or limit the page number."},
		{planned(result.FullSort, "", 0), "", "The SELECT from files sorts 20,000 rows of files to return the first few by post: " +
			"try an index on post. With HypoPG in the database, gaprof would test one."},
		{planned(result.FullSort, "", 3), "", "The SELECT from files sorts 20,000 rows of files to return the first few by post, " +
			"and no index that was tried avoids that: keep the sort key in an indexed column of files itself, or stop offering this order."},
		{planned(result.NoIndex, "", 3), "", ""},
		{result.Statement{Statement: lookup, Calls: 9, Rows: 9 * 1999, MS: 900}, "rails", ""},
		{result.Statement{Statement: "COMMIT", Calls: 100}, "rails", ""},
		{result.Statement{Statement: "(other statements)", Calls: 100}, "rails", ""},
	} {
		f := result.Finding{Kind: result.HiddenWork, SQL: []result.Statement{c.statement}}
		if got := For(f, []string{c.framework}); got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}

func TestOnlyTheFirstStatementsGetAdvice(t *testing.T) {
	f := result.Finding{SQL: []result.Statement{{Statement: "SELECT * FROM a", Calls: 20}, {Statement: "SELECT * FROM b", Calls: 1, Rows: 9000}}}
	for _, table := range []string{"a", "c", "d"} {
		f.SQL = append(f.SQL, result.Statement{Statement: "SELECT id FROM " + table, Calls: 20})
	}
	want := "20 × SELECT from a: preload them with include.\n20 × SELECT from c: preload them with include."
	if got := For(f, []string{"knex", "sequelize"}); got != want {
		t.Errorf("got %q", got)
	}
}

func TestShapes(t *testing.T) {
	quadratic := &result.Growth{Parameter: "len(text)", Law: "quadratic"}
	own, library := &traces.Method{Name: "dedupe"}, &traces.Method{Name: "scan", Package: "markdown", Version: "1.2"}
	for want, f := range map[string]result.Finding{
		"The time is quadratic in len(text): change the algorithm of dedupe, or put an upper limit on len(text).": {
			Kind: result.Superlinear, Growth: quadratic, Hotspot: own,
		},
		"The time is quadratic in len(text), and goes to markdown 1.2: put an upper limit on it before the call at links.rb:94.": {
			Kind: result.Superlinear, Growth: quadratic, Hotspot: library, Site: site,
		},
		"The time jumps where limit reaches 51: look for what dedupe does only from there on, or keep limit below that.": {
			Kind: result.Cliff, Growth: &result.Growth{Parameter: "limit", Law: result.Cliff, Threshold: "51"}, Method: own,
		},
		"The response is 16 MB, and its twin's 56 kB: limit or paginate what expand adds to it.": {
			Kind: result.Amplified, Parameters: []string{"expand"}, Slow: result.Side{Bytes: 16e6}, Fast: result.Side{Bytes: 56e3},
		},
		"The response is 16 MB, and its twin's 56 kB. Most of the extra time goes to scan, through the call at links.rb:94: " +
			"store or cache that call's results, or limit or paginate what view adds.": {
			Kind: result.Amplified, Parameters: []string{"limit", "view"}, Recipe: result.Recipe{Key: "view"}, Hotspot: library, Site: site,
			Slow: result.Side{Bytes: 16e6}, Fast: result.Side{Bytes: 56e3},
		},
		"The response is 16 MB, and its twin's 56 kB: limit or paginate what it lists.": {
			Kind: result.Amplified, Parameters: []string{"project"}, Hotspot: library, Site: site,
			Slow: result.Side{Bytes: 16e6, Statements: 154, Requests: []result.Request{{URL: "/big"}}},
			Fast: result.Side{Bytes: 56e3, Statements: 28, Requests: []result.Request{{URL: "/small"}}},
		},
		"": {Kind: result.HiddenWork, Method: own, Hotspot: library, Growth: &result.Growth{Parameter: "limit", Law: "linear"}},
	} {
		if got := For(f, nil); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
