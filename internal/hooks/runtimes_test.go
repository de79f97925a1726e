//go:build unix

package hooks

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/testbed/live"
	"github.com/gaprof/gaprof/internal/testbed/need"
	"github.com/gaprof/gaprof/traces"
)

// rows is how many books a request asks for.
const rows = 7

// expectLoops checks routes that look up each author singly, at the site of their own name.
func (a *app) expectLoops(t *testing.T, routes ...string) {
	t.Helper()
	for _, route := range routes {
		path := fmt.Sprintf("/%s?n=%d", route, rows)
		plain, err := a.get(path, 0)
		must(t, err)
		// Any worker may serve it, and the first time with look-ups of the schema.
		a.trace(t, path)
		seen, body := a.trace(t, path)
		s := a.at(t, route, seen.SQL)
		if s.Calls < rows || s.Rows < rows || s.Time <= 0 || seen.Counts.CPU <= 0 || s.Table() == "" {
			t.Errorf("%s: got %+v with %+v", route, s, seen.Counts)
		}
		var calls, found int64
		for _, s := range seen.SQL {
			if s.Table() == "authors" {
				calls, found = calls+s.Calls, found+s.Rows
			}
			if strings.Contains(s.Text, "hidden") || strings.Contains(s.Text, "%") || s.Example != nil {
				t.Errorf("%s: a value or a placeholder of Python's is left in %+v", route, s)
			}
		}
		if calls != rows || found != rows || body != plain {
			t.Errorf("%s: %d look-ups found %d authors, and the response is %q for %q, in\n%s", route, calls, found, body, plain, outline(seen.SQL))
		}
	}
}

// expectPostgresCounts compares whole requests with what the server completed.
func (a *app) expectPostgresCounts(t *testing.T, routes ...string) {
	t.Helper()
	for _, route := range routes {
		// A new connection's set-up may send several statements in one text, so the best of a few requests counts.
		var calls, completed int64
		for attempt := 0; attempt < 10 && (attempt == 0 || calls != completed); attempt++ {
			before := a.completed.Load()
			seen, _ := a.trace(t, fmt.Sprintf("/%s?n=%d", route, rows))
			calls, completed = 0, a.completed.Load()-before
			for _, s := range seen.SQL {
				calls += s.Calls
			}
		}
		if calls != completed {
			t.Errorf("%s: the hook counted %d statements, and Postgres %d", route, calls, completed)
		}
	}
}

// expectSeparation sends tagged and untagged requests at once.
func (a *app) expectSeparation(t *testing.T, route string) {
	t.Helper()
	var all sync.WaitGroup
	for n := range uint64(12) {
		all.Go(func() {
			if _, err := a.get(fmt.Sprintf("/%s?n=%d", route, n+1), n%2*(n+1)); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	for n := uint64(2); n <= 12; n += 2 {
		var calls int64
		for _, s := range a.collect(t, n).SQL {
			if s.Table() == "authors" {
				calls += s.Calls
			}
		}
		if calls != int64(n) {
			t.Errorf("%s: a request for %d authors has %d look-ups", route, n, calls)
		}
	}
	if _, body := a.trace(t, "/header"); body != "none" {
		t.Errorf("the app saw the tag %q", body)
	}
}

func (a *app) expectCall(t *testing.T, route string) {
	t.Helper()
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "reply") }))
	defer other.Close()
	seen, body := a.trace(t, "/"+route+"?url="+other.URL+"/v1/users/ann%3Fkey=hidden")
	want := "GET " + strings.TrimPrefix(other.URL, "http://") + "/v1/users/?"
	// Ruby's app has wrapped the client, and so has a frame below the site.
	if len(seen.Calls) == 1 && len(seen.Calls[0].Callers) > 1 && seen.Calls[0].Callers[0].Method.File == "config.ru" {
		seen.Calls[0].Callers = seen.Calls[0].Callers[1:]
	}
	if s := a.at(t, route, seen.Calls); s.Text != want || s.Calls != 1 || s.Time <= 0 || body != "reply" {
		t.Errorf("got %+v and %q, want %s", s, body, want)
	}
}

// expectExample runs the example of a look-up against the database.
func (a *app) expectExample(t *testing.T, route string) {
	t.Helper()
	a.agent.WantExamples(true)
	defer a.agent.WantExamples(false)
	seen, _ := a.trace(t, "/"+route+"?n=3")
	i := slices.IndexFunc(seen.SQL, func(s traces.Statement) bool { return s.Table() == "authors" && s.Example != nil })
	if i < 0 {
		t.Fatalf("%s has no example in\n%s", route, outline(seen.SQL))
	}
	example := seen.SQL[i].Example
	var found int
	if err := a.direct.QueryRow("SELECT count(*) FROM ("+strings.TrimSuffix(example.Text, ";")+") AS found", example.Args...).Scan(&found); err != nil || found != 1 {
		t.Errorf("%s: the example %+v finds %d rows: %v", route, example, found, err)
	}
}

