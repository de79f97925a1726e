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
		// The last night could not measure the case, and the first is stored twice.
		for _, night := range []struct {
			run, level string
			at         int64
		}{{"r1", "zero", 1}, {"r1", "one", 1}, {"r2", "two", 2}, {"r3", "", 3}} {
			cases := []result.Case{{Finding: "f", Verdict: result.Pass, State: result.Known, Level: []byte(night.level)}}
			err = errors.Join(err,
				s.Save(ctx, &result.Run{Summary: result.Summary{ID: night.run, Campaign: "shop"}}, Setup{}, nil),
				s.SaveGate(ctx, &result.Gate{Run: night.run, Campaign: "shop", Started: time.Unix(night.at, 0), Cases: cases}),
				s.SaveBaseline(ctx, "shop", []byte(night.run)),
				s.SaveAcceptance(ctx, result.Acceptance{Finding: "f", Campaign: "shop", Why: night.run + "\x00"}))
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
		if campaign, level, err := s.Level(ctx, "f"); campaign != "shop" || string(level) != "two" {
			t.Errorf("got the level %q of %q, %v", level, campaign, err)
		}
		if document, err := s.Baseline(ctx, "shop"); string(document) != "r3" {
			t.Errorf("got the baseline %q, %v", document, err)
		}
		if all, err := s.Acceptances(ctx, "shop"); len(all) != 1 || all[0].Why != "r3\ufffd" {
			t.Errorf("got %+v, %v", all, err)
		}
	})
}
