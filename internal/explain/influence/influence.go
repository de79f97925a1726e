// Package influence models what each parameter of a finding costs, in the whole request and in each method, after
// Comprex (Velez and others, ICSE 2021) and GLIMPS (ICSE 2022), with traces in the place of their taint analysis.
//
// The arithmetic is in factor.go, regress.go, fit.go and hotspot.go. The experiments are in probe.go and design.go, and go through bench.go.
package influence

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/explain/subject"
	"github.com/gaprof/gaprof/internal/result"
)

const (
	// These shares of the time end the phases: probing, combining, checking, and the test on fresh points.
	probeEnd, coverEnd, checkEnd, testEnd = 0.52, 0.63, 0.75, 0.97
	// If the checks end before outlastEnd, the time up to there may go to measuring their points again.
	outlastEnd = 0.6
	// One sending should take no more than affordableShare of the time, and is given up after patienceShare.
	affordableShare, patienceShare = 0.025, 0.3
	// maxChecks bounds the rounds in which the model meets random points and is fitted again, until it errs by goodEnough.
	maxChecks, goodEnough = 6, 0.05
	// So many points make one round of checks, and the final test. A size has more to be wrong about than a choice.
	choiceChecks, choiceTests = 4, 10
	sizeChecks, sizeTests     = 10, 20
)

// choice is one level of one variable.
type choice struct {
	variable int
	level    int64
}

// study is the search for one finding's model.
type study struct {
	bench
	finding result.Finding
	// gapMS above the twin is slow.
	gapMS    float64
	timesOut bool
	rng      *rand.Rand

	// base is the slow point from which one variable at a time is changed. If unmeasured, none was found, and it is the twin.
	base       point
	baseMS     float64
	unmeasured bool
	// limits say why choices are banned, but for those that the time did not suffice for, which are untried.
	banned          map[choice]bool
	limits, untried []string

	hotspots []hotspot
	model    model
}

// Explain is a subject.Analysis. It adds the influence and, where requests are traced, the hotspots.
func Explain(ctx context.Context, sub *subject.Subject, e *result.Explanation) error {
	return explain(ctx, sub, sub.Lab, e)
}

func explain(ctx context.Context, sub *subject.Subject, l lab, e *result.Explanation) error {
	switch sub.Finding.Kind {
	case result.ColdCache:
		return errors.New("the request is slow only the first time, and a model needs each to be sent several times")
	case result.Contention:
		return errors.New("the request is slow only beside others, and a model is measured with one at a time")
	}
	s := newStudy(ctx, sub, l)
	if len(s.vars) == 0 {
		return errors.New("the finding's requests have no parameter to vary")
	}
	fresh, err := s.run(sub.Until)
	if ctx.Err() == nil {
		if err := l.Configure(ctx, s.original.setting); err != nil {
			sub.Warn(fmt.Sprintf("the app could not be started again with its first options: %v", err))
		}
	}
	if err != nil {
		return err
	}
	e.Influence = s.describe(fresh)
	switch {
	case s.tree.isExact || s.tree.hasMethods():
		e.Hotspots = s.describeHotspots()
	case sub.Source == nil:
		e.Missing = append(e.Missing, result.Missing{Analysis: "hotspots", Reason: "a black box does not show its methods; the model is of latency"})
	default:
		e.Missing = append(e.Missing, result.Missing{Analysis: "hotspots", Reason: "samples do not give a method's time in one request; the model is of latency"})
	}
	return nil
}

func newStudy(ctx context.Context, sub *subject.Subject, l lab) *study {
	f, share := sub.Finding, time.Until(sub.Until)
	s := &study{
		finding: f, gapMS: result.MS(sub.Campaign.Threshold.Gap), timesOut: f.Kind == result.Timeout,
		rng: rand.New(rand.NewPCG(1, 2)), banned: map[choice]bool{},
	}
	impatient := &experiment.Impatient{Lab: l, Patience: time.Duration(patienceShare * float64(share))}
	s.bench = bench{
		space: newSpace(sub.Campaign, f), runner: sub.Runner(ctx, impatient), lab: impatient, configure: l.Configure, arm: sub.Arm(nil), like: experiment.Like(f),
		affordableMS: affordableShare * result.MS(share), index: map[string]*observation{},
	}
	s.setting = s.original.setting
	return s
}

