package main

import (
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/source/agent"
	"github.com/gaprof/gaprof/internal/testbed/apptest"
)

func TestAgainstNamesWhatGotSlower(t *testing.T) {
	laterShop, _ := apptest.Shop(t)
	earlierShop, _ := apptest.Shop(t)
	later, earlier := laterShop.Env, earlierShop.Env
	client, err := agent.Dial(t.Context(), []string{later["AGENT"]}, "")
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	// One is slower for some inputs, and one for all. The shop's own bottlenecks are in both builds.
	want := []string{"main.fetchRates", "main.sortByName"}
	if err := client.Delay(t.Context(), want, 40*time.Millisecond, time.Hour); err != nil {
		t.Fatal(err)
	}
	file, db := campaignFile(t, later["TARGET"], "budget: {requests: 500}\ntraces: {agent: "+later["AGENT"]+"}\n"+
		"requests: ["+coupons+", {get: /rates}, {get: /products, query: {sort: [price, name, popular, rating], page: 1..5}}]")
	run := document[result.Run](t, gaprof(t, 0, "run", file, "--db", db, "--seed", "1", "--json", "--against", earlier["TARGET"], "--against-traces", earlier["AGENT"]))
	if got := blamedMethods(run); !slices.Equal(got, want) || run.Findings[0].Kind != result.Regression || run.Requests.Sent > 500 {
		t.Errorf("got %v in %+v", got, run)
	}
}

func TestAgainstABlackBox(t *testing.T) {
	t.Parallel()
	var isFixed atomic.Bool
	earlier := mockApp(t, slowSort)
	later := mockApp(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("sort") == "age" && !isFixed.Load() {
			time.Sleep(planted)
		}
		slowSort(w, r)
	})
	file, db := campaignFile(t, later.URL, sortCampaign)
	run := document[result.Run](t, gaprof(t, 0, "run", file, "--db", db, "--seed", "1", "--json", "--against", earlier.URL))
	f := onlyFinding(t, run, "sort")
	gaprof(t, 1, "replay", f.ID, "--db", db).has(t, "sort=age", "on the earlier build")
	isFixed.Store(true)
	gaprof(t, 0, "replay", f.ID, "--db", db).has(t, "Fixed")
	gaprof(t, 0, "run", file, "--db", db, "--requests", "150", "--against", earlier.URL).has(t, fmt.Sprint("no input costs 30 ms more than on ", earlier.URL))
	gaprof(t, 2, "run", file, "--db", db, "--against", later.URL).has(t, "own target")
	gaprof(t, 2, "run", "--resume", run.ID, "--db", db, "--time", "9m").has(t, "cannot be resumed")
}
