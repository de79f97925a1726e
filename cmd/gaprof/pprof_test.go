package main

import (
	"context"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/internal/source/pprof"
	"github.com/gaprof/gaprof/internal/testbed"
	"github.com/gaprof/gaprof/internal/testbed/apptest"
	"github.com/gaprof/gaprof/internal/testbed/live"
)

const (
	coupons = "{get: /coupons, query: {programme: [welcome, staff, airmiles], number: 1..99}, required: [programme, number]}"
	bundles = "{get: /bundles, query: {pool: 10..500}}"
)

// plainShop starts a shop without the agent, and returns its address and that of its profiles.
func plainShop(t testing.TB) (target string, profiles *url.URL) {
	t.Helper()
	address, err := testbed.FreeAddress()
	if err != nil {
		t.Fatal(err)
	}
	shop := apptest.Start(t, apptest.Plain(t, "../../examples/shop"), "-pprof", address)
	return shop.Env["TARGET"], &url.URL{Scheme: "http", Host: address}
}

func TestPprofNamesWorkAndSleep(t *testing.T) {
	target, profiles := plainShop(t)
	proxy := httputil.NewSingleHostReverseProxy(profiles)
	// Someone else starts a profile of their own just before gaprof's first.
	var asked atomic.Int32
	shared := mockApp(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/profile") && asked.Add(1) == 1 {
			holdProfiler(t.Context(), t, profiles)
		}
		proxy.ServeHTTP(w, r)
	})
	file, db := campaignFile(t, target, "budget: {requests: 700}\ntraces: {pprof: "+shared.URL+"/debug/pprof/}\nrequests: ["+coupons+", "+bundles+"]")
	run := document[result.Run](t, gaprof(t, 0, "run", file, "--db", db, "--seed", "1", "--json"))
	if got := blamedMethods(run); !slices.Equal(got, []string{"main.(*Store).bestBundle", "main.verifyWithPartner"}) || len(run.Ranking) < 2 || run.Profile == nil {
		t.Fatalf("got %v in %+v", got, run)
	}
	for _, f := range run.Findings {
		if isWait := f.Method.Name == "main.verifyWithPartner"; isWait != (f.Kind == result.Wait) || f.Slow.MethodMS != 0 || len(f.Tree) == 0 {
			t.Errorf("got %+v", f)
		}
	}
	gaprof(t, 0, "report", "--db", db).has(t, "bundles.go:16", "estimates", "other users", "call counts")
	gaprof(t, 0, "check", file)
	file, _ = campaignFile(t, target, "traces: {pprof: "+target+"}\nrequests: ["+coupons+"]")
	gaprof(t, 3, "check", file).has(t, `import _ "net/http/pprof"`)
}

// holdProfiler returns once a CPU profile of two seconds is being taken.
func holdProfiler(ctx context.Context, t *testing.T, profiles *url.URL) {
	get := func(path string) string {
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, profiles.String()+"/debug/pprof/"+path, nil)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return ""
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return string(body)
	}
	go get("profile?seconds=2")
	for range 2000 {
		if strings.Contains(get("goroutine?debug=1"), "pprof.sleep") {
			return
		}
	}
	t.Error("the other profile did not start")
}

func TestSourceThatDiesLeavesABlackBox(t *testing.T) {
	target, profiles := plainShop(t)
	traced, _ := apptest.Shop(t)
	side, _ := url.Parse(traced.Env["AGENT"])
	for kind, c := range map[string]struct {
		target string
		source *url.URL
	}{"pprof": {target, profiles}, "agent": {traced.Env["TARGET"], side}} {
		t.Run(kind, func(t *testing.T) {
			var calls atomic.Int32
			dying := mockApp(t, func(w http.ResponseWriter, r *http.Request) {
				if calls.Add(1) > 2 {
					panic(http.ErrAbortHandler)
				}
				httputil.NewSingleHostReverseProxy(c.source).ServeHTTP(w, r)
			})
			file, db := campaignFile(t, c.target, sturdy+"traces: {"+kind+": "+dying.URL+"}\nrequests: ["+coupons+"]")
			run := document[result.Run](t, gaprof(t, 0, "run", file, "--db", db, "--seed", "1", "--json").has(t, "went on as a black box"))
			if f := onlyFinding(t, run, "programme"); f.Method != nil || run.Status != result.Done {
				t.Errorf("got %+v", run)
			}
		})
	}
}

func BenchmarkPprof(b *testing.B) {
	target, profiles := plainShop(b)
	sampler, err := pprof.Dial(b.Context(), source.Config{Address: profiles.String(), Warn: func(warning string) { b.Log(warning) }})
	if err != nil {
		b.Fatal(err)
	}
	defer sampler.Close()
	live.App{URL: target}.Overhead(b, sampler, "/bundles?pool=500")
}
