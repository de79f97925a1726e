package loadgen

import (
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// serve starts an app and a generator for it. Of config.Target, only the path is kept.
func serve(t testing.TB, config Config, handler http.HandlerFunc) *Generator {
	app := httptest.NewServer(handler)
	t.Cleanup(app.Close)
	config.Target, _ = url.Parse(app.URL + cmp.Or(config.Target, &url.URL{}).Path)
	g, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(g.Close)
	return g
}

func request(method, path string, follow bool) workload.Definition {
	return workload.Definition{Method: method, Path: workload.Text{workload.Const{Value: path}}, Follow: follow}
}

func get(path string) workload.Definition { return request("GET", path, false) }

func visitOf(t testing.TB, steps ...workload.Definition) *workload.Visit {
	var w workload.Workload
	var seq workload.Sequence
	for i, d := range steps {
		e, err := workload.Compile(d)
		if err != nil {
			t.Fatal(err)
		}
		w, seq = append(w, e), append(seq, workload.Request{Endpoint: i, Values: e.Least()})
	}
	return w.Visit(seq, nil)
}

func walk(t *testing.T, g *Generator, cookies Cookies, gate Gate, steps ...workload.Definition) ([]Reply, Cookies) {
	t.Helper()
	visit, visitor := visitOf(t, steps...), g.Open(t.Context(), cookies)
	defer visitor.Close()
	replies := make([]Reply, len(steps))
	for i := range steps {
		var err error
		if replies[i], err = visitor.Send(visit, i, gate); err != nil {
			t.Fatal(err)
		}
	}
	return replies, visitor.Cookies()
}

func one(t *testing.T, g *Generator, step workload.Definition) Reply {
	t.Helper()
	replies, _ := walk(t, g, Cookies{}, nil, step)
	return replies[0]
}

func TestEachVisitorHasItsOwnCookiesInOrder(t *testing.T) {
	g := serve(t, Config{Host: "app.test"}, func(w http.ResponseWriter, r *http.Request) {
		trail := r.URL.Path[1:]
		if cookie, err := r.Cookie("trail"); err == nil {
			trail = cookie.Value + trail
		}
		http.SetCookie(w, &http.Cookie{Name: "trail", Value: trail, Domain: "app.test"})
		fmt.Fprint(w, r.Host, " ", trail)
	})
	_, start := walk(t, g, Cookies{}, nil, get("/a"), get("/b"))
	for _, next := range []string{"c", "d"} {
		if replies, _ := walk(t, g, start, nil, get("/"+next), get("/z")); string(replies[1].Response.Body) != "app.test ab"+next+"z" {
			t.Errorf("after %s: got %q", next, replies[1].Response.Body)
		}
	}
	if body := one(t, g, get("/e")).Response.Body; string(body) != "app.test e" {
		t.Errorf("a new visitor got %q", body)
	}
}

func oddResponses(w http.ResponseWriter, r *http.Request) {
	switch name := r.URL.Path[1:]; name {
	case "200", "204", "304":
		connection, _, _ := http.NewResponseController(w).Hijack()
		defer connection.Close()
		fmt.Fprintf(connection, "HTTP/1.1 %s X\r\nContent-Length: 99\r\nConnection: close\r\n\r\n", name)
		_, _ = io.Copy(io.Discard, connection)
	case "badzip":
		w.Header().Set("Content-Encoding", "gzip")
		fmt.Fprint(w, "this is not compressed")
	case "zip":
		w.Header().Set("Content-Encoding", "gzip")
		zipped := gzip.NewWriter(w)
		defer zipped.Close()
		fmt.Fprint(zipped, "plain")
	case "events":
		w.Header().Set("Content-Type", "text/event-stream")
		fallthrough
	case "stall":
		w.(http.Flusher).Flush()
		fallthrough
	case "hang":
		<-r.Context().Done()
	}
}

func TestOddResponses(t *testing.T) {
	ownEncoding := get("/zip")
	ownEncoding.Header = workload.Object{{Key: "Accept-Encoding", Value: workload.Const{Value: "gzip, br"}}}
	for _, c := range []struct {
		step    workload.Definition
		outcome traces.Outcome
		status  int
		body    string
	}{
		{request("HEAD", "/200", false), traces.Useful, 200, ""},
		{get("/204"), traces.Useful, 204, ""},
		{get("/304"), traces.Useful, 304, ""},
		{get("/badzip"), traces.Failed, 200, ""},
		{get("/zip"), traces.Useful, 200, "plain"},
		{ownEncoding, traces.Useful, 200, "plain"},
		{get("/events"), traces.Useful, 200, ""},
		{get("/stall"), traces.TimedOut, 200, ""},
		{get("/hang"), traces.TimedOut, 0, ""},
	} {
		var config Config
		if c.outcome == traces.TimedOut {
			config.Timeout = 500 * time.Millisecond
		}
		got := one(t, serve(t, config, oddResponses), c.step)
		if got.Outcome != c.outcome || got.Status != c.status || string(got.Response.Body) != c.body || got.Time <= config.Timeout*9/10 {
			t.Errorf("%v: got %+v, %q, %v", c.step.Path, got.Measurement, got.Response.Body, got.Err)
		}
	}
}

func TestEndlessBodyCostsBoundedMemory(t *testing.T) {
	chunk := make([]byte, 1<<20)
	g := serve(t, Config{Timeout: time.Minute}, func(w http.ResponseWriter, _ *http.Request) {
		for range 4096 {
			if _, err := w.Write(chunk); err != nil {
				return
			}
		}
	})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	reply := one(t, g, get("/"))
	runtime.ReadMemStats(&after)
	if reply.Outcome != traces.Useful || !reply.Response.Cut || len(reply.Response.Body) != defaultMaxBody || reply.Bytes > leastRead+1<<20 {
		t.Errorf("got %+v with %d bytes kept", reply.Measurement, len(reply.Response.Body))
	}
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > leastRead {
		t.Errorf("allocated %d bytes", allocated)
	}
}

func TestRedirectsAndForbiddenPaths(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("another origin got a request") }))
	defer elsewhere.Close()
	forbid := func(_, p string) bool {
		purges, _ := path.Match("/items/*/purge", p)
		return purges || strings.HasPrefix(p, "/admin")
	}
	g := serve(t, Config{Target: &url.URL{Path: "/api/"}, Forbid: forbid}, func(w http.ResponseWriter, r *http.Request) {
		if to := r.URL.Query().Get("to"); r.URL.Path == "/api/go" || r.URL.Path == "/api/keep" {
			w.Header().Set("Location", cmp.Or(to, r.URL.Path))
			w.WriteHeader(map[string]int{"/api/go": 302, "/api/keep": 307}[r.URL.Path])
		} else if r.URL.Path != "/api/end" {
			t.Errorf("got %s", r.URL)
		}
		fmt.Fprint(w, r.Method)
	})
	for _, c := range []struct {
		step         workload.Definition
		status, hops int
		method       string
	}{
		{get("/go?to=end"), 302, 1, "GET"},
		{request("POST", "/go?to=end", true), 200, 2, "GET"},
		{request("POST", "/keep?to=end", true), 200, 2, "POST"},
		{request("GET", "/go", true), 302, maxRedirects + 1, "GET"},
		{request("GET", "/go?to="+elsewhere.URL, true), 302, 1, "GET"},
		{request("GET", "/go?to="+strings.TrimPrefix(elsewhere.URL, "http:"), true), 302, 1, "GET"},
		{request("GET", "/go?to=admin/users", true), 302, 1, "GET"},
		{request("GET", "/go?to=/x/%252e%252e/api/admin", true), 302, 1, "GET"},
		{get("/%61dmin"), 0, 0, ""},
		{get("/items/a%2Fb/purge"), 0, 0, ""},
	} {
		hops := 0
		replies, _ := walk(t, g, Cookies{}, func(http.Header) error { hops++; return nil }, c.step)
		if got := replies[0]; got.Status != c.status || hops != c.hops || string(got.Response.Body) != c.method || (got.Redirect != nil) != (hops > 0) {
			t.Errorf("%v: got %d %q after %d requests", c.step.Path, got.Status, got.Response.Body, hops)
		}
	}
}

