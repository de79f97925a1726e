package engine_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/explain"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
	"github.com/gaprof/gaprof/workload"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func TestAdditionsAreSearchedAndSurviveAResume(t *testing.T) {
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if query := r.URL.Query(); query.Get("sort") == "rank" || query.Get("depth") == "all" {
			time.Sleep(60 * time.Millisecond)
		}
		fmt.Fprint(w, `{"id": 1}`)
	}))
	defer app.Close()
	db := must(store.Open(t.Context(), filepath.Join(t.TempDir(), "runs.db"), true))(t)
	defer db.Close()
	// The lookup makes the run build its workload a second time.
	c := must(campaign.Parse("c.yaml", []byte("target: "+app.URL+`
threshold: {ms: 25}
search: {length: 4}
budget: {requests: 500, time: 5m}
values: {id: {get: /ids, pick: $.id}}
requests: [{get: "/items/{id}", query: {sort: [name, age]}}]`), campaign.Options{}))(t)
	additions := []workload.Addition{
		{Entry: "{get: /tree, query: {depth: [one, two]}}"},
		{Endpoint: "GET /items/{id}", Name: "sort", Value: "rank"},
		{Endpoint: "GET /tree", Name: "depth", Value: "all"},
	}

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	generations, o := 0, engine.Options{Store: db, Seed: 1}
	o.Hooks.Discover = func(_ *store.Generation, add func(workload.Addition) error) {
		generations++
		if generations > len(additions) {
			interrupt()
		} else if err := add(additions[generations-1]); err != nil {
			t.Error(err)
		}
	}
	first, _ := engine.Run(ctx, c, o)
	if first.Status != result.Interrupted || len(first.Coverage) != 2 || first.Coverage[1].Useful == 0 {
		t.Fatalf("got %+v", first)
	}

	run := must(engine.Resume(t.Context(), first.ID, 0, 0, engine.Options{Store: db}))(t)
	if run.Coverage[1].Sent <= first.Coverage[1].Sent {
		t.Errorf("the resumed run covered %+v", run.Coverage)
	}
	for _, url := range []string{"/items/1?sort=rank", "/tree?depth=all"} {
		i := slices.IndexFunc(run.Findings, func(f result.Finding) bool { return f.Slow.Requests[0].URL == url })
		if i < 0 {
			t.Fatalf("no finding for %s in %+v", url, run.Findings)
		}
		f, _, setup, err := engine.Finding(t.Context(), db, run.ID, run.Findings[i].ID)
		if err != nil || !slices.Equal(setup.Added, additions) {
			t.Fatalf("the run stored %v, %v", setup.Added, err)
		}
		e := must(engine.Explain(t.Context(), f, setup, engine.Inquiry{Options: explain.Options{Time: time.Minute, Only: []string{"influence"}}}))(t)
		if _, query, _ := strings.Cut(url, "?"); !strings.Contains(e.Summary[0], query) {
			t.Errorf("%s is explained by %q", url, e.Summary)
		}
	}
}