// expectOpenStatement looks at a request that waits for a lock.
func (a *app) expectOpenStatement(t *testing.T) {
	t.Helper()
	holder, err := a.direct.Begin()
	must(t, err)
	_, err = holder.Exec("SELECT pg_advisory_xact_lock(1)")
	must(t, err)
	const id = 100
	served := make(chan error, 1)
	go func() {
		_, err := a.get("/lock", id)
		served <- err
	}()
	var seen *traces.Evidence
	await(t, "the open statement", a.log, func() bool {
		found, err := a.agent.Collect(t.Context(), []uint64{id})
		must(t, err)
		seen = found[0]
		return seen != nil && strings.Contains(outline(seen.SQL), "pg_advisory_xact_lock(?)")
	})
	if s := a.at(t, "lock", seen.SQL); !seen.Running || s.Time <= 0 {
		t.Errorf("a waiting request has %+v, and is running: %t", s, seen.Running)
	}
	must(t, holder.Rollback())
	must(t, <-served)
	if a.collect(t, id) == nil {
		t.Error("the request was lost once it had ended")
	}
}

// expectLimit sends a loop of statements with a limit that has passed before the first, and with one that cannot pass.
func (a *app) expectLimit(t *testing.T) {
	t.Helper()
	for limit, want := range map[time.Duration]int{time.Nanosecond: http.StatusInternalServerError, time.Hour: http.StatusOK} {
		request, err := http.NewRequest(http.MethodGet, a.url+"/loop?n=7", nil)
		must(t, err)
		id := 300 + uint64(want)
		request.Header.Set(a.agent.TagWithin(id, limit))
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		response.Body.Close()
		if seen := a.collect(t, id); response.StatusCode != want || seen == nil {
			t.Errorf("with a limit of %v, got %s and the evidence %+v\n%s", limit, response.Status, seen, a.log())
		}
	}
}

func (a *app) expectFaultIsHarmless(t *testing.T) {
	t.Helper()
	if strings.Contains(a.log(), "hook failed") {
		t.Fatalf("the hook has failed already\n%s", a.log())
	}
	for id := uint64(200); id < 204; id++ {
		body, err := a.get("/fault", id)
		must(t, err)
		if seen := a.collect(t, id); body != "1" || seen != nil {
			t.Errorf("a fault in the hook gave the response %q, and the evidence %+v", body, seen)
		}
	}
	if strings.Count(a.log(), "hook failed") != 1 || strings.Contains(a.log(), "hidden") {
		t.Errorf("want one report without the app's data, got\n%s", a.log())
	}
}

// expectHotLibrary samples a route that spends its time in a library.
func (a *app) expectHotLibrary(t *testing.T, method, library string) {
	t.Helper()
	sampler := a.agent.Sampler()
	if sampler == nil {
		about, _ := a.agent.App(t.Context())
		need.Missing(t, about.NoSampler)
	}
	must(t, sampler.Begin(t.Context(), 1))
	for range 3 {
		a.trace(t, "/spin")
	}
	must(t, sampler.End(t.Context(), 1))
	found, err := sampler.Collect(t.Context(), []uint64{1})
	must(t, err)
	profile := found[0].Profile
	isInLibrary := false
	for i, inside := range profile.Under(&traces.Method{Name: method}) {
		m := profile.Nodes[i].Method
		isInLibrary = isInLibrary || (inside && m.Library && m.Package == library && m.Version != "")
	}
	if !isInLibrary || 2*profile.Within(&traces.Method{Name: method}) < profile.Nodes[0].Time || strings.Contains(live.Outline(profile), "gaprof") {
		t.Errorf("want most of the time in %s, and a version of %s; got\n%s", method, library, live.Outline(profile))
	}
}

func (a *app) expectNames(t *testing.T, route, method, file string, frameworks ...string) {
	t.Helper()
	seen, _ := a.trace(t, "/"+route+"?n=3")
	if m := a.at(t, route, seen.SQL).Callers[0].Method; m.Name != method || m.File != file || m.Library {
		t.Errorf("%s: got %+v, want %s in %s", route, m, method, file)
	}
	if about, err := a.agent.App(t.Context()); err != nil || !slices.Equal(about.Frameworks, frameworks) {
		t.Errorf("got %+v, %v, want %v", about, err, frameworks)
	}
}

func TestRailsUnderPumaWorkers(t *testing.T) {
	t.Parallel()
	a := serve(t, rails(t, "-w 2 --preload -t 4:4"), postgres(t))
	a.expectLoops(t, "loop", "page", "stream")
	a.expectPostgresCounts(t, "loop", "cached")
	a.expectNames(t, "loop", "Book#author_name", "app/models/book.rb", "rails")
	a.expectSeparation(t, "loop")
	a.expectCall(t, "call")
	a.expectExample(t, "loop")
	a.expectOpenStatement(t)
	a.expectLimit(t)
	a.expectFaultIsHarmless(t)
	seen, _ := a.trace(t, "/cached?n=5")
	if s := a.at(t, "cached", seen.SQL); s.Cached != 4 || seen.Counts.Allocations == 0 {
		t.Errorf("got %+v, %+v", s, seen.Counts)
	}
	a.expectHotLibrary(t, "BooksController#spin", "activesupport")
}

