package check

import (
	"math"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/workload"
)

// What a run needs: requests for each endpoint with parameters, and never fewer than leastRequests in all.
const (
	fewestEach, mostEach = 100, 250
	leastRequests        = 1000
)

// Budget sets what a run of the campaign will need beside what it has.
type Budget struct {
	// Searched counts the endpoints that have parameters.
	Searched int `json:"endpoints_with_parameters"`
	// Least is enough for most bottlenecks, and Ample for those that take a rare input.
	Least Amount `json:"least"`
	Ample Amount `json:"ample"`
	Has   Amount `json:"has"`
	// Enough says that Has covers Least.
	Enough bool `json:"enough"`
}

// Amount is a number of requests, and a time. An estimated time is that of plain requests: slow ones add to it.
type Amount struct {
	Requests int     `json:"requests"`
	Seconds  float64 `json:"seconds"`
}

func estimate(c *campaign.Campaign, w workload.Workload, lines []Endpoint) Budget {
	b := Budget{Has: Amount{c.Requests, c.Time.Seconds()}}
	var totalMS, answered float64
	for i, line := range lines {
		if len(w[i].Parameters) > 0 {
			b.Searched++
		}
		if line.Status != 0 && !line.TimedOut {
			totalMS, answered = totalMS+line.MS, answered+1
		}
	}
	each := totalMS / 1000 / max(answered, 1) / float64(c.Users)
	if c.Rate > 0 {
		each = max(each, 1/c.Rate)
	}
	amount := func(perEndpoint int) Amount {
		requests := max(leastRequests, perEndpoint*b.Searched)
		return Amount{requests, math.Ceil(float64(requests) * each)}
	}
	b.Least, b.Ample = amount(fewestEach), amount(mostEach)
	b.Enough = b.Has.Requests >= b.Least.Requests && b.Has.Seconds >= b.Least.Seconds
	return b
}
