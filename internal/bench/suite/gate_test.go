package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/agent"
	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/gate"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store"
	"github.com/gaprof/gaprof/internal/testbed"
)

var (
	nights        = flag.Int("nights", 0, "run the gate on this many nights of each test")
	firstNight    = flag.Int("first-night", 1, "the number of the first night, which is its seed and picks its change")
	nightRequests = flag.Int("night-requests", 2500, "the budget of each night")
	nightChanges  = flag.String("changes", "", "make only the changes whose name has this text")
	nightBaseline = flag.String("baseline", "", "keep the baseline in this file, and pin it only if it is not there")
	nightBlackBox = flag.Bool("black-box", false, "do without traces")
)

func TestMain(m *testing.M) {
	if agent.RunHook(); os.Getenv(asHog) != "" {
		hog()
	}
	os.Exit(m.Run())
}

func TestGateOnAnUnchangedShop(t *testing.T) {
	verdicts := runNights(t, []change{{name: "unchanged"}})
	if verdicts[result.Regression] > 0 || 10*verdicts[result.Inconclusive] > *nights {
		t.Error("want no regression, and at most one night in ten inconclusive")
	}
}

func TestGateOnAChangedShop(t *testing.T) {
	var chosen []change
	for _, c := range changes {
		if strings.Contains(c.name, *nightChanges) {
			chosen = append(chosen, c)
		}
	}
	if verdicts := runNights(t, chosen); 20*verdicts[result.Regression] < 19**nights {
		t.Error("want a regression on 19 nights in 20")
	}
}

// runNights pins the shop, and counts the verdicts on changed copies. Every other night has a CPU hog.
func runNights(t *testing.T, changes []change) map[string]int {
	if *nights == 0 {
		t.Skip("takes some 15 s a night; set -nights")
	}
	file := *nightBaseline
	if file == "" {
		file = filepath.Join(t.TempDir(), "baseline.json")
	}
	if _, err := os.Stat(file); err != nil {
		logGate(t, "pin", gateOn(t, buildShop(t, change{}), gate.Options{Options: engine.Options{Seed: int64(-2 * *firstNight)}, Pin: true, File: file}), false)
	}
	verdicts, programs := map[string]int{}, map[string]string{}
	for night := *firstNight; night < *firstNight+*nights; night++ {
		c, isHogged, stop := changes[night%len(changes)], night%2 == 0, func() {}
		if programs[c.name] == "" {
			programs[c.name] = buildShop(t, c)
		}
		if isHogged {
			var err error
			stop, err = startHog()
			check(t, err)
		}
		g := gateOn(t, programs[c.name], gate.Options{Options: engine.Options{Seed: int64(night)}, File: file})
		stop()
		verdict := g.Verdict
		if c.endpoint != "" && verdict == result.Regression && !blames(g, c.endpoint) {
			verdict = "regression elsewhere"
		}
		verdicts[verdict]++
		logGate(t, fmt.Sprintf("night %d, %s", night, c.name), g, isHogged)
	}
	t.Log(verdicts)
	return verdicts
}

func blames(g *result.Gate, endpoint string) bool {
	for _, c := range g.Cases {
		if c.Verdict == result.Regression && c.Endpoint == endpoint {
			return true
		}
	}
	return false
}

func logGate(t *testing.T, what string, g *result.Gate, isHogged bool) {
	load, _ := os.ReadFile("/proc/loadavg")
	t.Logf("%s: %s (hog %t, load %.4s, %d requests, %.0f s) %s", what, g.Verdict, isHogged, load, g.Requests, time.Since(g.Started).Seconds(), g.Reason)
	var ratios []string
	for _, c := range g.Cases {
		if c.Verdict != result.Pass || c.State != result.Known || strings.HasPrefix(c.Reason, "first") {
			t.Logf("    %s, %s %s: %s (%.2f ms, was %.2f)", c.Verdict, c.Kind, c.Endpoint, c.Reason, c.After, c.Before)
		} else if c.Kind != result.WholeEndpoint && c.Expected > 0 {
			ratios = append(ratios, fmt.Sprintf("%.2f", c.After/c.Expected))
		}
	}
	t.Logf("    %d cases; the findings that passed, against what was expected: %v", len(g.Cases), ratios)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func buildShop(t *testing.T, c change) string {
	dir := t.TempDir()
	check(t, testbed.WriteShop(dir))
	if c.file != "" {
		text, err := os.ReadFile(filepath.Join(dir, c.file))
		if check(t, err); strings.Count(string(text), c.old) != 1 {
			t.Fatalf("%s: %s does not have %q once", c.name, c.file, c.old)
		}
		check(t, os.WriteFile(filepath.Join(dir, c.file), []byte(strings.Replace(string(text), c.old, c.new, 1)), 0o666))
		check(t, os.WriteFile(filepath.Join(dir, "change.go"), []byte(changeHelpers), 0o666))
	}
	program, err := testbed.Build(t.Context(), dir)
	check(t, err)
	return program
}

// gateOn starts a shop, and runs a gate with a new database, as a CI runner would.
func gateOn(t *testing.T, program string, o gate.Options) *result.Gate {
	app, c, err := testbed.StartShop(program, nil)
	check(t, err)
	defer app.Close()
	if c.Requests, c.Time = *nightRequests, 10*time.Minute; *nightBlackBox {
		c.Traces = campaign.Traces{}
	}
	o.Store, err = store.Open(t.Context(), filepath.Join(t.TempDir(), "gaprof.db"), true)
	check(t, err)
	defer o.Store.Close()
	g, err := gate.Run(t.Context(), c, o)
	if g == nil {
		t.Fatal(err)
	}
	return g
}
