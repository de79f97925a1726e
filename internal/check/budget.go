package check

import (
	"math"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/stats"
	"github.com/gaprof/gaprof/workload"
)

// What a run needs: requests for each endpoint with parameters, and never fewer than leastRequests in all.
const (
	fewestEach, mostEach = 100, 250
	leastRequests        = 1000
)

func estimate(c *campaign.Campaign, w workload.Workload, lines []result.Checked) result.Budget {
	b := result.Budget{Has: result.Amount{Requests: c.Requests, Seconds: c.Time.Seconds()}}
	var times []float64
	for i, line := range lines {
		if len(w[i].Parameters) > 0 {
			b.Searched++
		}
		if line.Status != 0 && !line.TimedOut {
			times = append(times, line.MS)
		}
	}
	each := 0.0
	if times != nil { // the median, since each endpoint's first request may have met a cold cache or JIT
		each = stats.Median(times) / 1000 / float64(c.Users)
	}
	if c.Rate > 0 {
		each = max(each, 1/c.Rate)
	}
	amount := func(perEndpoint int) result.Amount {
		requests := max(leastRequests, perEndpoint*b.Searched)
		return result.Amount{Requests: requests, Seconds: math.Ceil(float64(requests) * each)}
	}
	b.Least, b.Ample = amount(fewestEach), amount(mostEach)
	b.Enough = b.Has.Requests >= b.Least.Requests && b.Has.Seconds >= b.Least.Seconds
	return b
}
