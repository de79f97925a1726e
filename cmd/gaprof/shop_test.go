package main

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/testbed/apptest"
)

func blamedMethods(run result.Run) (names []string) {
	for _, f := range run.Findings {
		if f.Method != nil {
			names = append(names, f.Method.Name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func TestDemoNamesThePlantedMethodsAndNoOthers(t *testing.T) {
	if testing.Short() {
		t.Skip("builds and searches the shop")
	}
	readme, err := os.ReadFile("../../examples/shop/README.md")
	if err != nil {
		t.Fatal(err)
	}
	table, _, _ := strings.Cut(string(readme), "## Decoys")
	var want []string
	for _, row := range regexp.MustCompile("(?m)^\\| `(main\\..*?)`").FindAllStringSubmatch(table, -1) {
		want = append(want, row[1])
	}
	t.Chdir(t.TempDir())
	t.Setenv("GAPROF_DB", "")
	printed := gaprof(t, 0, "demo", "--json", "--seed", "1", "--time", "5m", "--explain", "1s")
	run := document[result.Run](t, printed)
	got := blamedMethods(run)
	slices.Sort(want)
	if len(want) == 0 || !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	printed.has(t, "gaprof serve", "/runs/"+run.ID)
	if page := gaprof(t, 0, "report", "--format", "html").stdout; strings.Count(page, "<h2>Why it is slow</h2>") != len(run.Findings) {
		t.Errorf("the default database lacks an explanation of some findings:\n%s", printed.stderr)
	}
}

func TestTracesComeFromEveryReplica(t *testing.T) {
	var proxies []http.Handler
	var agents []string
	for range 2 {
		shop, _ := apptest.Shop(t)
		target, _ := url.Parse(shop.Env["TARGET"])
		proxies, agents = append(proxies, httputil.NewSingleHostReverseProxy(target)), append(agents, shop.Env["AGENT"])
	}
	var turn atomic.Int32
	balancer := mockApp(t, func(w http.ResponseWriter, r *http.Request) { proxies[turn.Add(1)%2].ServeHTTP(w, r) })
	const requests = sturdy + "requests: [{get: /categories}, {get: /coupons, query: {programme: [welcome, staff, airmiles], number: 1..99}, required: [programme, number]}]\n"

	file, db := campaignFile(t, balancer.URL, requests+fmt.Sprintf("traces: {agent: [%q, %q]}", agents[0], agents[1]))
	if r := document[result.Check](t, gaprof(t, 0, "check", file, "--json")); !r.Endpoints[0].Trace || !r.Endpoints[1].Trace {
		t.Errorf("got %+v", r.Endpoints)
	}
	ran := gaprof(t, 0, "run", file, "--db", db, "--seed", "1", "--json")
	if got := blamedMethods(document[result.Run](t, ran)); !slices.Equal(got, []string{"main.verifyWithPartner"}) || strings.Contains(ran.stderr, "without a trace") {
		t.Errorf("got %v\n%s", got, ran.stderr)
	}
	file, db = campaignFile(t, balancer.URL, requests+fmt.Sprintf("traces: {agent: %q}", agents[0]))
	gaprof(t, 0, "check", file).has(t, "No trace came for", "every replica")
	gaprof(t, 0, "run", file, "--db", db, "--requests", "100").has(t, "without a trace")
}