func TestDjangoUnderGunicornWorkers(t *testing.T) {
	t.Parallel()
	a := serve(t, django(t, "-w 3 --threads 2"), postgres(t))
	a.expectLoops(t, "loop", "page", "stream", "serializer")
	a.expectPostgresCounts(t, "loop", "page")
	a.expectNames(t, "loop", "library.models.Book.author_name", "library/models.py", "django")
	a.expectNames(t, "serializer", "library.urls.BookSerializer.author", "library/urls.py", "django")
	a.expectSeparation(t, "loop")
	a.expectCall(t, "call")
	a.expectExample(t, "loop")
	a.expectOpenStatement(t)
	a.expectLimit(t)
	a.expectFaultIsHarmless(t)
	a.expectHotLibrary(t, "library.urls.spin", "Django")
}

func TestAnInstalledPythonAppIsNoLibrary(t *testing.T) {
	t.Parallel()
	s := django(t, "--chdir /")
	s.dir = copyOf(t, "python", filepath.Join(t.TempDir(), "site-packages"))
	s.environ = []string{"PYTHONPATH=" + s.dir}
	a := serve(t, s, sqlite(t))
	a.expectLoops(t, "loop", "page", "serializer")
	a.expectNames(t, "loop", "library.models.Book.author_name", "library/models.py", "django")
}

func TestFlaskWithSQLAlchemy(t *testing.T) {
	t.Parallel()
	a := serve(t, pythonApp(t, "flask --app flask_app run --port $PORT"), postgres(t))
	a.expectLoops(t, "jinja", "threads")
	a.expectPostgresCounts(t, "jinja")
	a.expectNames(t, "jinja", "templates/jinja.html", "templates/jinja.html", "sqlalchemy")
	a.expectSeparation(t, "threads")
}

func TestFastAPIUnderUvicorn(t *testing.T) {
	t.Parallel()
	a := serve(t, pythonApp(t, "uvicorn fastapi_app:app --port $PORT --workers 2"), postgres(t))
	a.expectLoops(t, "asyncpg", "psycopg", "async-stream")
	a.expectPostgresCounts(t, "psycopg", "async-stream")
	a.expectSeparation(t, "asyncpg")
	a.expectCall(t, "httpx")
	a.expectExample(t, "psycopg")
	a.expectExample(t, "asyncpg")
}

func TestExpressInAClusterUnderNPM(t *testing.T) {
	t.Parallel()
	a := serve(t, nodeApp(t, "WORKERS=2 npm start"), postgres(t))
	a.expectLoops(t, "loop", "pool", "callbacks", "knex")
	a.expectPostgresCounts(t, "loop", "pool", "knex")
	a.expectNames(t, "loop", "express.get(/loop)", "express.cjs", "knex", "sequelize")
	for _, route := range []string{"loop", "pool", "callbacks", "knex"} {
		a.expectSeparation(t, route)
	}
	a.expectCall(t, "call")
	a.expectExample(t, "pool")
	a.expectOpenStatement(t)
	a.expectFaultIsHarmless(t)
	a.expectHotLibrary(t, "express.spin", "qs")
	if strings.Contains(a.log(), "Debugger") {
		t.Errorf("the app opened a debugging port\n%s", a.log())
	}
}

func TestSQLite(t *testing.T) {
	t.Parallel()
	d := sqlite(t)
	t.Run("rails", func(t *testing.T) { serve(t, rails(t, ""), d).expectLoops(t, "loop") })
	t.Run("sqlalchemy", func(t *testing.T) {
		serve(t, pythonApp(t, "gunicorn -b 127.0.0.1:$PORT flask_app:app"), d).expectLoops(t, "jinja")
	})
	t.Run("fastify", func(t *testing.T) {
		a := serve(t, nodeApp(t, "node fastify.mjs"), d)
		a.expectLoops(t, "sqlite", "iterate")
		a.expectCall(t, "fetch")
	})
}

func TestMySQL(t *testing.T) {
	t.Parallel()
	d := mysql(t)
	t.Run("rails", func(t *testing.T) { serve(t, rails(t, ""), d).expectLoops(t, "loop") })
	t.Run("django", func(t *testing.T) { serve(t, django(t, ""), d).expectLoops(t, "loop") })
	t.Run("sqlalchemy", func(t *testing.T) {
		serve(t, pythonApp(t, "gunicorn -b 127.0.0.1:$PORT flask_app:app"), d).expectLoops(t, "jinja")
	})
	t.Run("fastify", func(t *testing.T) {
		a := serve(t, nodeApp(t, "node fastify.mjs"), d)
		a.expectLoops(t, "query", "execute")
		a.expectSeparation(t, "query")
	})
}
