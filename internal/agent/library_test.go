package agent_test

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/agent"
	"github.com/gaprof/gaprof/internal/store/storetest"
)

func buildIn(t *testing.T, opts agent.BuildOptions) (binary, said string) {
	t.Helper()
	var output bytes.Buffer
	binary = filepath.Join(t.TempDir(), "app.exe")
	opts.Args, opts.Stdout, opts.Stderr = []string{"-o", binary, "."}, &output, &output
	if err := agent.Build(t.Context(), opts); err != nil {
		t.Fatalf("%v\n%s", err, &output)
	}
	return binary, output.String()
}

func TestFasthttpAndPgx(t *testing.T) {
	database := storetest.Postgres(t)
	// The app is so small that fasthttp would be traced too, which takes another copy of the standard library.
	binary, said := buildIn(t, agent.BuildOptions{Dir: "testdata/adapters", Exclude: []string{"github.com/..."}})
	if strings.Contains(said, "warning") {
		t.Fatal(said)
	}
	a := launchProgram(t, binary, "GAPROF_AGENT=127.0.0.1:0", "DATABASE_URL="+database)
	a.client = dial(t, "", a.agentURL)
	a.client.WantExamples(true)
	if tag := a.get("/sql", 1); tag != "" {
		t.Errorf("the app saw the tag %q", tag)
	}
	seen := a.finished(1)
	want := []string{
		"SELECT ?: 2 calls, 0 rows < main.go:28 < main.go:44",
		"SELECT generate_series(?, ?): 1 calls, 5 rows < main.go:32 < main.go:45",
		"SELECT pg_sleep(?): 1 calls, 0 rows < main.go:24 < main.go:44",
		"SELECT unnest(?::int[]): 1 calls, 3 rows < main.go:21 < main.go:44",
	}
	if got := summary(seen.SQL); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
	for _, s := range seen.SQL {
		if strings.Contains(s.Text, "pg_sleep") && s.Time < 10*time.Millisecond {
			t.Errorf("%s took %v", s.Text, s.Time)
		}
	}
	if got := exampleOf(seen, "SELECT unnest"); got == nil || !reflect.DeepEqual(got.Args, []any{`{"4","5","6"}`}) {
		t.Errorf("got the example %+v", got)
	}
	if len(seen.Calls) != 1 || seen.Calls[0].Text != "GET "+strings.TrimPrefix(a.url, "http://") {
		t.Errorf("got the calls %q", summary(seen.Calls))
	}
}

func TestLibraryThatDoesNotFitIsBuiltWithoutTheAgent(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"go.mod":      "module github.com/valyala/fasthttp\n\ngo 1.24\n",
		"serve.go":    "package fasthttp\n\nfunc Serve() { println() }\n",
		"cmd/main.go": "package main\n\nimport \"github.com/valyala/fasthttp\"\n\nfunc main() { fasthttp.Serve() }\n",
	} {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	for _, build := range []string{"first", "cached"} {
		_, said := buildIn(t, agent.BuildOptions{Dir: filepath.Join(dir, "cmd")})
		if !strings.Contains(said, "does not fit this version of github.com/valyala/fasthttp") {
			t.Errorf("the %s build said %q", build, said)
		}
	}
}
