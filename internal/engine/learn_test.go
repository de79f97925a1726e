package engine_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/store"
)

// strictApp refuses all values but those that its errors name.
func strictApp(w http.ResponseWriter, r *http.Request) {
	refuse := func(status int, message string) {
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(map[string]string{"error": message})
	}
	switch query := r.URL.Query(); {
	case r.URL.Path == "/issues" && !slices.Contains([]string{"name", "rank"}, query.Get("sort")):
		refuse(http.StatusBadRequest, "sort must be one of: name, rank")
	case r.URL.Path == "/jobs" && query.Get("action") != "list":
		refuse(http.StatusBadRequest, "action must be one of: list, delete")
	case r.URL.Path == "/posts" && query.Get("state") != "draft":
		refuse(http.StatusBadRequest, "state must be one of: draft, public")
	case r.URL.Path == "/chosen" && query.Has("limit"):
		refuse(http.StatusBadRequest, "limit must be one of: 10, 20")
	case r.URL.Path == "/broken":
		refuse(http.StatusInternalServerError, "no row for\n\x1b[31m ann@mail.acme.org with "+r.Header.Get("X-Api-Key"))
	case r.URL.Path == "/events" && !query.Has("cursor"):
		fmt.Fprint(w, `{"next": "/events?cursor=p2"}`)
	case r.URL.Path == "/tags":
		fmt.Fprint(w, `[]`)
	default:
		fmt.Fprint(w, `{"id": 1}`)
	}
}

func TestARunLearnsFromResponsesAndSaysWhyARouteFails(t *testing.T) {
	var mu sync.Mutex
	sent := map[string]bool{}
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		sent[r.URL.String()] = true
		strictApp(w, r)
	}))
	defer app.Close()
	db := must(store.Open(t.Context(), filepath.Join(t.TempDir(), "runs.db"), true))(t)
	defer db.Close()
	t.Setenv("APP_KEY", "open-sesame")
	c := must(campaign.Parse("c.yaml", []byte("target: "+app.URL+`
threshold: {ms: 5000}
search: {length: 4}
budget: {requests: 1000, time: 5m}
headers: {X-Api-Key: "${APP_KEY}"}
requests:
  - {get: /issues, query: {sort: {$string: 1..9}}, required: [sort]}
  - {get: /jobs, query: {action: [show, view]}, required: [action]}
  - {post: /posts, query: {state: [draft, hidden]}, required: [state]}
  - {get: /chosen, query: {limit: 1..5, view: [a, b]}}
  - get: /broken
  - get: /events
  - {get: /tags, save: {tag: "$[*].id"}}
  - get: /tags/{tag}`), campaign.Options{}))(t)
	run, _ := engine.Run(t.Context(), c, engine.Options{Store: db, Seed: 1})

	for address, want := range map[string]bool{
		"/issues?sort=rank": true, "/jobs?action=list": true, "/events?cursor=p2": true,
		"/jobs?action=delete": false, "/posts?state=public": false, "/chosen?view=10": false,
	} {
		if sent[address] != want {
			t.Errorf("%s was sent: %t", address, !want)
		}
	}
	var whys []string
	for _, covered := range run.Coverage {
		if covered.Why != "" {
			whys = append(whys, covered.Endpoint+": "+covered.Why)
		}
	}
	want := "GET /broken: 500 Internal Server Error: no row for [31m *** with ${APP_KEY}|GET /tags/{tag}: GET /tags gave no {tag}"
	if got := strings.Join(whys, "|"); got != want {
		t.Errorf("got %s", got)
	}

	_, setup, err := db.Run(t.Context(), run.ID)
	if err != nil {
		t.Fatal(err)
	}
	restored := must(engine.Restore(setup, nil))(t).Workload
	if _, err := restored[0].Parse("sort.choice=rank"); err != nil || restored[len(restored)-1].Name != "GET /events (next page)" {
		t.Errorf("the run stored %v: %v", setup.Added, err)
	}
}
