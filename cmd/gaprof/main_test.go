package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/testbed"
	"github.com/gaprof/gaprof/internal/testbed/apptest"
)

// asCommand, in its environment, makes the test binary behave as gaprof.
const asCommand = "GAPROF_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	_ = os.Unsetenv("GAPROF_DB") // tests must not write to the developer's database
	apptest.Main(m)
}

type printed struct{ stdout, stderr string }

// gaprof runs a command line, which must end with the given exit code.
func gaprof(t *testing.T, code int, args ...string) printed {
	t.Helper()
	var stdout, stderr strings.Builder
	if got := execute(t.Context(), args, &stdout, &stderr); got != code {
		t.Fatalf("gaprof %v: exit %d, want %d\n%s%s", args, got, code, &stdout, &stderr)
	}
	return printed{stdout.String(), stderr.String()}
}

func (p printed) has(t *testing.T, parts ...string) printed {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(p.stdout+p.stderr, part) {
			t.Errorf("no %q in\n%s%s", part, p.stdout, p.stderr)
		}
	}
	return p
}

// document decodes standard output, which must be one JSON document and nothing else.
func document[T any](t *testing.T, p printed) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(p.stdout), &value); err != nil {
		t.Fatalf("%v in\n%s", err, p.stdout)
	}
	return value
}

// campaignFile returns the path of a new campaign, and of a database beside it.
func campaignFile(t *testing.T, target, text string) (file, db string) {
	t.Helper()
	file = filepath.Join(t.TempDir(), "app.yaml")
	if err := os.WriteFile(file, fmt.Appendf(nil, "target: %s\n%s", target, text), 0o600); err != nil {
		t.Fatal(err)
	}
	return file, filepath.Join(filepath.Dir(file), "runs.db")
}

func mockApp(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	app := httptest.NewServer(handler)
	t.Cleanup(app.Close)
	return app
}

func TestExitCodes(t *testing.T) {
	closed, err := testbed.FreeAddress()
	if err != nil {
		t.Fatal(err)
	}
	app := mockApp(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
	secure := httptest.NewTLSServer(http.NotFoundHandler())
	defer secure.Close()
	const read = "requests: [{get: /a}]\n"
	for _, c := range []struct {
		code               int
		target, text, want string
	}{
		{2, app.URL, read + "timeuot: 1s", `app.yaml:3`},
		{3, "http://" + closed, read, "cannot reach the target"},
		{3, app.URL, read + "traces: {agent: 'http://" + closed + "'}", "agent"},
		{3, app.URL, read + "auth: {login: {post: /login}}", "the login failed"},
		{3, secure.URL, read, "tls: {ca: FILE}"},
	} {
		file, db := campaignFile(t, c.target, c.text)
		gaprof(t, c.code, "run", file, "--db", db).has(t, c.want)
		if p := gaprof(t, c.code, "check", file, "--json").has(t, c.want); p.stdout != "" {
			t.Errorf("an error printed %q as its result", p.stdout)
		}
	}
	file, db := campaignFile(t, app.URL, read)
	gaprof(t, 3, "run", file, "--db", db, "--requests", "100").has(t, "nothing useful answered")
	gaprof(t, 3, "run", file, "--db", "postgres://ann@"+closed+"/runs").has(t, "database")
	for want, args := range map[string][]string{
		"unknown flag":     {"run", file, "--fast"},
		"--requests must":  {"run", file, "--requests", "0"},
		"--time must":      {"run", file, "--time", "-1s"},
		"unknown strategy": {"run", file, "--strategy", "best"},
		"name a campaign":  {"run"},
		"its own --seed":   {"run", "--resume", "abc", "--seed", "2"},
		"unknown command":  {"rnu"},
		"unknown format":   {"report", "--format", "doc"},
		"cannot read":      {"check", file + ".gone"},
		"abcdef":           {"replay", "abcdef"},
	} {
		gaprof(t, 2, append(args, "--db", db)...).has(t, want)
	}
	gaprof(t, 0, "--version").has(t, "gaprof version", "go1.")
}
