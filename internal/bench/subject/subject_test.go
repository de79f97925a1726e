package subject

import (
	"bytes"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/bench/subject/model"
	"github.com/gaprof/gaprof/internal/testbed/live"
	"github.com/gaprof/gaprof/traces"
)

func TestSubjectsHaveTheirCausesAndDecoys(t *testing.T) {
	drawn := map[string]bool{}
	for seed := range uint64(40) {
		s, count, methods := New(seed, Options{}), map[string]int{}, map[string]bool{}
		for _, c := range slices.Concat(s.Causes, s.Decoys) {
			count[c.Kind]++
			drawn[c.Kind], methods[c.Method] = true, true
		}
		if len(s.Causes) != 10 || len(methods) != 14 || count["deep"] != 2 || count["expensive"] != 1 || count["shared-helper"]%2 != 0 {
			t.Errorf("seed %d: kinds %v in %d methods", seed, count, len(methods))
		}
		if !reflect.DeepEqual(s, New(seed, Options{})) {
			t.Errorf("seed %d gave two subjects", seed)
		}
		for _, o := range []Options{{DecoysOnly: true}, {PileUp: true}} {
			if !bytes.Equal(s.Campaign(), New(seed, o).Campaign()) {
				t.Errorf("seed %d: the campaign gives away %+v", seed, o)
			}
		}
	}
	for kind := range kinds {
		if !drawn[kind] {
			t.Errorf("no subject has a cause of kind %s", kind)
		}
	}
}

// conditions returns all that must hold for a method to cost its peak, or false if step does not lead to it.
func conditions(step *model.Step, method string) ([]model.Gate, bool) {
	if qualified(step.Method) != method {
		for _, callee := range step.Callees {
			if gates, ok := conditions(callee, method); ok {
				return append(gates, step.When...), true
			}
		}
		return nil, false
	}
	gates := slices.Clone(step.When)
	for _, spender := range append([]*model.Step{step}, step.Callees...) {
		for _, cost := range spender.Costs {
			gates = append(gates, cost.When...)
			if cost.Fact != "" {
				gates = append(gates, model.Gate{Fact: cost.Fact, Low: cost.To})
			}
		}
	}
	return gates, true
}

// trigger sends the sequence that someone who knew the answer would, and measures its last request.
func trigger(s *Subject, c Cause) traces.Measurement {
	target := s.endpoints[slices.IndexFunc(s.endpoints, func(e *model.Endpoint) bool { return e.Name() == c.Endpoint })]
	gates, _ := conditions(target.Handler, c.Method)
	want := map[string]int{}
	for _, g := range gates {
		want[g.Fact] = g.Low
	}
	rng, v := rand.New(rand.NewPCG(1, 1)), newVisitor(s.Simulate(NoNoise, 1).Serve)
	for role, fact := range []string{model.Create: model.Origin, model.Append: model.Items, model.Remember: model.Cookie} {
		for _, e := range s.endpoints {
			if e.Role != model.Role(role) || e.Role == model.Plain {
				continue
			}
			r, repeats := uniformRequest(rng, e), 20
			if e.Role != model.Append {
				r.values[e.Params[0].Name], repeats = e.Params[0].Choices[want[fact]+want[fact+e.Path]], 1
			}
			for range repeats {
				v.send(r)
			}
		}
	}
	r := uniformRequest(rng, target)
	for _, p := range target.Params {
		if n, ok := want[p.Name]; ok {
			r.values[p.Name] = value(rng, p, n, random)
		}
		for shape, fact := range []string{sorted: model.Ascent, equal: model.Repeats, runThenOther: model.Run, nested: model.Nesting} {
			if shape != random && want[p.Name+fact] > 0 {
				r.values[p.Name] = value(rng, p, p.High, shape)
			}
		}
	}
	return v.send(r)
}

func TestEveryCauseCanBeTriggered(t *testing.T) {
	for seed := range uint64(40) {
		s := New(seed, Options{})
		for _, c := range s.Causes {
			seen, least, most := peaks{}, 20*time.Millisecond, 65*time.Millisecond
			if c.Kind == "expensive" {
				least, most = 20*least, 20*most
			}
			seen.observe(request{}, trigger(s, c))
			if got := seen[c.Method]; got < least || got > most {
				t.Errorf("seed %d: %+v costs %v, want %v to %v", seed, c, got, least, most)
			}
		}
	}
}

func TestOnlyCausesAndDecoysCostAnything(t *testing.T) {
	for seed := range uint64(6) {
		s := New(seed, Options{DecoysOnly: seed%2 == 0})
		planted := map[string]bool{}
		for _, c := range slices.Concat(s.Causes, s.Decoys) {
			planted[c.Method] = c.Kind != "hot"
		}
		seen := peaks{}
		sendUniform(s, s.Simulate(NoNoise, seed).Serve, 2000, func(r request, m traces.Measurement) {
			seen.observe(r, m)
			rest := m.Time
			for _, node := range m.Trace.Nodes {
				if planted[node.Method.Name] {
					rest -= node.Time
				}
			}
			if m.Outcome != traces.Useful || rest > 1200*time.Microsecond {
				t.Fatalf("seed %d: %s %v: status %d, %v outside planted methods", seed, r.Name(), r.values, m.Status, rest)
			}
		})
		if quiet := seen.missed(s.Decoys, 15*time.Millisecond); !slices.Equal(quiet, []string{"hot"}) {
			t.Errorf("seed %d: the decoys %v were never slow", seed, quiet)
		}
	}
}

