package gate

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
	"github.com/gaprof/gaprof/workload"
)

func TestBaselineKeepsWhatItsSearchAdded(t *testing.T) {
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("depth") == "all" {
			time.Sleep(80 * time.Millisecond)
		}
		fmt.Fprint(w, `{"id": 1}`)
	}))
	defer app.Close()
	db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "runs.db"), true)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	for _, isPin := range []bool{true, false} {
		text := "target: " + app.URL + "\nthreshold: {ms: 30}\nsearch: {length: 4}\nbudget: {requests: 400}\nrequests: [{get: /items}]"
		c, err := campaign.Parse("c.yaml", []byte(text), campaign.Options{})
		if err != nil {
			t.Fatal(err)
		}
		o := Options{Pin: isPin}
		o.Store, o.Seed = db, 1
		if isPin {
			o.Hooks.Discover = func(_ *store.Generation, add func(workload.Addition) error) {
				// Each is refused from the second time on.
				_ = add(workload.Addition{Entry: "{get: /tree, query: {depth: [one, two]}}"})
				_ = add(workload.Addition{Endpoint: "GET /tree", Name: "depth", Value: "all"})
			}
		}
		g, err := Run(t.Context(), c, o)
		if err != nil {
			t.Fatal(err)
		}
		if !slices.ContainsFunc(g.Cases, func(c result.Case) bool { return c.Endpoint == "GET /tree" && c.Before >= 80 && c.After >= 80 }) {
			t.Fatalf("the added value was not measured: %+v", g.Cases)
		}
	}
}

func TestAnAcceptedFindingBringsTheValuesThatItsRunLearnt(t *testing.T) {
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Query().Get("sort") {
		case "rank":
			time.Sleep(80 * time.Millisecond)
		case "name":
		default:
			http.Error(w, "sort must be one of: name, rank", http.StatusBadRequest)
		}
		fmt.Fprint(w, `{"id": 1}`)
	}))
	defer app.Close()
	db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "runs.db"), true)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	text := "target: " + app.URL + "\nthreshold: {ms: 30}\nsearch: {length: 4}\nbudget: {requests: 250}\n" +
		"requests: [{get: /items, query: {sort: [name, age]}, required: [sort]}]"
	c, err := campaign.Parse("c.yaml", []byte(text), campaign.Options{})
	if err != nil {
		t.Fatal(err)
	}
	run, err := engine.Run(t.Context(), c, engine.Options{Store: db, Seed: 1})
	if err != nil || len(run.Findings) == 0 {
		t.Fatalf("got %+v, %v", run, err)
	}
	if _, err := Accept(t.Context(), db, AcceptOptions{Finding: run.Findings[0].ID, Why: "planned"}); err != nil {
		t.Fatal(err)
	}
	o := Options{}
	o.Store = db
	base, err := storedBaseline(t.Context(), c.Name, o)
	if want := (workload.Addition{Endpoint: "GET /items", Name: "sort", Value: "rank"}); err != nil || !slices.Contains(base.Added, want) {
		t.Errorf("the baseline is %+v, %v", base, err)
	}
}
