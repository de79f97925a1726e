package report

import (
	"io"
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
)

func TestCauseIsInEveryReport(t *testing.T) {
	run, _ := runToExport()
	run.Findings[0].Advice = "Preload them.\nAdd an index."
	run.Findings[0].SQL = []result.Statement{{
		Statement: `SELECT "posts"."id", "posts"."title", "posts"."body" FROM "posts" ORDER BY "posts"."created"`,
		Calls:     1, Site: &result.Site{File: "app/post.rb", Line: 12},
		Planned: result.Planned{
			Plan: "Sort\n  Seq Scan on posts\x1b[2J", RowsRead: 5000, RowsReturned: 30, Index: "CREATE INDEX ON posts (created)",
			Diagnoses: []result.Diagnosis{{Kind: result.FullSort}},
		},
	}}
	run.Findings[1].Hotspot = &traces.Method{Name: "scan", Package: "markdown", Version: "1.2"}
	run.Findings[1].Site = &result.Site{File: "app/note.rb", Line: 7}
	for format, write := range map[string]func(io.Writer) error{
		"text":     func(w io.Writer) error { return Run(w, run, Style{}, true) },
		"markdown": func(w io.Writer) error { return Markdown(w, run, nil) },
		"junit":    func(w io.Writer) error { return JUnit(w, run, nil) },
	} {
		text := exported(t, write).String()
		for _, want := range []string{
			"SELECT … FROM posts ORDER BY created", "app/post.rb:12", "reads 5,000 rows to return 30: a sort of the whole table", `  Seq Scan on posts\x1b[2J`,
			"CREATE INDEX ON posts (created);", "Preload them.", "Add an index.", "markdown 1.2", "app/note.rb:7",
		} {
			if !strings.Contains(text, want) {
				t.Errorf("%s has no %q in\n%s", format, want, text)
			}
		}
	}
}

func TestAdviceIsWrappedAndNotCut(t *testing.T) {
	p := &page{Style: Style{Width: 30}}
	p.advice("Add an index: CREATE INDEX ON posts (created);")
	if want := "    advice: Add an index:\n      CREATE INDEX ON posts\n      (created);\n"; p.String() != want {
		t.Errorf("got %q", p.String())
	}
}
