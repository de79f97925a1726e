package analyze

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
)

const (
	// maxEndpoints are told apart. The traces of any more are pooled.
	maxEndpoints = 2000
	// maxWeight bounds the sample, in nodes. Each may become a context of 300 bytes in mining.
	maxWeight = 200_000
	// traceWeight is added to a trace's nodes for its row in FastICA's matrix. It allows 10,000 small traces.
	traceWeight = 16
	// maxSlowest are kept of each endpoint, so that a rare slow input is not left to chance.
	maxSlowest = 32
	// minQuota is the fewest traces that still show a contrast.
	minQuota = 4
)

// sample keeps a bounded number of traces for each endpoint. The same files give the same sample.
type sample struct {
	endpoints []*endpoint
	byName    map[string]*endpoint
	// quota is how many random traces an endpoint may keep. It falls as the sample fills.
	quota, weight int
	rng           *rand.Rand
}

type endpoint struct {
	result.Coverage
	// slowest is in descending order. random is a uniform sample of all the others, of which there were so many.
	slowest, random []traces.Measurement
	others          int
}

func newSample() *sample {
	return &sample{byName: map[string]*endpoint{}, quota: maxWeight / traceWeight, rng: rand.New(rand.NewPCG(1, 1))}
}

func weight(m traces.Measurement) int { return len(m.Trace.Nodes) + len(m.SQL) + traceWeight }

// add offers a trace. Only a Useful one shows what its endpoint ordinarily costs.
func (s *sample) add(name string, evidence traces.Evidence, outcome traces.Outcome) {
	e, m := s.endpoint(name), traces.Measurement{Outcome: outcome, Time: evidence.Trace.Nodes[0].Time, Evidence: evidence}
	e.Sent, e.SlowestMS = e.Sent+1, max(e.SlowestMS, result.MS(m.Time))
	if outcome == traces.Useful {
		e.Useful++
	}
	if s.weight > 3*maxWeight/2 && len(e.random) < s.quota {
		return // even the least quota is too much, with so many large traces
	}
	at, _ := slices.BinarySearchFunc(e.slowest, m, func(a, b traces.Measurement) int { return cmp.Or(cmp.Compare(b.Time, a.Time), -1) })
	e.slowest, s.weight = slices.Insert(e.slowest, at, m), s.weight+weight(m)
	s.trim(e)
	for s.weight > maxWeight && s.quota > minQuota {
		s.quota = max(minQuota, s.quota*7/8)
		for _, e := range s.endpoints {
			s.trim(e)
		}
	}
}

// trim holds an endpoint to the quota, by reservoir sampling.
func (s *sample) trim(e *endpoint) {
	for len(e.slowest) > min(maxSlowest, s.quota) {
		last := len(e.slowest) - 1
		m := e.slowest[last]
		e.slowest, e.others = slices.Delete(e.slowest, last, last+1), e.others+1
		if len(e.random) < s.quota {
			e.random = append(e.random, m)
			continue
		}
		if at := s.rng.IntN(e.others); at < len(e.random) {
			m, e.random[at] = e.random[at], m
		}
		s.weight -= weight(m)
	}
	for len(e.random) > s.quota {
		at, last := s.rng.IntN(len(e.random)), len(e.random)-1
		s.weight -= weight(e.random[at])
		e.random[at] = e.random[last]
		e.random = slices.Delete(e.random, last, last+1)
	}
}

func (s *sample) endpoint(name string) *endpoint {
	if s.byName[name] == nil && len(s.endpoints) >= maxEndpoints {
		name = "other endpoints"
	}
	e := s.byName[name]
	if e == nil {
		e = &endpoint{Coverage: result.Coverage{Endpoint: name, Statuses: map[int]int{}}}
		s.byName[name], s.endpoints = e, append(s.endpoints, e)
	}
	return e
}
