package store

import (
	"testing"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/store/storetest"
)

func TestAReportSaysWhatIsAcceptedOrFixed(t *testing.T) {
	storetest.Each(t, func(t *testing.T, address string) {
		s := opened(t, address)
		resolution := func() result.Resolution {
			run, _, err := s.Report(t.Context(), "0")
			must(t, err)
			if r := run.Findings[0].Resolution; r != nil {
				return result.Resolution{State: r.State, Why: r.Why, MS: r.MS}
			}
			return result.Resolution{}
		}
		for _, c := range []struct {
			events []string
			want   result.Resolution
		}{
			{[]string{"seen"}, result.Resolution{}},
			{[]string{"seen", "accept"}, result.Resolution{State: result.Accepted, Why: "rare"}},
			{[]string{"seen", "accept", "worse"}, result.Resolution{}},
			{[]string{"seen", "fixed"}, result.Resolution{State: result.Fixed}},
			{[]string{"seen", "replay fixed", "seen"}, result.Resolution{}},
		} {
			forget(t, s)
			nightly(t, s, c.events...)
			equal(t, "resolution", resolution(), c.want)
		}
		replay := result.Replay{Verdict: result.Fixed, Finding: result.Finding{ID: "f"}, Slow: result.Side{MedianMS: 2}, Worst: &result.Side{MedianMS: 3.5}}
		must(t, s.SaveReplay(t.Context(), replay))
		equal(t, "resolution after a replay", resolution(), result.Resolution{State: result.Fixed, MS: 3.5})
	})
}
