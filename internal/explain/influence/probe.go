package influence

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gaprof/gaprof/internal/result"
)

const (
	// maxHalvings finds a cliff exactly in a range of a million.
	maxHalvings = 20
	// flat is the exponent below which a time does not count as growing with a size.
	flat = 0.3

	// These are shares of what one sending may take.
	// baseShare is the aim for the point that experiments start from, so that a value which costs several times more is still affordable.
	baseShare = 1.0 / 8
	// Past suspectShare, sizes that the finding does not name are tried small, and past skipShare the slow point is not sent as it is.
	suspectShare, skipShare = 1.0 / 4, 1.0 / 2
	// A climb ends at topShare, since its next step would overshoot. A scout under scoutShare is too quick to extrapolate from.
	topShare, scoutShare = 2.0 / 3, 1.0 / 10

	// A size rises by at most maxStep at a time, and by at least idleStep once it has shown that it costs nothing.
	maxStep, idleStep = 4.0, 8.0
	// headroom is the margin on a measured time or exponent. The exponent of an exponential cost keeps rising.
	headroom = 1.5
	// strippedShare of the twin's time is the most that may remain, if its optional fields are what it spends that on.
	strippedShare = 1.0 / 3
	// A step of a ladder that multiplies the time by more than steepStep may hide a cliff.
	steepStep = 2.0
)

// probe changes one variable at a time, from a slow point. It shows which methods each reaches, and which values are too expensive to try.
func (s *study) probe() {
	s.base, s.baseMS = s.slow, s.finding.Slow.MedianMS
	if s.finding.Fast.MedianMS > baseShare*s.affordableMS {
		s.strip()
	}
	twin := s.try(s.twin)
	isSlow := func(o *observation) bool {
		return o.isValid() && (!twin.isValid() || o.ms() >= twin.ms()+s.gapMS)
	}
	if s.baseMS < skipShare*s.affordableMS && !s.timesOut {
		o := s.try(s.base)
		s.rebase(o)
		s.timesOut = o.overran
	}
	ladders := map[int][]*observation{}
	for i, v := range s.vars {
		if v.isSize() && v.isOwn {
			ladders[i] = s.climb(s.base, i, isSlow)
			s.cheapen(ladders[i], isSlow)
		}
	}
	// A size that the finding does not name may still be what makes it expensive, by its default too.
	small := s.smallest(func(i int) bool { return !s.vars[i].isOwn })
	for i, v := range s.vars {
		if v.isSize() && !v.isOwn && s.baseMS > suspectShare*s.affordableMS && !s.timesOut {
			ladders[i] = s.climb(small, i, isSlow)
			s.cheapen(ladders[i], isSlow)
		}
	}
	s.secureBase(twin)
	for _, isOwn := range []bool{true, false} {
		for i, v := range s.vars {
			if _, isDone := ladders[i]; v.isOwn == isOwn && v.isSize() && !isDone {
				ladders[i] = s.climb(s.base, i, isSlow)
			} else if v.isOwn == isOwn && !v.isSize() {
				s.tryLevels(i)
			}
		}
	}
	for i := range s.vars {
		s.bisect(i, ladders[i])
	}
}

// smallest returns the base with some of its sizes at their cheap ends.
func (s *study) smallest(isChosen func(int) bool) point {
	p := s.base
	for i, v := range s.vars {
		if from, _ := s.ends(i); v.isSize() && isChosen(i) {
			p = s.with(p, i, from)
		}
	}
	return p
}

// strip leaves out of an expensive finding the optional fields that it does not name, if they are what its twin spends
// its time on. Its run may have had no time for that. They are tried again, one by one.
func (s *study) strip() {
	slow, twin := s.slow, s.twin
	for i, v := range s.vars {
		if v.isPresence && !v.isOwn && s.isSent(slow, i) {
			slow, twin = s.with(slow, i, 0), s.with(twin, i, 0)
		}
	}
	if o := s.try(twin); o.isValid() && !s.exceeds(o, s.finding.Fast.MedianMS*strippedShare) {
		s.base, s.twin = slow, twin
	}
}

func (s *study) rebase(o *observation) {
	if o.isValid() {
		s.base, s.baseMS = o.point, o.ms()
	}
}

// secureBase falls back on the twin if no slow point can be measured.
func (s *study) secureBase(twin *observation) {
	if !s.timesOut || !slices.Equal(s.base, s.slow) {
		if o := s.try(s.base); !o.overran {
			s.rebase(o)
			s.affordableMS = max(s.affordableMS, headroom*s.baseMS)
			return
		}
	}
	s.base = s.twin
	s.rebase(twin)
	s.unmeasured = true
	for i, v := range s.vars {
		if s.slow[i] != s.twin[i] && v.isOwn && !v.isSize() {
			s.ban(i, s.slow[i], &observation{overran: true})
		}
	}
}

// ends returns the cheap end of a size and the other one. If the twin's is the larger, the slow request's is as far as it goes.
func (s *study) ends(i int) (from, to int64) {
	if s.twin[i] > s.slow[i] {
		return s.vars[i].high, s.slow[i]
	}
	return s.vars[i].low, s.vars[i].high
}

