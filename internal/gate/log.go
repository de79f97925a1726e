package gate

import (
	"cmp"
	"slices"

	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/gate/baseline"
	"github.com/gaprof/gaprof/internal/gate/judging"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// These are the shares of the time that calibration may take, while costs are measured and during the search.
const (
	calibrateInRounds = 0.1
	calibrateInSearch = 0.025
)

// series is the readings of one sequence, each with the calibrator's mark.
type series struct {
	seq      workload.Sequence
	readings []judging.Reading
	marks    []int
}

func (s *series) add(r judging.Reading, mark int) {
	s.readings, s.marks = append(s.readings, r), append(s.marks, mark)
}

// dropUntraced forgets the readings without a call tree, if there are others. A proof also
// sends requests untraced, and their latencies hold all the noise that CPU time leaves out.
func (s *series) dropUntraced() {
	var traced series
	for i, r := range s.readings {
		if r.InsideMS > 0 || r.Outcome == traces.TimedOut || r.IsServerError() {
			traced.add(r, s.marks[i])
		}
	}
	if slices.ContainsFunc(traced.readings, func(r judging.Reading) bool { return r.InsideMS > 0 }) {
		s.readings, s.marks = traced.readings, traced.marks
	}
}

// typical returns the reading of median latency. There must be one.
func (s *series) typical() judging.Reading {
	sorted := slices.SortedFunc(slices.Values(s.readings), func(a, b judging.Reading) int { return cmp.Compare(a.LatencyMS, b.LatencyMS) })
	return sorted[(len(sorted)-1)/2]
}

// request is one request with those that it depends on, and every time that it was sent.
type request struct {
	series
	// slow is the evidence of its first sending that took as long as the campaign's gap.
	slow *traces.Measurement
}

// log has every request that a gate sent, for whatever purpose.
type log struct {
	// campaign is the search's, which binds its workload when it reaches the app.
	campaign   *campaign.Campaign
	limits     judging.Limits
	calibrator *experiment.Calibrator
	byHash     map[uint64]*request
	// byEndpoint has the requests in the order of their first sending.
	byEndpoint map[int][]*request
	// off has the endpoints that a search switched off. They are not sent again.
	off map[string]bool
}

func newLog(c *campaign.Campaign, calibrator *experiment.Calibrator) *log {
	return &log{c, judging.DefaultLimits(c.Threshold), calibrator, map[uint64]*request{}, map[int][]*request{}, map[string]bool{}}
}

// add enters a sequence that a search has sent.
func (l *log) add(seq workload.Sequence, steps []traces.Measurement) {
	l.addBeside(result.Sharing{}, seq, steps)
}

func (l *log) addBeside(sharing result.Sharing, seq workload.Sequence, steps []traces.Measurement) {
	w := l.campaign.Workload
	if !w.Holds(seq) {
		return
	}
	for i, m := range steps {
		if m.Outcome == traces.Skipped {
			continue
		}
		chain := w.Chain(seq[:i+1])
		key := w.Hash(chain)
		r := l.byHash[key]
		if r == nil {
			r = &request{series: series{seq: chain}}
			l.byHash[key], l.byEndpoint[seq[i].Endpoint] = r, append(l.byEndpoint[seq[i].Endpoint], r)
		}
		reading := judging.Read(m)
		reading.Sharing = sharing
		isMixed := len(r.readings) > 0 && (reading.InsideMS > 0) != (r.readings[0].InsideMS > 0)
		r.add(reading, l.calibrator.Mark())
		if isMixed {
			r.dropUntraced()
		}
		if r.slow == nil && m.Time >= l.campaign.Threshold.Gap {
			r.slow = &steps[i]
		}
	}
}

// find returns the request that ends a sequence. If that was never sent, it has no readings.
func (l *log) find(seq workload.Sequence) *request {
	w := l.campaign.Workload
	return cmp.Or(l.byHash[w.Hash(w.Chain(seq))], &request{series: series{seq: seq}})
}

// cost sums up a series that is not empty.
func (l *log) cost(s *series) judging.Cost {
	cost := l.limits.Summarise(s.readings, l.calibrator.Between(s.marks[0], s.marks[len(s.marks)-1]))
	if !cost.Sharing.IsKnown() { // the search sent it, at any state of the cores
		cost.Sharing = l.calibrator.Cores().Range()
	}
	return cost
}

// pinned returns a series that is not empty as a baseline keeps it.
func (l *log) pinned(s *series) baseline.Probe {
	typical := s.typical()
	p := baseline.Probe{
		Requests: baseline.Write(l.campaign.Workload, s.seq),
		Outcome:  typical.Outcome, Status: typical.Status, Content: typical.Content, Cost: l.cost(s),
	}
	for _, r := range s.readings {
		if r.IsServerError() {
			p.Errors++
		}
	}
	return p
}
