// Package live runs an app of another runtime for a test, and watches it with a sampler.
package live

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/process"
	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/internal/stats"
	"github.com/gaprof/gaprof/traces"
)

// App is a running program.
type App struct {
	URL string
	// Side is the second address that it printed, if any.
	Side string
	PID  int
	// Kill ends it before the test does.
	Kill func()
}

// Start runs a program as process.Listen does, until the test ends.
func Start(t testing.TB, program *exec.Cmd) App {
	t.Helper()
	// With a pipe, waiting for the program would wait for its children too.
	stderr, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	if err != nil {
		t.Fatal(err)
	}
	defer stderr.Close()
	program.Stderr = stderr
	addresses, err := process.Listen(program)
	if err != nil {
		said, _ := os.ReadFile(stderr.Name())
		t.Fatalf("%v\n%s", err, said)
	}
	a := App{URL: addresses[0], Side: strings.Join(addresses[1:], " "), PID: program.Process.Pid, Kill: func() { process.Kill(program) }}
	t.Cleanup(a.Kill)
	return a
}

// Get returns the response to a request, which must succeed.
func (a App) Get(t testing.TB, path string) string {
	t.Helper()
	resp, err := http.Get(a.URL + path)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s, %v", path, resp.Status, err)
	}
	return string(body)
}

// Watch returns the trace of one request, and its latency.
func (a App) Watch(t testing.TB, s source.Sampler, path string) (*traces.Trace, time.Duration) {
	t.Helper()
	if err := s.Begin(t.Context(), 1); err != nil {
		t.Fatal(err)
	}
	start := time.Now()
	a.Get(t, path)
	latency := time.Since(start)
	if err := s.End(t.Context(), 1); err != nil {
		t.Fatal(err)
	}
	found, err := s.Collect(t.Context(), []uint64{1, 2})
	if err != nil || found[0] == nil || found[1] != nil {
		t.Fatalf("collected %v, %v", found, err)
	}
	return found[0].Profile, latency
}

// Expect watches a request, most of whose time must be in the named method, waiting or not. It returns that method.
func (a App) Expect(t testing.TB, s source.Sampler, path, name string, waits bool) *traces.Method {
	t.Helper()
	trace, _ := a.Watch(t, s, path)
	method := &traces.Method{Name: name}
	var waited time.Duration
	for _, node := range trace.Nodes {
		waited += node.Wait
		if node.Method.Name == name {
			method = node.Method
		}
	}
	if whole := trace.Nodes[0].Time; method.Library || 3*trace.Within(method) <= 2*whole || (2*waited > whole) != waits {
		t.Errorf("%s: want most of the time in %s, waiting %v; got\n%s", path, name, waits, Outline(trace))
	}
	return method
}

// Outline lists a trace's paths, each with its time and its wait.
func Outline(trace *traces.Trace) string {
	var text strings.Builder
	paths := make([]string, len(trace.Nodes))
	for i, node := range trace.Nodes[1:] {
		paths[i+1] = paths[node.Parent] + node.Method.Name + " "
		fmt.Fprintf(&text, "%s%v %v\n", paths[i+1], node.Time, node.Wait)
	}
	return text.String()
}

// Overhead reports how many times longer a request takes while it is watched, and what a window costs besides.
func (a App) Overhead(b *testing.B, s source.Sampler, path string) {
	for range 50 {
		a.Get(b, path)
	}
	var ratios, brackets []float64
	for b.Loop() {
		start := time.Now()
		a.Get(b, path)
		plain := time.Since(start)
		_, watched := a.Watch(b, s, path)
		ratios = append(ratios, float64(watched)/float64(plain))
		brackets = append(brackets, (time.Since(start)-plain-watched).Seconds()*1000)
	}
	b.ReportMetric(stats.Median(ratios), "x-plain")
	b.ReportMetric(stats.Median(brackets), "ms/window")
}
