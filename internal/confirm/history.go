package confirm

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/shrink"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// This file asks the search's measurements what would otherwise take a sending.

// chainHash returns the hash of a row's request with the earlier ones that it depends on.
func (p *Prover) chainHash(row *mining.Row) uint64 {
	if _, ok := p.hashes[row]; !ok {
		p.hashes[row] = p.Workload.Hash(p.Workload.Chain(row.Prefix))
	}
	return p.hashes[row]
}

// review gives a suspect what its endpoint's rows say: the usual time, and the cases that were fast when the search sent them again.
func (p *Prover) review(s *suspect) {
	var times experiment.Times
	latest := map[uint64]*mining.Row{}
	for _, row := range p.table.Rows(s.Endpoint) {
		latest[p.chainHash(row)] = row
	}
	for _, row := range p.table.Ordinary(s.Endpoint) {
		times = append(times, row.Served)
	}
	const quickerFifth = 0.2
	s.usual, s.refuted = times.Quantile(quickerFifth), map[*mining.Row]bool{}
	for _, c := range s.Cases {
		again := latest[p.chainHash(c.Row)]
		isFast := again.Outcome == c.Outcome && again.Status == c.Status && !p.Threshold.Separates(p.table.CostIn(s.Suspect, again), s.Baseline)
		if isFast && !s.Constant && c.Outcome != traces.TimedOut {
			s.refuted[c.Row], p.resent[c.Row] = true, true
			p.table.RepeatAs(c.Row, again)
		}
	}
}

// endOf returns how a row's request ended, for Measurement.Comparable.
func endOf(row *mining.Row) traces.Measurement {
	return traces.Measurement{Outcome: row.Outcome, Status: row.Status}
}

// history sorts the requests that went to a reproducer's endpoint, from the search and from the reproducer itself.
func (w *reproducer) history() (h shrink.History) {
	rows, s := w.table.Rows(w.suspect.Endpoint), w.suspect
	like := w.slow.Measurement
	if ordinary := w.table.Ordinary(s.Endpoint); len(ordinary) > 0 && like.Outcome != traces.Failed {
		like = endOf(ordinary[0])
	}
	add := func(r workload.Request, end traces.Measurement, cost time.Duration, isOtherStatement bool) {
		switch extra := cost - s.Baseline; {
		case extra >= w.leastExtra() && !isOtherStatement:
			h.Slow = append(h.Slow, r)
		case !end.Comparable(like):
		case 4*extra < w.slow.cost-s.Baseline:
			h.Fast = append(h.Fast, r)
		default:
			h.Middling = append(h.Middling, r)
		}
	}
	statements := map[*mining.Row]string{}
	for _, c := range s.Cases {
		statements[c.Row] = c.SQL
	}
	for _, row := range rows {
		// A time-out is the only sign of its own cause: any other slow request may have another.
		isOther := statements[row] != w.c.SQL && w.c.SQL != "" && statements[row] != ""
		isOther = isOther || (w.slow.Outcome == traces.TimedOut && row.Outcome != traces.TimedOut)
		if !s.refuted[row] {
			add(row.Request(), endOf(row), w.table.CostIn(s.Suspect, row), isOther)
		}
	}
	for _, hash := range slices.Sorted(maps.Keys(w.readings)) {
		if r := w.readings[hash]; r.WasSent() {
			add(r.Sequence.Last(), r.Measurement, r.cost, false)
		}
	}
	return h
}

// chance estimates how often the suspect is slow without the value that a twin changes, by Laplace's rule of succession.
func (c *contrast) chance() float64 {
	e, slow, fast := c.workload[c.suspect.Endpoint], c.slow.Sequence.Last(), c.fastSequence().Last()
	lacksValue := func(r workload.Request) bool {
		if c.isStateful() {
			return true
		}
		distance := e.DistanceAt(r, slow, c.twin.Place)
		return !e.Active(r.Values, c.twin.Place) || (distance > 0 && e.DistanceAt(r, fast, c.twin.Place) <= distance)
	}
	// The twin is sent twice, and is fast both times if the proof holds.
	slowRows, rows := 0.0, 2.0
	for _, row := range c.table.Rows(c.suspect.Endpoint) {
		if row == c.c.Row || !lacksValue(row.Request()) {
			continue
		}
		rows++
		if !c.Policy.Separates(c.slow.cost, c.table.CostIn(c.suspect.Suspect, row)) {
			slowRows++
		}
	}
	return (slowRows + 1) / (rows + 2)
}

// isStateful reports whether the twin differs in its earlier requests.
func (c *contrast) isStateful() bool { return c.twin.Earlier || c.twin.Removal != shrink.NoRemoval }

// hasVaried reports whether the suspect's counts have been high for a request, and then not borne out. An endpoint's first request may do that.
func (c *contrast) hasVaried() bool {
	s, first := c.suspect, c.table.Rows(c.suspect.Endpoint)[0]
	fell := s.notRepeated()
	for _, v := range s.verdicts {
		if v.check == aloneCheck && v.ruling == unproved {
			fell = append(fell, v.c)
		}
	}
	return slices.ContainsFunc(fell, func(other mining.Case) bool { return other.Counted && other.Row != first })
}

const (
	// A request of hugeTime or more is sent only where nothing smaller will do.
	hugeTime = 5 * time.Second
	// One that takes runawayFactor times as long as a reproducer adds nothing to it that is worth the wait.
	runawayFactor = 4
)

// mayRunAway reports whether a request is more like one that took far longer than the reproducer than like any other that was sent.
func (w *reproducer) mayRunAway(r workload.Request) bool {
	if w.slow.Outcome == traces.TimedOut {
		return false
	}
	e, rows := w.workload[r.Endpoint], w.table.Rows(r.Endpoint)
	ranAway := func(row *mining.Row) bool {
		return row.Outcome == traces.TimedOut || row.Served >= max(hugeTime, runawayFactor*w.slow.total)
	}
	if !slices.ContainsFunc(rows, ranAway) {
		return false
	}
	toRunaway, toOther := math.Inf(1), e.Distance(r, w.slow.Sequence.Last())
	for _, row := range rows {
		if distance := e.Distance(r, row.Request()); ranAway(row) {
			toRunaway = min(toRunaway, distance)
		} else {
			toOther = min(toOther, distance)
		}
	}
	return toRunaway < toOther
}