func TestEveryResendPassesTheGate(t *testing.T) {
	var seen atomic.Int32
	g := serve(t, Config{}, func(_ http.ResponseWriter, r *http.Request) {
		seen.Add(1)
		if r.URL.Path == "/crash" {
			panic(http.ErrAbortHandler)
		}
	})
	var passed int32
	replies, _ := walk(t, g, Cookies{}, func(http.Header) error { passed++; return nil }, get("/"), get("/crash"))
	if seen.Load() != passed || replies[1].Outcome != traces.Failed {
		t.Errorf("the app saw %d requests, the gate %d; got %+v", seen.Load(), passed, replies[1].Measurement)
	}
}

func TestRateHoldsBackARequest(t *testing.T) {
	var seen atomic.Int32
	g := serve(t, Config{Rate: 0.001}, func(http.ResponseWriter, *http.Request) { seen.Add(1) })
	one(t, g, get("/"))
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	visitor := g.Open(ctx, Cookies{})
	defer visitor.Close()
	if _, err := visitor.Send(visitOf(t, get("/")), 0, nil); !errors.Is(err, context.DeadlineExceeded) || seen.Load() != 1 {
		t.Errorf("got %v after %d requests", err, seen.Load())
	}
}

func TestCancelEndsTheRequestInFlight(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	visitor := serve(t, Config{Timeout: time.Hour}, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	}).Open(ctx, Cookies{})
	defer visitor.Close()
	if reply, err := visitor.Send(visitOf(t, get("/")), 0, nil); !errors.Is(err, context.Canceled) || reply.Outcome != traces.Skipped {
		t.Errorf("got %+v, %v", reply.Measurement, err)
	}
}
