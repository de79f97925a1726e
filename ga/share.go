package ga

import (
	"math"
	"slices"
	"time"

	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// share grows with the requests that it takes to cover an endpoint: its longest
// choice or range, or the combinations of its three largest parameters.
func (t *Tuning) share(e *workload.Endpoint, hasWrites bool) float64 {
	needed, counts := 1.0, []float64{1, 1, 1}
	for _, p := range e.Parameters {
		if !p.Arbitrary() {
			needed, counts = max(needed, float64(p.Count())), append(counts, float64(p.Levels()))
		}
	}
	slices.Sort(counts)
	slices.Reverse(counts)
	share := 1 + min(t.MostShare, max(needed-1, counts[0]*counts[1]*counts[2]-1, float64(len(e.Parameters))))
	if hasWrites {
		share += t.LeastShare
	}
	return share
}

// noteValues gives an endpoint that has only failed new chances if it has gained a value. level is the others' progress.
func (s *space) noteValues(level float64) {
	var values int64
	for _, p := range s.endpoint.Parameters {
		values += p.Count()
	}
	if values != s.values && s.failures > 0 {
		s.failures, s.start, s.cost = 0, level, 0
	}
	s.values = values
}

// breadthOf counts the values that an endpoint can be sent with. One long list opens no combinations, so each parameter counts for a few.
func breadthOf(e *workload.Endpoint) float64 {
	const mostEach, wide = 10, 40
	var levels int64
	for _, p := range e.Parameters {
		if !p.Arbitrary() {
			levels += min(p.Levels(), mostEach)
		}
	}
	return float64(min(max(levels, mostEach/2), wide)) / wide
}

// price is what a usual request costs, in quick requests.
func (s *space) price() float64 { return 1 + float64(s.route.usual)/float64(s.tuning.TimePrice) }

// progress is how much of its share the endpoint has had.
func (s *space) progress() float64 { return s.start + (s.cost+float64(s.drawn)*s.price())/s.weight }

// skip notes a request that was not sent. One that lacked a saved value is charged, or its endpoint would stay due for ever.
func (s *space) skip(isCharged bool) {
	s.drawn, s.isInFlight = 0, false
	if isCharged {
		s.cost++
		s.skips++
	}
}

// charge adds a request to what the endpoint has had. Each failure of an endpoint that only fails counts more than the last.
func (s *space) charge(m traces.Measurement, extra time.Duration) {
	s.drawn, s.isInFlight = 0, false
	s.sent++
	if m.Outcome == traces.Failed && !s.hasSucceeded {
		s.failures++
	} else {
		s.failures = 0
	}
	overdue := math.Pow(2, float64(max(0, s.failures-mostFailures)))
	s.cost += overdue*s.price() + min(s.tuning.MostCharged*s.price(), float64(extra)/float64(s.tuning.TimePrice))
}