// climb measures a size from its cheap end on, in steps that shrink as the time grows, and narrows it to what was affordable.
func (s *study) climb(origin point, i int, isSlow func(*observation) bool) (ladder []*observation) {
	v := &s.vars[i]
	from, to := s.ends(i)
	direction := int64(cmp.Compare(to, from))
	// The distance from the cheap end, counted from 1.
	rung := func(value int64) float64 { return float64((value-from)*direction + 1) }
	reached, growth := from, 0.0
	for value := from; ; {
		o := s.try(s.with(origin, i, value))
		if o.overran || !o.wasSent() {
			break
		}
		ratio := maxStep
		reached = value
		if o.isValid() {
			if n := len(ladder); n > 0 {
				growth = math.Log((o.ms()+floorMS)/(ladder[n-1].ms()+floorMS)) / math.Log(rung(value)/rung(ladder[n-1].point[i]))
			}
			ladder = append(ladder, o)
			if growth > flat && isSlow(o) && s.exceeds(o, topShare*s.affordableMS) {
				break
			}
			ratio = min(ratio, max(1+0.5/max(1, growth), math.Pow(s.affordableMS/(o.ms()+floorMS), 1/(headroom*max(growth, flat)))))
		}
		if value == to {
			break
		}
		if growth <= flat && len(ladder) > 1 && !v.isOwn {
			ratio = max(idleStep, math.Sqrt(rung(to)/rung(value)))
		}
		next := max(rung(value)+1, math.Round(rung(value)*ratio))
		switch stop := s.base[i]; {
		case rung(stop) > rung(value) && rung(stop) <= next:
			value = stop
		case rung(to) <= next:
			value = to
		default:
			value = from + direction*int64(next-1)
		}
	}
	if len(ladder) == 0 {
		from, reached = s.base[i], s.base[i]
	} else if reached != to {
		s.limits = append(s.limits, fmt.Sprintf("%s was not tried beyond %s, for lack of time.", v.name, v.format(reached)))
	}
	v.low, v.high = min(from, reached), max(from, reached)
	return ladder
}

// cheapen moves the base of an expensive finding to a point that is still slow, but leaves time for more experiments.
func (s *study) cheapen(ladder []*observation, isSlow func(*observation) bool) {
	aim := baseShare * s.affordableMS
	distance := func(ms float64) float64 { return math.Abs(math.Log(ms / aim)) }
	for _, o := range ladder {
		if isSlow(o) && headroom*o.ms() < s.baseMS && distance(o.ms()) < distance(s.baseMS) {
			s.rebase(o)
		}
	}
}

// tryLevels measures the other levels of a choice. Those that the finding does not have are first sent with the smallest sizes.
func (s *study) tryLevels(i int) {
	small := s.smallest(func(i int) bool { return s.vars[i].isOwn || s.base[i] != s.slow[i] })
	for _, level := range s.vars[i].levels {
		if s.banned[choice{i, level}] || (s.vars[i].isPresence && level == 1 && s.hasChildren(i)) { // their probes send it
			continue
		}
		if level != s.slow[i] && level != s.twin[i] {
			usual, scout := s.try(small), s.try(s.with(small, i, level))
			canExtrapolate := scout.isValid() && usual.isValid() && scout.ms() > scoutShare*s.affordableMS
			if scout.overran || (canExtrapolate && scout.ms()/usual.ms()*s.baseMS > result.MS(s.lab.Patience)) {
				s.ban(i, level, scout)
				continue
			}
		}
		o := s.try(s.with(s.base, i, level))
		isUnaffordable := !o.isValid() || (level != s.base[i] && s.exceeds(o, s.affordableMS))
		if isUnaffordable && !o.isUseless {
			s.ban(i, level, o)
		}
	}
}

// ban keeps a level out of further experiments and out of the model, because of an observation.
func (s *study) ban(i int, level int64, o *observation) {
	v := &s.vars[i]
	if (level == s.base[i] && s.isSent(s.base, i)) || level == s.twin[i] {
		return
	}
	s.banned[choice{i, level}] = true
	switch {
	case o.overran:
		s.limits = append(s.limits, v.show(level)+" took too long to wait for.")
	case o.isValid():
		s.limits = append(s.limits, fmt.Sprintf("%s took %.0f ms, and was not tried further.", v.show(level), o.ms()))
	default:
		s.untried = append(s.untried, v.show(level))
	}
}

// bisect halves the steepest step of a ladder, until none more than doubles the time or a cliff is found exactly.
func (s *study) bisect(i int, ladder []*observation) {
	for range maxHalvings {
		steepest, most := 0, steepStep
		for n := 1; n < len(ladder); n++ {
			a, b := ladder[n-1], ladder[n]
			if jump := (max(a.ms(), b.ms()) + floorMS) / (min(a.ms(), b.ms()) + floorMS); jump > most && max(a.point[i]-b.point[i], b.point[i]-a.point[i]) > 1 {
				steepest, most = n, jump
			}
		}
		if steepest == 0 {
			return
		}
		a, b := ladder[steepest-1].point, ladder[steepest].point
		o := s.try(s.with(a, i, a[i]+(b[i]-a[i])/2))
		if !o.isValid() {
			return
		}
		ladder = slices.Insert(ladder, steepest, o)
	}
}
