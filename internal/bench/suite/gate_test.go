package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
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
	gates        = flag.Int("gates", 0, "make this many gate runs in each series")
	firstGate    = flag.Int("first-gate", 1, "the number of the first gate run, which is its seed and picks its change")
	gateRequests = flag.Int("gate-requests", 2500, "the budget of each gate run")
	gateTime     = flag.Duration("gate-time", 10*time.Minute, "its budget in time")
	gatesAtOnce  = flag.Int("gates-at-once", 1, "make this many gate runs at once, except in the quiet series. Each is more load for the others")
	gateChanges  = flag.String("changes", "", "make only the changes whose name has this text")
	gateBaseline = flag.String("baseline", "", "keep the baseline in this file, and pin it only if it is not there")
	gateBlackBox = flag.Bool("black-box", false, "do without traces")
)

func TestMain(m *testing.M) {
	agent.RunHook()
	if os.Getenv(asHog) != "" {
		hog()
	}
	os.Exit(m.Run())
}

// TestGate pins the shop once, and has a subtest for each series.
func TestGate(t *testing.T) {
	if *gates == 0 {
		t.Skip("takes some 10 s a gate run; set -gates")
	}
	s := series{program: buildShop(t), file: *gateBaseline}
	if s.file == "" {
		s.file = filepath.Join(t.TempDir(), "baseline.json")
	}
	if _, err := os.Stat(s.file); err != nil {
		logGate(t, "pin", gateOn(t, s.program, gate.Options{Options: engine.Options{Seed: int64(-2 * *firstGate)}, Pin: true, File: s.file}))
	}
	var all, odd, even []int
	for n := *firstGate; n < *firstGate+*gates; n++ {
		all = append(all, n)
		if n%2 == 0 {
			even = append(even, n)
		} else {
			odd = append(odd, n)
		}
	}
	unchanged := func(t *testing.T, verdicts map[string]int, passesIn20 int) {
		if verdicts[result.Regression] > 0 || 20*verdicts[result.Pass] < passesIn20**gates {
			t.Errorf("want no regression, and %d passes in 20", passesIn20)
		}
	}
	t.Run("quiet", func(t *testing.T) { unchanged(t, s.run(t, all, nil, 1), 19) })
	t.Run("hog", func(t *testing.T) {
		defer mustHog(t)()
		unchanged(t, s.run(t, all, nil, *gatesAtOnce), 15)
	})
	t.Run("changed", func(t *testing.T) {
		chosen := slices.DeleteFunc(slices.Clone(changes), func(c change) bool { return !strings.Contains(c.name, *gateChanges) })
		passes := s.run(t, odd, chosen, *gatesAtOnce)[result.Pass]
		defer mustHog(t)()
		passes += s.run(t, even, chosen, *gatesAtOnce)[result.Pass]
		if passes > 0 {
			t.Error("want no pass")
		}
	})
}

func mustHog(t *testing.T) (stop func()) {
	stop, err := startHog()
	check(t, err)
	t.Log("a CPU hog runs from here on")
	return stop
}

// series is gate runs on copies of one shop, against one baseline.
type series struct{ program, file string }

// run counts the verdicts of some gate runs. Each has the change that its number picks, if there are any.
func (s series) run(t *testing.T, numbers []int, chosen []change, atOnce int) map[string]int {
	var mu sync.Mutex
	var group sync.WaitGroup
	verdicts, turns := map[string]int{}, make(chan struct{}, atOnce)
	for _, n := range numbers {
		c, program := change{name: "unchanged"}, s.program
		if chosen != nil {
			c = chosen[n%len(chosen)]
			program = filepath.Join(filepath.Dir(s.program), strconv.Itoa(1+slices.Index(changes, c)))
		}
		turns <- struct{}{}
		group.Go(func() {
			defer func() { <-turns }()
			g := gateOn(t, program, gate.Options{Options: engine.Options{Seed: int64(n)}, File: s.file})
			verdict := g.Verdict
			isNamed := slices.ContainsFunc(g.Cases, func(v result.Case) bool { return v.Verdict == verdict && v.Endpoint == c.endpoint })
			if chosen != nil && verdict != result.Pass && !isNamed {
				verdict += " elsewhere"
			}
			mu.Lock()
			defer mu.Unlock()
			verdicts[verdict]++
			logGate(t, fmt.Sprintf("gate %d, %s", n, c.name), g)
		})
	}
	group.Wait()
	t.Log(verdicts)
	return verdicts
}

func logGate(t *testing.T, what string, g *result.Gate) {
	load, _ := os.ReadFile("/proc/loadavg")
	t.Logf("%s: %s (load %.4s, %d requests, %.0f s) %s", what, g.Verdict, load, g.Requests, time.Since(g.Started).Seconds(), g.Reason)
	for _, warning := range g.Warnings {
		t.Log("    warning:", warning)
	}
	var ratios []string
	for _, c := range g.Cases {
		if c.Verdict != result.Pass || c.State != result.Known || c.Expected == 0 && !g.Pinned {
			t.Logf("    %s, %s %s: %s (%.2f ms, was %.2f)", c.Verdict, c.Kind, c.Endpoint, c.Reason, c.After, c.Before)
		} else if c.Kind != result.WholeEndpoint && c.Expected > 0 {
			ratios = append(ratios, fmt.Sprintf("%.2f", c.After/c.Limit))
		}
	}
	t.Logf("    %d cases; the findings that passed, as shares of their limits: %v", len(g.Cases), ratios)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// buildShop returns the unchanged program. Beside it lies a link with the number of each change.
func buildShop(t *testing.T) string {
	dir := t.TempDir()
	check(t, testbed.WriteShop(dir))
	check(t, os.WriteFile(filepath.Join(dir, "change.go"), []byte(changeHelpers), 0o666))
	for i, c := range changes {
		text, err := os.ReadFile(filepath.Join(dir, c.file))
		check(t, err)
		if strings.Count(string(text), c.at) != 1 {
			t.Fatalf("%s: %s does not have %q once", c.name, c.file, c.at)
		}
		check(t, os.WriteFile(filepath.Join(dir, c.file), []byte(strings.Replace(string(text), c.at, c.edit(i+1), 1)), 0o666))
	}
	program, err := testbed.Build(t.Context(), dir)
	check(t, err)
	for i := range changes {
		check(t, os.Link(program, filepath.Join(filepath.Dir(program), strconv.Itoa(i+1))))
	}
	return program
}

// gateOn starts a shop, and runs a gate with a new database, as a CI runner would. A gate that cannot start is inconclusive.
func gateOn(t *testing.T, program string, o gate.Options) *result.Gate {
	failed := func(err error) *result.Gate {
		t.Error(err)
		return result.Unfinished(err.Error())
	}
	app, c, err := testbed.StartShop(program, nil)
	if err != nil {
		return failed(err)
	}
	defer app.Close()
	c.Requests, c.Time = *gateRequests, *gateTime
	if *gateBlackBox {
		c.Traces = campaign.Traces{}
	}
	if o.Store, err = store.Open(t.Context(), filepath.Join(t.TempDir(), "gaprof.db"), true); err != nil {
		return failed(err)
	}
	defer o.Store.Close()
	g, err := gate.Run(t.Context(), c, o)
	if g == nil {
		return failed(err)
	}
	return g
}
