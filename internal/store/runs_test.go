package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store/storetest"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func failsWith(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got %v, want an error with %q", err, want)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func opened(t testing.TB, address string) *Store {
	t.Helper()
	s, err := Open(t.Context(), address, true)
	must(t, err)
	t.Cleanup(s.Close)
	return s
}

func execute(t *testing.T, s *Store, statement string, args ...any) {
	t.Helper()
	_, err := s.db.ExecContext(t.Context(), statement, args...)
	must(t, err)
}

func generationsOf(t *testing.T, s *Store, run string) (all []*Generation) {
	t.Helper()
	must(t, s.Generations(t.Context(), run, func(g *Generation) error { all = append(all, g); return nil }))
	return all
}

func sampleRun(id string, minute int) *result.Run {
	return &result.Run{
		Format: result.Format, Generations: 1,
		Summary: result.Summary{
			ID: id, Campaign: "shop", Strategy: "ga", Seed: math.MinInt64, Status: result.Running,
			Started: time.Date(2026, 1, 2, 3, minute, 0, 0, time.UTC), Requests: result.Requests{Sent: 9, Useful: 8},
		},
		Findings: []result.Finding{{
			ID: "f1", Endpoint: "GET /\x00é", Method: &traces.Method{Name: "main.\x00", Line: 3},
			Recipe: result.Recipe{Slow: workload.Sequence{{Endpoint: 2, Values: []int64{1<<53 + 1}}}, Reset: true},
		}},
	}
}

func sampleGeneration(requests, nodes int) *Generation {
	rng, g := rand.New(rand.NewPCG(1, 2)), &Generation{}
	methods := make([]*traces.Method, nodes)
	for i := range methods {
		methods[i] = &traces.Method{Name: fmt.Sprintf("main.f%d\x00\xff", i), File: "a.go", Line: i, Within: "main.g", Looped: "h", Package: "p", Version: "v1", Library: i == 0}
	}
	for range requests {
		trace := &traces.Trace{}
		seen := traces.Evidence{
			Trace: trace, Running: true, Counts: traces.Counts{CPU: time.Millisecond, Allocations: 7},
			Profile: &traces.Trace{Nodes: []traces.Node{{Method: methods[0], Parent: -1, Time: time.Second}}},
			SQL: []traces.Statement{
				{Text: "SELECT '\x00\xff'", Node: 1, Calls: 1<<53 + 1, Time: time.Second},
				{Text: "SELECT ?", Node: -1, Calls: 2, Cached: 3, Rows: 4, Callers: []traces.Frame{{Method: methods[1], Line: 9}, {Method: methods[0], Line: 5}}},
			},
			Calls: []traces.Statement{},
		}
		for i, method := range methods {
			trace.Nodes = append(trace.Nodes, traces.Node{
				Method: method, Parent: int32((i+1)/2 - 1), Calls: rng.Int64N(100), Recursions: int64(i % 2), Loops: rng.Int64N(1000),
				Time: time.Duration(rng.IntN(50_000)) * time.Microsecond, Wait: time.Microsecond,
			})
		}
		g.Sequences = append(g.Sequences, workload.Sequence{{Endpoint: 1, Values: []int64{math.MinInt64, math.MaxInt64}}})
		g.Steps = append(g.Steps, []traces.Measurement{{Outcome: traces.TimedOut, Status: 200, Time: 1234567, Bytes: 1 << 40, Evidence: seen}})
	}
	return g
}

func TestRoundTrip(t *testing.T) {
	storetest.Each(t, func(t *testing.T, address string) {
		s, run, first, second := opened(t, address), sampleRun("abc", 1), sampleGeneration(3, 9), sampleGeneration(2, 9)
		second.Steps[1][0].Evidence = traces.Evidence{}
		setup := Setup{Path: "c.yaml", Source: "a: \x00", Only: []string{"/a"}, Picked: map[string][]any{"id": {json.Number("9007199254740993")}}, Time: time.Hour}
		must(t, s.Save(t.Context(), run, setup, first))
		run.Generations, run.Status, run.Findings[0].ID = 2, result.Done, "f2"
		must(t, s.Save(t.Context(), run, setup, second))

		s = opened(t, address)
		got, gotSetup, err := s.Run(t.Context(), "ab")
		must(t, err)
		equal(t, "run", got, run)
		equal(t, "setup", gotSetup, setup)
		listed, err := s.Runs(t.Context())
		must(t, err)
		equal(t, "list", listed, []result.Listed{{Summary: run.Summary, Findings: 1}})
		all := generationsOf(t, s, "abc")
		equal(t, "generations", all, []*Generation{first, second})
		equal(t, "generations share their methods", all[0].Steps[0][0].Trace.Nodes[1].Method == all[1].Steps[0][0].Trace.Nodes[1].Method, true)

		stop := errors.New("enough")
		equal(t, "the visitor's error", s.Generations(t.Context(), "abc", func(*Generation) error { return stop }), stop)
	})
}