// run makes the experiments, and returns those that played no part in the model.
func (s *study) run(until time.Time) ([]*observation, error) {
	started := time.Now()
	phase := func(end float64) { s.until = started.Add(time.Duration(end * float64(until.Sub(started)))) }
	batch, tests := choiceChecks, choiceTests
	hasSizes := slices.ContainsFunc(s.vars, func(v variable) bool { return v.isSize() })
	if hasSizes {
		batch, tests = sizeChecks, sizeTests
	}
	phase(probeEnd)
	s.probe()
	if usable := len(s.usable()); usable == 0 || (usable == 1 && !s.unmeasured) {
		return nil, cmp.Or(s.err, errors.New("too few requests got a useful response in time; see whether `gaprof replay` still works, and raise --time"))
	}
	s.fit()
	phase(coverEnd)
	s.tryAll(s.cover())
	s.settle(s.usable())
	s.fit()
	phase(checkEnd)
	for round := 0; round < maxChecks && s.isOpen(); round++ {
		before, checks := s.model, s.tryAll(s.sample(batch))
		s.settle(checks)
		s.settle(s.usable())
		off, _, noise := s.errors(checks)
		s.fit()
		isStable := !hasSizes && slices.Equal(before.variables(), s.model.variables()) && len(s.model) <= len(before)
		if isStable || off <= max(goodEnough, 2*noise) {
			break
		}
	}
	phase(outlastEnd)
	s.outlast(s.usable())
	s.fit()

	phase(testEnd)
	var fresh []*observation
	for _, p := range s.inOrder(s.sample(tests)) {
		if !slices.ContainsFunc(fresh, func(o *observation) bool { return s.identity(o.point) == s.identity(p) }) {
			fresh = append(fresh, s.observe(p))
		}
	}
	s.settle(fresh)
	s.outlast(fresh)
	return fresh, s.err
}

func (s *study) inOrder(points []point) []point {
	slices.SortStableFunc(points, s.compareSettings)
	return points
}

func (s *study) tryAll(points []point) (all []*observation) {
	for _, p := range s.inOrder(points) {
		o := s.try(p)
		o.expectedMS, all = s.model.at(s.vars, o.row), append(all, o)
	}
	return all
}

// usable returns the observations that the model is fitted to.
func (s *study) usable() []*observation {
	return slices.DeleteFunc(slices.Clone(s.seen), func(o *observation) bool { return !o.isValid() || !s.allows(o.point) })
}

func (s *study) fit() {
	seen := s.usable()
	var rows []row
	for _, o := range seen {
		rows = append(rows, o.row)
	}
	t := newTable(s.vars, rows)
	s.hotspots = s.tree.hotspots(seen, s.finding.Method)
	for i := range s.hotspots {
		s.hotspots[i].fit(t, seen)
	}
	s.model = total(s.hotspots)
}

// errors returns the model's mean relative error at some observations, with the floor and without, and the same between two sendings.
func (s *study) errors(all []*observation) (floored, plain, noise float64) {
	var n, repeated float64
	for _, o := range all {
		if !o.isValid() {
			continue
		}
		off := math.Abs(s.model.at(s.vars, o.row) - o.ms())
		floored, plain, n = floored+off/max(o.ms(), floorMS), plain+off/max(o.ms(), 0.001), n+1
		if len(o.samples) > 1 {
			noise, repeated = noise+(o.samples[1].ms-o.ms())/max(o.ms(), floorMS), repeated+1
		}
	}
	return floored / max(1, n), plain / max(1, n), noise / max(1, repeated)
}
