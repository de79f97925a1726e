package main

import (
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/result"
)

func TestReplayAtARateShowsWhatAFindingDoesToOthers(t *testing.T) {
	var lock sync.RWMutex
	var held, strays atomic.Int64
	held.Store(40)
	app := mockApp(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet || r.Header.Get("X-Tenant") != "acme" {
			strays.Add(1)
		}
		if r.URL.Query().Get("mode") == "deep" {
			lock.Lock()
			time.Sleep(time.Duration(held.Load()) * time.Millisecond)
			lock.Unlock()
		}
		lock.RLock()
		defer lock.RUnlock()
		_, _ = w.Write([]byte("a response"))
	})
	file, db := campaignFile(t, app.URL, `rate: 500
threshold: {ms: 15}
headers: {X-Tenant: acme}
requests: [{get: /list, query: {mode: [plain, deep]}, required: [mode]}, {get: /tags}, {post: /notes}]
`)
	id := document[result.Run](t, gaprof(t, 0, "run", file, "--db", db, "--requests", "150", "--json")).Findings[0].ID
	for want, args := range map[string][]string{
		"add --rate": {"--time", "5s"}, "--rate must": {"--rate", "0"}, "--share must": {"--rate", "5", "--share", "5"},
		"--time must": {"--rate", "9000", "--time", "1h"}, "rate: 500": {"--rate", "490"},
	} {
		gaprof(t, 2, append([]string{"replay", id, "--db", db}, args...)...).has(t, want)
	}

	strays.Store(0)
	held.Store(400)
	impact := document[result.Impact](t, gaprof(t, 0, "replay", id, "--db", db, "--rate", "100", "--time", "2s", "--share", "0.02", "--json"))
	// A loop that waited for responses would send far fewer while the lock is held.
	if impact.Without.Requests != 100 || impact.With.Requests != 100 || impact.Slow.Requests != 2 || impact.With.Errors != 0 ||
		impact.With.P50 < 50+impact.Without.P50 || impact.P > 0.001 {
		t.Errorf("got %+v", impact)
	}
	if strays.Load() > 0 || !slices.Equal(impact.Endpoints, []string{"GET /list", "GET /tags"}) {
		t.Errorf("%d requests were writes or lacked the header; the endpoints were %v", strays.Load(), impact.Endpoints)
	}
}