func TestFindingRuns(t *testing.T) {
	storetest.Each(t, func(t *testing.T, address string) {
		s := opened(t, address)
		for minute, id := range []string{"ab1", "cd", "ab2"} {
			run := sampleRun(id, minute)
			run.Campaign = "caf\xe9\x00"
			must(t, s.Save(t.Context(), run, Setup{}, nil))
		}
		latest, _, err := s.Run(t.Context(), "")
		must(t, err)
		withFinding, err := s.RunOfFinding(t.Context(), "f1")
		must(t, err)
		listed, err := s.Runs(t.Context())
		must(t, err)
		equal(t, "latest", []string{latest.ID, withFinding, listed[0].ID, listed[0].Campaign}, []string{"ab2", "ab2", "ab2", "caf\ufffd\ufffd"})
		for prefix, want := range map[string]string{"ab": "several", "%": "has no run", "\x00\xff": "has no run"} {
			_, _, err := s.Run(t.Context(), prefix)
			failsWith(t, err, want)
			equal(t, "is the user's to fix", fault.IsInput(err), true)
		}
		_, err = s.RunOfFinding(t.Context(), "\x00")
		failsWith(t, err, "has no finding")
	})
}

func TestGenerationStoredTwiceChangesNothing(t *testing.T) {
	storetest.Each(t, func(t *testing.T, address string) {
		s, again := opened(t, address), sampleRun("a", 1)
		must(t, s.Save(t.Context(), sampleRun("a", 1), Setup{}, sampleGeneration(1, 2)))
		again.Status, again.Findings = result.Done, nil
		failsWith(t, s.Save(t.Context(), again, Setup{}, sampleGeneration(2, 2)), "generation 1")
		got, _, err := s.Run(t.Context(), "a")
		must(t, err)
		equal(t, "run", got, sampleRun("a", 1))
		equal(t, "generations", generationsOf(t, s, "a"), []*Generation{sampleGeneration(1, 2)})
	})
}

func TestWhatIsSavedCanBeRead(t *testing.T) {
	s, g := opened(t, storetest.SQLite(t)), sampleGeneration(2, 2)
	g.Steps[0][0].Trace.Nodes[1].Time, g.Steps[1][0].Evidence = -time.Second, traces.Evidence{Trace: &traces.Trace{}}
	must(t, s.Save(t.Context(), sampleRun("a", 1), Setup{}, g))
	g.Steps[0][0].Trace.Nodes[1].Time, g.Steps[1][0].Evidence = 0, traces.Evidence{}
	equal(t, "generations", generationsOf(t, s, "a"), []*Generation{g})
	g.Steps = nil
	failsWith(t, s.Save(t.Context(), sampleRun("b", 1), Setup{}, g), "lacks a measurement")
}

func TestDamage(t *testing.T) {
	storetest.Each(t, func(t *testing.T, address string) {
		s, run := opened(t, address), sampleRun("a", 1)
		for ; run.Generations <= 2; run.Generations++ {
			must(t, s.Save(t.Context(), run, Setup{}, sampleGeneration(3, 9)))
		}
		good, err := sampleGeneration(3, 9).encode()
		must(t, err)
		flipped := slices.Clone(good)
		flipped[len(good)/2] ^= 1
		for _, data := range [][]byte{{}, good[:len(good)/2], flipped, compressor.EncodeAll([]byte("no gob"), nil)} {
			execute(t, s, `UPDATE generations SET data = $1 WHERE number = 2`, data)
			intact := 0
			failsWith(t, s.Generations(t.Context(), "a", func(*Generation) error { intact++; return nil }), "generation 2 of run a is damaged")
			equal(t, "generations before it", intact, 1)
		}
		execute(t, s, `UPDATE runs SET result = '{'`)
		_, _, err = s.Run(t.Context(), "a")
		failsWith(t, err, "damaged")
		listed, err := s.Runs(t.Context())
		must(t, err)
		equal(t, "runs still listed", len(listed), 1)
	})
}

func TestTraceThatIsNoTreeIsRefused(t *testing.T) {
	for name, data := range map[string][]byte{
		"its own parent": {0, 1, 0, 0, 1, 0, 0, 0, 0}, "unknown method": {0, 1, 1, 1, 1, 0, 0, 0, 0}, "cut off": {0, 1, 0, 1, 1},
	} {
		if trace, err := unpackEvidence(packedStep{Trace: data}, []*traces.Method{{}}, nil); err == nil {
			t.Errorf("%s: read as %+v", name, trace)
		}
	}
}

func BenchmarkSaveGeneration(b *testing.B) {
	for name, address := range map[string]func(testing.TB) string{"sqlite": storetest.SQLite, "postgres": storetest.Postgres} {
		b.Run(name, func(b *testing.B) {
			s, run, g := opened(b, address(b)), sampleRun("a", 1), sampleGeneration(240, 400)
			for b.Loop() {
				run.Generations++
				must(b, s.Save(b.Context(), run, Setup{}, g))
			}
			data, _ := g.encode()
			b.ReportMetric(float64(len(data))/1024, "KB/generation")
		})
	}
}
