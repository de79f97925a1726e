package store

import (
	"errors"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store/storetest"
)

func TestGatesBaselinesAndAcceptances(t *testing.T) {
	storetest.Each(t, func(t *testing.T, address string) {
		ctx := t.Context()
		s, err := Open(ctx, address, true)
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		// The last gate could not measure the case, and the first is stored twice.
		for _, stored := range []struct {
			run, level string
			at         int64
		}{{"r1", "zero", 1}, {"r1", "one", 1}, {"r2", "two", 2}, {"r3", "", 3}} {
			cases := []result.Case{{Finding: "f", Verdict: result.Pass, State: result.Known, Level: []byte(stored.level)}}
			if stored.run == "r2" {
				cases[0].State = result.Fixed
			}
			err = errors.Join(err,
				s.Save(ctx, &result.Run{Summary: result.Summary{ID: stored.run, Campaign: "shop"}}, Setup{}, nil),
				s.SaveGate(ctx, &result.Gate{Run: stored.run, Campaign: "shop", Started: time.Unix(stored.at, 0), Cases: cases}),
				s.SaveBaseline(ctx, "shop", []byte(stored.run)),
				s.SaveAcceptance(ctx, result.Acceptance{Finding: "f", Campaign: "shop", Why: stored.run + "\x00"}))
		}
		if err != nil {
			t.Fatal(err)
		}
		if gates, err := s.Gates(ctx, "shop", 2); err != nil || len(gates) != 2 || gates[0].Run != "r3" || len(gates[1].Cases) != 1 {
			t.Errorf("got %+v, %v", gates, err)
		}
		if gate, err := s.Gate(ctx, "none"); gate != nil || err != nil {
			t.Errorf("got %+v, %v", gate, err)
		}
		for run, want := range map[string]string{"": "two", "r1": "one", "r3": ""} {
			if judged, err := s.Level(ctx, "f", run); err != nil || string(judged.Level) != want {
				t.Errorf("for the run %q, got %+v, %v", run, judged, err)
			}
		}
		must(t, s.SaveReplay(ctx, result.Replay{Verdict: result.Fixed, Finding: result.Finding{ID: "f"}}))
		if fixes, err := s.Fixes(ctx, "shop", time.Unix(1, 0)); len(fixes) != 2 || string(fixes[0].Level) != "two" || len(fixes[1].Level) != 0 {
			t.Errorf("got the fixes %+v, %v", fixes, err)
		}
		if document, err := s.Baseline(ctx, "shop"); string(document) != "r3" {
			t.Errorf("got the baseline %q, %v", document, err)
		}
		if all, err := s.Acceptances(ctx, "shop"); len(all) != 1 || all[0].Why != "r3\ufffd" {
			t.Errorf("got %+v, %v", all, err)
		}
		for _, want := range []error{nil, ErrNotFound} {
			if _, err := s.DeleteAcceptance(ctx, "f"); !errors.Is(err, want) {
				t.Errorf("withdrawing gave %v, want %v", err, want)
			}
		}
		must(t, s.BeginGate(ctx, "r4", "shop", ""))
		if run, gate, err := s.Report(ctx, ""); err != nil || run.ID != "r4" || gate.Verdict != result.Inconclusive {
			t.Errorf("after a gate that did not finish, got %+v, %v", gate, err)
		}
	})
}
