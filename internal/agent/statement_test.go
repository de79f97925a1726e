package agent_test

import (
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gaprof/gaprof/traces"
)

// summary lists statements with their counts and callers, in order of their texts.
func summary(list []traces.Statement) (lines []string) {
	for _, s := range list {
		line := fmt.Sprintf("%s: %d calls, %d rows", s.Text, s.Calls, s.Rows)
		for _, frame := range s.Callers {
			line += fmt.Sprintf(" < %s:%d", frame.Method.File, frame.Line)
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return lines
}

func exampleOf(seen *traces.Evidence, textStart string) *traces.Example {
	for _, s := range seen.SQL {
		if strings.HasPrefix(s.Text, textStart) {
			return s.Example
		}
	}
	return nil
}

func TestStatementsHaveRowsAndLines(t *testing.T) {
	got := summary(start(t).evidence("/sql?n=3").SQL)
	want := []string{
		"DELETE FROM log: 1 calls, 0 rows < sql.go:22 < main.go:41",
		"INSERT INTO log VALUES (?, ?): 1 calls, 0 rows < sql.go:20 < main.go:41",
		"INSERT INTO log VALUES (?, ?): 1 calls, 0 rows < sql.go:21 < main.go:41",
		"SELECT n FROM t WHERE id = ? AND key = ?: 3 calls, 3 rows < sql.go:32 < sql.go:16 < main.go:41",
		"SELECT slowly: 1 calls, 2 rows < sql.go:26 < main.go:41",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestExamplesComeOnlyOnRequest(t *testing.T) {
	a := start(t)
	a.client.WantExamples(true)
	seen := a.evidence("/sql?n=3")
	if got := exampleOf(seen, "SELECT n"); got == nil || got.Text != "SELECT n FROM t WHERE id = 0 AND key = 'secret'" {
		t.Errorf("got %+v", got)
	}
	if got := exampleOf(seen, "INSERT"); got == nil || len(got.Args) != 2 || reflect.TypeOf(got.Args[0]).Kind() != reflect.Int64 {
		t.Errorf("got %+v", got)
	}
	a.client.WantExamples(false)
	if got := exampleOf(a.evidence("/sql?n=3"), "SELECT n"); got != nil {
		t.Errorf("got %+v unasked", got)
	}
}

func TestOutgoingCalls(t *testing.T) {
	a := start(t)
	seen := a.evidence("/outgoing?n=3")
	want := "GET " + strings.TrimPrefix(a.url, "http://") + ": 3 calls, 0 rows < outside.go:16 < main.go:41"
	if got := summary(seen.Calls); !slices.Equal(got, []string{want}) || len(seen.SQL) != 0 || seen.Calls[0].Time <= 0 {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestProfileLeadsFromTheHandlerIntoALibrary(t *testing.T) {
	a := start(t)
	sampler := a.client.Sampler()
	for _, target := range []string{"/library", "/library?n=1"} {
		var path []string
		var hotspot *traces.Method
		// A busy machine may give the app too little time for a sample.
		for try := time.Now(); hotspot == nil && time.Since(try) < time.Minute; {
			check(t, sampler.Begin(t.Context(), 1))
			a.evidence(target)
			check(t, sampler.End(t.Context(), 1))
			found, err := sampler.Collect(t.Context(), []uint64{1})
			check(t, err)
			nodes := found[0].Profile.Nodes
			at := slices.IndexFunc(nodes, func(n traces.Node) bool { return strings.HasSuffix(n.Method.Name, ".Simplify") })
			if at >= 0 {
				hotspot = nodes[at].Method
			}
			for ; at > 0; at = int(nodes[at].Parent) {
				path = append(path, nodes[at].Method.Name)
			}
		}
		want := []string{"regexp/syntax.(*Regexp).Simplify", "main.simplify", "main.library.func1", "main.library", "main.router.ServeHTTP"}
		if !slices.Equal(path, want) {
			t.Fatalf("%s: got %q, want %q", target, path, want)
		}
		if !hotspot.Library || hotspot.Package != "regexp/syntax" || hotspot.Version != runtime.Version() || hotspot.File != "regexp/syntax/simplify.go" {
			t.Errorf("%s: got %+v", target, hotspot)
		}
	}
}
