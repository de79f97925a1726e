package confirm_test

import (
	"net/http"
	"slices"
	"testing"

	"github.com/gaprof/gaprof/ga"
	"github.com/gaprof/gaprof/internal/bench/simlab"
	"github.com/gaprof/gaprof/internal/confirm"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// hooked is a toy as `gaprof exec` sees it: statements with their callers, and no tree. Each table has a line of its own.
type hooked struct {
	*toy
	lines map[string]int
}

func (h hooked) Serve(r *http.Request) (int, http.Header, []byte, traces.Measurement) {
	status, header, body, m := h.toy.Serve(r)
	for i, s := range m.SQL {
		if h.lines[s.Table()] == 0 {
			h.lines[s.Table()] = 10 + len(h.lines)
		}
		m.SQL[i].Node, m.SQL[i].Callers = -1, []traces.Frame{{Method: m.Trace.Nodes[s.Node].Method, Line: h.lines[s.Table()]}}
	}
	m.Trace, m.SQL = nil, append([]traces.Statement{}, m.SQL...)
	return status, header, body, m
}

func searchHooked(t *testing.T, requests int, yaml string, handle func(*exchange) []call) *result.Run {
	t.Helper()
	c := load(t, traced+yaml)
	c.Requests = requests
	run, err := simlab.Run(c, hooked{newToy(handle), map[string]int{}}, ga.GA, 1)
	if err != nil {
		t.Fatal(err)
	}
	return run
}

const modes = "requests: [{get: /a, query: {mode: [x, y, z], n: 1..100}}]\n"

func TestStatementThatIsAlwaysSlowIsNotedDespiteStalls(t *testing.T) {
	const scan = "SELECT * FROM comments WHERE post = ?"
	sent := 0
	run := searchHooked(t, 600, modes, func(*exchange) []call {
		sent++
		statement := call{name: "list", ms: 40, sql: scan}
		if sent%25 == 0 {
			statement.ms = 200
		}
		return []call{statement}
	})
	if got := summary(run); got != "list (always-slow)" || run.Notes[0].SQL[0].Statement != scan {
		t.Errorf("got %q", got)
	}
}

func TestNoteIsHandedOverAtOnce(t *testing.T) {
	c := load(t, traced+"requests: [{get: /a}]")
	lab := simlab.New(c, hooked{newToy(func(*exchange) []call { return []call{{name: "list", ms: 40, sql: "SELECT * FROM a"}} }), map[string]int{}})
	table, seq := mining.NewTable(1, c.Threshold), workload.Sequence{{}}
	for range 10 {
		record, err := lab.Repeat(t.Context(), seq)
		if err != nil {
			t.Fatal(err)
		}
		table.Add(seq, record.Steps)
	}
	var noted []result.Note
	prover := confirm.New(table, confirm.Config{Workload: c.Workload, Threshold: c.Threshold, Lab: lab, Noted: func(n result.Note) { noted = append(noted, n) }})
	if err := prover.Polish(t.Context(), table.Analyse(), confirm.Allowance{}); err != nil {
		t.Fatal(err)
	}
	if notes := prover.Notes(); len(noted) != 1 || len(notes) != 1 || noted[0].ID != notes[0].ID || len(noted[0].Recipe.Slow) == 0 {
		t.Errorf("%d notes were handed over, of %d", len(noted), len(notes))
	}
}

func TestStatementsOfOneLoopAreExaminedOnce(t *testing.T) {
	// A smaller cause is examined after all the loop's lines, and so shows what those have cost.
	delay := func(tables ...string) int {
		run := searchHooked(t, 600, modes, func(x *exchange) []call {
			calls := when(x.is("mode", "y"), call{name: "search", ms: 20, sql: "SELECT * FROM posts"})
			for _, table := range tables {
				calls = append(calls, when(x.is("mode", "x"), call{name: "load", ms: 100, calls: 150, sql: "SELECT * FROM " + table})...)
			}
			return calls
		})
		if len(run.Findings) != 2 || len(run.Findings[0].SQL) != len(tables) {
			t.Fatalf("%v: got %s", tables, summary(run))
		}
		return run.Findings[1].FoundAt - run.Findings[0].FoundAt
	}
	if one, four := delay("a"), delay("a", "b", "c", "d"); four > one+3 {
		t.Errorf("the next finding took %d requests after a loop of one statement, and %d after one of four", one, four)
	}
}

func TestSecondStatementOfALineIsProvedOrListed(t *testing.T) {
	listed := 0
	for requests := 30; requests <= 120; requests += 10 {
		run := searchHooked(t, requests, "requests: [{get: /a, query: {mode: [x, y, z]}}]", func(x *exchange) []call {
			return slices.Concat(
				when(x.is("mode", "x"), call{name: "list", ms: 90, sql: "SELECT * FROM a OFFSET ?"}),
				when(x.is("mode", "y"), call{name: "list", ms: 40, sql: "SELECT * FROM a ORDER BY b"}),
			)
		})
		if len(run.Findings) == 1 {
			listed++
		}
		if (len(run.Findings) < 2) != (len(run.Unconfirmed) > 0) {
			t.Errorf("in %d requests: %s, and %d unconfirmed", requests, summary(run), len(run.Unconfirmed))
		}
	}
	if listed == 0 {
		t.Error("no budget ended between the two causes")
	}
}

func TestLargerSizeIsNoOtherInput(t *testing.T) {
	run := searchHooked(t, 600, modes, func(x *exchange) []call {
		rows := 20
		if x.query.Has("n") {
			rows += int(x.size())
		}
		return when(x.is("mode", "x"), call{name: "load", ms: 8 * float64(rows), calls: rows, sql: "SELECT * FROM lines"}, call{name: "build", ms: float64(rows) / 4})
	})
	if len(run.Findings) != 1 || !slices.Contains(run.Findings[0].Parameters, "mode") || len(run.Findings[0].Also) > 0 {
		t.Errorf("got %s, want one finding with no other input", summary(run))
	}
}
