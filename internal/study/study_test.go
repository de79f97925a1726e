package study

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gaprof/gaprof/ga"
	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/stats"
	"github.com/gaprof/gaprof/internal/store"
	"github.com/gaprof/gaprof/internal/testbed/apptest"
	"github.com/gaprof/gaprof/traces"
)

func TestMain(m *testing.M) { apptest.Main(m) }

func shop(t *testing.T, requests int, only ...string) (*campaign.Campaign, engine.Options) {
	t.Helper()
	_, c := apptest.Shop(t, only...)
	db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "runs.db"), true)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(db.Close)
	c.Requests, c.Time = requests, 5*time.Minute
	return c, engine.Options{Store: db, Seed: 1}
}

func TestSelfcheckFindsItsDelaysAndRemovesThem(t *testing.T) {
	c, o := shop(t, 900, "GET /products", "GET /products/{product}", "GET /shipping")
	check, err := Selfcheck(t.Context(), c, o)
	if err != nil {
		t.Fatal(err)
	}
	if check.Injected < 5 || check.Captured != check.Injected || check.Confirmed == 0 || len(check.Generations) == 0 {
		t.Errorf("%+v", check)
	}
	after, err := engine.Run(t.Context(), c, o)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range after.Findings {
		if slices.ContainsFunc(check.Methods, func(m result.Injected) bool { return m.Method.Name == f.Method.Name }) {
			t.Errorf("%s is still delayed", f.Method.Name)
		}
	}
}

func TestCompareTakesTurnsAfterEachReset(t *testing.T) {
	c, o := shop(t, 150, "GET /coupons")
	log := filepath.Join(t.TempDir(), "resets")
	c.Reset = "echo reset >> '" + log + "'"
	var order []string
	o.Started = func(run *result.Run, _ *engine.App) error {
		if text, _ := os.ReadFile(log); len(text) == 0 {
			t.Error("a run began without a reset")
		}
		order = append(order, run.Strategy)
		return nil
	}
	comparison, err := Compare(t.Context(), c, []ga.Strategy{ga.GA, ga.Random}, 2, o)
	if err != nil {
		t.Fatal(err)
	}
	if got := strings.Join(order, " "); got != "ga random random ga" || comparison.Status != result.Done || len(comparison.Tests) != 2 {
		t.Errorf("%s: %+v", got, comparison)
	}
	for _, s := range comparison.Strategies {
		if points := s.Curves[1].Points; s.FindingsMedian != 1 || points[0].Findings != 0 || points[len(points)-1].Findings != 1 {
			t.Errorf("%+v", s)
		}
	}
	if !strings.HasPrefix(comparison.Verdicts[0], "ga and random are level") {
		t.Error(comparison.Verdicts)
	}
}

func TestVerdictIsTheSameWhoeverIsNamedFirst(t *testing.T) {
	for want, findings := range map[string][2][]float64{
		"ga confirms more findings than random (p = 0.029).":                            {{8, 9, 10, 7}, {3, 4, 5, 6}},
		"random confirms more findings than ga (p = 0.029).":                            {{3, 4, 5, 6}, {8, 9, 10, 7}},
		"ga is ahead of random, at a median of 8.5 findings to 3.5; it takes 4 runs":    {{8, 9}, {3, 4}},
		"random is ahead of ga, at a median of 8.5 findings to 3.5; it takes 4 runs":    {{3, 4}, {8, 9}},
		"ga and random are level, with a median of 3 each; it takes 4 runs":             {{3, 3, 4}, {2, 3, 3}},
		"random is ahead of ga, at a median of 6.5 findings to 6; 4 runs each show no ": {{8, 9, 3, 4}, {8, 9, 3, 5}},
	} {
		var strategies []result.Strategy
		for i, name := range []string{"ga", "random"} {
			f := findings[i]
			strategies = append(strategies, result.Strategy{Name: name, Runs: len(f), Findings: f, FindingsMedian: stats.Median(f), SlowestMS: f})
		}
		for range 2 {
			c := &result.Comparison{Strategies: strategies}
			judge(c)
			if !strings.HasPrefix(c.Verdicts[0], want) {
				t.Errorf("got %q, want %q", c.Verdicts[0], want)
			}
			slices.Reverse(strategies)
		}
	}
}

func TestRanksLeaveOutTheAppsOwnFindings(t *testing.T) {
	own, first, missing := &traces.Method{Name: "own"}, &traces.Method{Name: "first"}, &traces.Method{Name: "missing"}
	s := stand([]*traces.Method{own, first}, []*traces.Method{first, missing}, map[string]bool{"own": true})
	if !slices.Equal(s.Ranks, []int{1, 0}) || s.Captured != 1 || s.MeanRank != 6 {
		t.Errorf("%+v", s)
	}
}
