package confirm_test

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gaprof/gaprof/ga"
	"github.com/gaprof/gaprof/internal/bench/simlab"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/internal/store"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// sampler is a black box whose finalists are profiled, with times but no counts.
type sampler struct {
	*simlab.Lab
	traced *simlab.Lab
}

func (sampler) About() source.About {
	return source.About{Source: result.Source{Sampled: true}, Window: time.Second}
}

func (s sampler) Profile(ctx context.Context, seq workload.Sequence, from int) (*traces.Trace, error) {
	if _, err := s.Repeat(ctx, seq); err != nil { // charges the budget
		return nil, err
	}
	record, err := s.traced.Repeat(ctx, seq)
	if err != nil {
		return nil, err
	}
	var sum traces.Stacks
	for _, step := range record.Steps[from:] {
		self, _ := step.Trace.Times()
		stacks := make([][]*traces.Method, len(self))
		for i, node := range step.Trace.Nodes {
			// The middleware is a library's, and so what it calls is a handler.
			node.Method.Library = node.Method.Library || node.Method.Name == "middleware"
			if i > 0 {
				stacks[i] = append(slices.Clip(stacks[node.Parent]), node.Method)
				sum.Add(stacks[i], self[i]/time.Duration(len(seq)-from), node.Wait > 0)
			}
		}
	}
	return sum.Trace(), nil
}

// sample makes a run with a sampler, and keeps it in db unless that is nil.
func sample(t *testing.T, db *store.Store, requests int, yaml string, handle func(*exchange) []call) *result.Run {
	t.Helper()
	c, app := load(t, yaml), newToy(handle)
	c.Requests = requests
	run := engine.NewRun(c, ga.GA, 1)
	search, err := engine.NewSearch(run, c, sampler{simlab.New(c, app), simlab.New(load(t, traced+yaml), app)}, engine.Hooks{})
	if err == nil && db != nil {
		err = search.Recall(t.Context(), db)
	}
	if err == nil {
		err = search.Run(t.Context())
	}
	if err == nil && db != nil {
		err = db.Save(t.Context(), run, store.Setup{}, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func TestSampledVerdicts(t *testing.T) {
	for _, test := range []struct {
		name, yaml string
		handle     func(*exchange) []call
		want       string
	}{
		{"a helper that only a fast endpoint shares", strings.Replace(sized, "[{", "[{get: /b}, {", 1), func(x *exchange) []call {
			if x.URL.Path == "/b" {
				return []call{calling("greet", call{name: "digest", ms: 2})}
			}
			return when(x.is("mode", "x"), calling("plan", call{name: "digest", ms: 40}))
		}, "plan hidden-work mode"},
		{"work on an unsteady machine", sized, func(x *exchange) []call {
			return when(x.is("mode", "x"), call{name: "walk", ms: 20 + 300*x.rng.Float64()})
		}, "walk hidden-work mode"},
		{"a wait of the same lengths", sized, func(x *exchange) []call {
			return when(x.is("mode", "x"), call{name: "throttle", ms: 20 + 300*x.rng.Float64(), waits: true})
		}, "throttle (uncontrolled)"},
	} {
		t.Run(test.name, func(t *testing.T) {
			if got := summary(sample(t, nil, budget, test.yaml, test.handle)); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestSampledFindingKeepsItsIDWhenBlameMoves(t *testing.T) {
	db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "gaprof.db"), true)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	night := func(key, value string, outer, inner float64) result.Finding {
		return sample(t, db, 600, sized, func(x *exchange) []call {
			return when(x.is(key, value), call{name: "match", ms: outer, callees: []call{{name: "measure", ms: inner}}})
		}).Findings[0]
	}
	first, moved := night("mode", "x", 15, 25), night("mode", "x", 25, 15)
	if first.Method.Name != "measure" || moved.Method.Name != "match" || moved.ID != first.ID {
		t.Errorf("%s in %s became %s in %s", first.ID, first.Method.Name, moved.ID, moved.Method.Name)
	}
	if other := night("other", "3", 25, 15); other.ID == first.ID {
		t.Errorf("%s has the id of another parameter's cause", other.Method.Name)
	}
}

func TestSecondCauseIsProvedOrListed(t *testing.T) {
	listed := 0
	for requests := 60; requests <= 200; requests += 10 {
		run := sample(t, nil, requests, sized, func(x *exchange) []call {
			return slices.Concat(when(x.is("mode", "x"), call{name: "first", ms: 90}), when(x.is("mode", "y"), call{name: "second", ms: 40}))
		})
		if len(run.Findings) == 1 {
			listed++
		}
		if (len(run.Findings) < 2) != (len(run.Unconfirmed) > 0) {
			t.Errorf("in %d requests: %s, and unconfirmed: %v", requests, summary(run), run.Unconfirmed)
		}
	}
	if listed == 0 {
		t.Error("no budget ended between the two causes")
	}
}