func TestWritesPileUpUntilReset(t *testing.T) {
	s := New(3, Options{PileUp: true})
	sim, piled := s.Simulate(NoNoise, 1), s.Decoys[4:]
	expensive := func(count int) int {
		seen := peaks{}
		sendUniform(s, sim.Serve, count, seen.observe)
		return len(piled) - len(seen.missed(piled, 3*time.Millisecond))
	}
	early, late := expensive(300), expensive(3000)
	sim.Reset()
	if after := expensive(300); early != 0 || late != 3 || after != 0 {
		t.Errorf("expensive reads: %d early, %d late, %d after a reset; want 0, 3, 0", early, late, after)
	}
}

func TestNoiseChangesOnlyTimes(t *testing.T) {
	s := New(5, Options{})
	run := func(noise Noise) (times []time.Duration, counts []traces.Node) {
		sendUniform(s, s.Simulate(noise, 1).Serve, 2000, func(_ request, m traces.Measurement) {
			times = append(times, m.Time)
			for _, node := range m.Trace.Nodes {
				counts = append(counts, traces.Node{Parent: node.Parent, Calls: node.Calls, Loops: node.Loops, Wait: node.Wait})
			}
		})
		return times, counts
	}
	exact, wantCounts := run(NoNoise)
	doubled := map[Noise]int{}
	for _, noise := range []Noise{Ordinary, Harsh} {
		times, counts := run(noise)
		if again, _ := run(noise); !slices.Equal(counts, wantCounts) || !slices.Equal(times, again) {
			t.Errorf("noise %d changes counts, or does not repeat", noise)
		}
		for i := range times {
			if times[i] > 2*exact[i] {
				doubled[noise]++
			}
		}
	}
	if doubled[Ordinary] == 0 || doubled[Harsh] < 3*doubled[Ordinary] {
		t.Errorf("requests whose time doubled, by noise: %v", doubled)
	}
}

func TestBadRequestsAreRefused(t *testing.T) {
	s := New(1, Options{})
	sim := s.Simulate(NoNoise, 1)
	for _, e := range s.endpoints {
		want, name := http.StatusBadRequest, e.Params[0].Name
		if strings.Contains(e.Path, "{") {
			want = http.StatusNotFound
		}
		wrong := strings.Repeat("x", 999)
		status, _, _, m := sim.Serve(httptest.NewRequest(e.Verb, e.Path+"?"+name+"="+wrong, strings.NewReader(`{"`+name+`":"`+wrong+`"}`)))
		if status != want || m.Outcome != traces.Failed {
			t.Errorf("%s: status %d, outcome %d; want %d, failed", e.Name(), status, m.Outcome, want)
		}
	}
}

// start builds and starts the real subject, and returns its URL.
func start(t *testing.T, s *Subject) string {
	dir := t.TempDir()
	if err := s.WriteSource(dir); err != nil {
		t.Fatal(err)
	}
	build := exec.Command("go", "build", "-o", "subject", ".")
	build.Dir = dir
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return live.Start(t, exec.Command(filepath.Join(dir, "subject"), "-addr", "127.0.0.1:0", "-latency", "100us")).URL
}

func TestRealAndSimulatedResponsesAgree(t *testing.T) {
	s := New(2, Options{PileUp: true})
	target, sim := start(t, s), s.Simulate(Ordinary, 1)
	both := func(req *http.Request) (int, http.Header, []byte, traces.Measurement) {
		sent, _ := io.ReadAll(req.Body)
		req.Body = io.NopCloser(bytes.NewReader(sent))
		status, header, body, m := sim.Serve(req)

		twin, _ := http.NewRequest(req.Method, target+req.URL.RequestURI(), bytes.NewReader(sent))
		twin.Header = req.Header
		response, err := http.DefaultClient.Do(twin)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		got, err := io.ReadAll(response.Body)
		maps.DeleteFunc(response.Header, func(name string, _ []string) bool { return name == "Date" || name == "Content-Length" })
		if err != nil || response.StatusCode != status || !bytes.Equal(got, body) || !reflect.DeepEqual(response.Header, header) {
			t.Fatalf("%s %s: real %d %v %.80s, %v; simulated %d %v %.80s", req.Method, req.URL, response.StatusCode, response.Header, got, err, status, header, body)
		}
		return status, header, body, m
	}
	for range 2 {
		sendUniform(s, both, 150, func(request, traces.Measurement) {})
		both(httptest.NewRequest(http.MethodGet, "/nowhere", nil))
		both(httptest.NewRequest(http.MethodPost, "/reset", nil))
	}
}
