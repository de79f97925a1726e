package influence_test

import (
	"flag"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/explain/influence"
	"github.com/gaprof/gaprof/internal/explain/subject"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/testbed/apptest"
)

var shop = flag.Bool("shop", false, "measure the error of the model of each of the shop's findings, which takes minutes")

func TestMain(m *testing.M) { apptest.Main(m) }

func TestShop(t *testing.T) {
	if !*shop {
		t.Skip("needs -shop, and a quiet machine")
	}
	_, c := apptest.Shop(t)
	run, err := engine.Run(t.Context(), c, engine.Options{Strategy: "ga", Seed: 1})
	if err != nil || len(run.Findings) == 0 {
		t.Fatal("no findings:", err)
	}
	c.Requests, c.Time = 1_000_000, time.Hour
	app, err := engine.Connect(t.Context(), c, engine.Connection{})
	if err != nil {
		t.Fatal(err)
	}
	defer app.Close()
	for _, f := range run.Findings {
		// The share that `gaprof explain` gives it by default.
		s, e := &subject.Subject{Finding: f, Campaign: c, Lab: app.Lab, Source: run.Source, Until: time.Now().Add(18 * time.Second)}, &result.Explanation{}
		if err := influence.Explain(t.Context(), s, e); err != nil || e.Influence.Error == nil {
			t.Fatal(f.Method.Name, "has no tested model:", err)
		}
		in, report := e.Influence, t.Logf
		if in.Error.Percent >= 10 {
			report = t.Errorf
		}
		report("%s: %.1f%% (plain %.1f%%, noise %.1f%%), %d experiments: %s",
			f.Method.Name, in.Error.Percent, in.Error.PlainPercent, in.Error.NoisePercent, in.Experiments, in.Formula)
	}
}
