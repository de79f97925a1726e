package agent_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	source "github.com/gaprof/gaprof/internal/source/agent"
)

func TestCountersAreExact(t *testing.T) {
	a := start(t)
	check(t, a.client.Probe(t.Context(), source.Probes{Methods: []string{"main.branches"}, TTL: time.Hour}))
	counters := a.client.Counters(a.trace("/branches?n=7"))
	if len(counters) != 1 {
		t.Fatalf("got counters for %v", counters)
	}
	sheet := counters["main.branches"]
	var got []string
	for i, site := range sheet.Sites {
		got = append(got, fmt.Sprintf("%s:%d %c %s: %d", sheet.File, site.Line, site.Kind, site.Text, sheet.Counts[i].Count))
	}
	for path, count := range sheet.Paths {
		got = append(got, fmt.Sprint(sheet.Arms(path), count))
	}
	slices.Sort(got[len(sheet.Sites):])
	want := `shapes.go:20 l for i := range n: 7
shapes.go:21 t if i%2 == 0: 4
shapes.go:21 f if i%2 == 0: 3
shapes.go:23 t if i == 3: 1
shapes.go:23 f if i == 3: 2
shapes.go:27 c case i < 2:: 2
shapes.go:28 k sum(2): 0
shapes.go:26 c switch { default: }: 4
[1 5] 1
[1 7] 3
[2 3] 1
[2 4 5] 1
[2 4 7] 1`
	if text := strings.Join(got, "\n"); text != want {
		t.Errorf("got\n%s\nwant\n%s", text, want)
	}
	if loop := sheet.Counts[0]; loop.Starts != 1 || loop.Hits != 5 || loop.MostHits != 5 {
		t.Errorf("the loop has %+v", loop)
	}
}

func TestProbesEnd(t *testing.T) {
	a := start(t)
	probe := func(ttl time.Duration, method string) {
		check(t, a.client.Probe(t.Context(), source.Probes{Methods: []string{method}, TTL: ttl}))
	}
	counted := func() bool { return a.client.Counters(a.trace("/branches?n=1")) != nil }
	probe(time.Hour, "main.branches")
	if !counted() {
		t.Error("the probes never came on")
	}
	probe(time.Hour, "main.missing")
	if counted() {
		t.Error("the probes outlived their replacement")
	}
	probe(time.Nanosecond, "main.branches")
	if counted() {
		t.Error("the probes outlived their time")
	}
	probe(time.Hour, "main.branches")
	other := dial(t, "", a.agentURL)
	check(t, other.Probe(t.Context(), source.Probes{Methods: []string{"main.branches"}, TTL: time.Hour}))
	check(t, other.Close())
	if counted() {
		t.Error("the probes outlived their client")
	}
}

func TestProbesKeepBehaviourAndLines(t *testing.T) {
	plain := filepath.Join(t.TempDir(), "plain.exe")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", plain, ".")
	build.Dir = "testdata/app"
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	const target = "/shapes?n=4"
	want, a := launchProgram(t, plain).get(target, 0), start(t)
	var methods []string
	for _, node := range a.trace(target).Nodes {
		methods = append(methods, node.Method.Name)
	}
	for id, probes := range []source.Probes{{}, {Methods: methods}, {Methods: methods, Values: true}} {
		probes.TTL = time.Hour
		check(t, a.client.Probe(t.Context(), probes))
		if got := a.get(target, uint64(id+1)); got != want {
			t.Errorf("with probes %+v got\n%s\nwant\n%s", probes, got, want)
		}
		if counters := a.client.Counters(a.finished(uint64(id + 1)).Trace); probes.Methods != nil && counters["main.depth"].Counts[0].Count != 7 {
			t.Errorf("the recursive loop has %+v", counters["main.depth"].Counts[0])
		}
	}
}
