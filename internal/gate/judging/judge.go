package judging

import "math"

// Verdict is the judgement on one request.
type Verdict int

// The verdicts, in rising order.
const (
	// Same also covers a request that has become faster.
	Same Verdict = iota
	// Near is within the limit, but by so little that more samples are due.
	Near
	// Hidden is within the limit, but would be past it if the machine's being slower before accounted for all of its time.
	Hidden
	// Noisy is past the limit, by no more than a slower or busier machine may explain.
	Noisy
	// Shared is past the limit, as the other endpoints are, on a machine of which nothing is known.
	Shared
	// Outside is past the limit in its latency, but not in the app's CPU time and waits.
	Outside
	// Slower is past the limit, whatever the machine.
	Slower
	// MoreWork is past the limit in its counts, and takes longer too.
	MoreWork
)

// Passes reports whether the request is shown to be within its limit.
func (v Verdict) Passes() bool { return v <= Near }

// Regresses reports whether it is shown to be past it.
func (v Verdict) Regresses() bool { return v >= Slower }

// Ruling is a verdict with its figures.
type Ruling struct {
	Verdict Verdict
	// Before and After have the same measures.
	Before, After Cost
	// ExpectedMS is what After.LowMS would be had the app not changed: what it was, as far as the evidence
	// allows, and for Hidden the least. From LimitMS on, which always rests on the least, it does not pass.
	ExpectedMS, LimitMS float64
	// Growth is that of the data, which ExpectedMS allows for.
	Growth float64

	isMachine bool
}

// IsPast reports whether the time is past the limit, longer than before, and not accounted for by the machine. That takes
// two signs that agree: the app's CPU time is as it was, and a calibration shows the machine to be busy.
func (r Ruling) IsPast() bool {
	return r.Verdict > Hidden && r.After.LowMS >= r.LimitMS && !r.isMachine
}

// IsRandom reports whether a cost holds a delay of random length.
func (l Limits) IsRandom(c Cost) bool { return c.N > 1 && c.TypicalMS() >= l.RandomRatio*c.MS() }

// Rule judges a request by its costs on two occasions.
func (j Judge) Rule(before, after Cost, limit Limit) Ruling {
	before, after = alike(before, after)
	r := j.rule(before, after, limit)
	// The low time of a delay of random length is itself a matter of chance, so its median must agree.
	isRandom := j.IsRandom(before)
	if isRandom && r.Verdict != MoreWork && after.TypicalMS() < math.Sqrt(limit.Ratio)*r.Growth*before.TypicalMS() {
		most := Near
		if before.NetMS == 0 && before.Machine.Load() >= j.BusyLoad { // or it was the machine that varied
			most = Hidden
		}
		r.Verdict = min(r.Verdict, most)
	}
	if r.Verdict.Passes() && !isRandom && before.LatencyMS > 0 && after.LatencyMS > 0 {
		// A proxy or a blocking system call is in none of the app's own measures.
		then, now := before.outside(), after.outside()
		then.CPUMS, now.CPUMS = 0, 0
		if whole := j.rule(then, now, Limit{max(limit.Ratio, j.RequestRatio), j.GapMS}); whole.Verdict >= Shared {
			r = whole
			r.Verdict = Outside
		}
	}
	isBusy := after.Machine.Load() >= j.BusyLoad
	hasItsCPUTime := after.NetMS > 0 && after.CPUMS < limit.Above(r.Growth*before.CPUMS)
	r.isMachine = isBusy && hasItsCPUTime && (r.Verdict == Noisy || r.Verdict == Outside)
	return r
}

func (j Judge) rule(before, after Cost, limit Limit) Ruling {
	growth := j.Growth(before.Bytes, after.Bytes)
	expected, observed := j.expect(before, after).times(growth), after.MS()
	queued := after.LowMS - observed
	likeliest := min(max(growth*before.MS(), expected.least), expected.most)
	r := Ruling{Before: before, After: after, ExpectedMS: likeliest + queued, LimitMS: limit.Above(expected.least) + queued, Growth: growth}
	isPast := func(share float64) bool { return observed >= limit.part(share).Above(expected.least) }
	doesMore := j.doesMore(before, after, limit.Ratio*growth)
	switch {
	case doesMore && isPast(j.CountedShare):
		r.Verdict = MoreWork
	case observed >= limit.Above(expected.most), isPast(1) && j.computesMore(before, after, limit, growth):
		r.Verdict = Slower
	case isPast(1) && (before.Machine == nil || after.Machine == nil):
		r.Verdict = Shared
	case isPast(1) && observed >= limit.Above(growth*before.MS()):
		r.Verdict = Noisy
	case isPast(1):
		r.Verdict, r.ExpectedMS = Hidden, expected.least+queued
	case doesMore || isPast(j.NearShare):
		r.Verdict = Near
	}
	return r
}

// doesMore reports whether some count has risen by a ratio.
func (j Judge) doesMore(before, after Cost, ratio float64) bool {
	exceeds := func(then, now int64, least float64) bool {
		return then > 0 && float64(now-then) >= least && float64(now) >= ratio*float64(then)
	}
	if before.Inside { // a call tree comes with its statements, so none is a count too
		before.Statements = max(1, before.Statements)
	}
	return exceeds(before.Work, after.Work, j.LeastWork) || exceeds(before.Allocations, after.Allocations, j.LeastWork) ||
		exceeds(before.Statements, after.Statements, j.LeastCount)
}

// computesMore reports whether the rise in CPU time alone takes a request past its limit. No load explains that.
func (j Judge) computesMore(before, after Cost, limit Limit, growth float64) bool {
	cpu, _ := j.machines(before.Machine, after.Machine)
	cpu = cpu.by(j.neighbours(before, after))
	then := growth * before.MS()
	return before.CPUMS > 0 && min(after.CPUMS, after.MS())-growth*cpu.most*before.CPUMS >= limit.Above(then)-then
}
