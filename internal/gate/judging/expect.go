package judging

import "github.com/gaprof/gaprof/internal/result"

// span is a quantity that the evidence leaves between two values.
type span struct{ least, most float64 }

func (s span) times(factor float64) span { return span{s.least * factor, s.most * factor} }
func (s span) by(other span) span        { return span{s.least * other.least, s.most * other.most} }
func (s span) plus(other span) span      { return span{s.least + other.least, s.most + other.most} }

// Judge compares costs of one occasion with those of another.
type Judge struct {
	Limits
	// Common is how many times as long as before the typical endpoint takes, and 0 if that is not known. It is no
	// evidence about the machine, since all endpoints share code too. It can leave a verdict open, and never makes a pass.
	Common float64
	// Calm is the best sharing that the cores have shown on this occasion, and 0 if that is not known.
	Calm float64
}

// machines returns how many times as long as before the same work takes: in CPU time, and
// on the clock for work that is too long to slip between that of other processes.
func (j Judge) machines(then, now *result.Machine) (cpu, clock span) {
	common := j.Common
	if common == 0 {
		common = 1
	}
	if then == nil || now == nil {
		unknown := span{1, max(1, common)}
		return unknown, unknown
	}
	speed := 1.0
	if then.IdleMS > 0 {
		speed = now.IdleMS / then.IdleMS
	}
	// A local port may lead to another machine, so a change of speed counts only as far as the app's endpoints show it too.
	cpu = span{min(speed, max(1, common)), max(speed, min(1, common))}
	if now.Load() >= j.BusyLoad {
		cpu.most *= j.BusyCPU
	}
	return cpu, span{min(now.LowMS/then.LowMS, now.MedianMS/then.MedianMS), now.MedianMS / then.LowMS}
}

// expect returns what an unchanged request would take now. The costs must be alike. Its time has three parts:
// CPU time, which follows the machine; sleep, which no machine shortens; and a rest that may be either.
func (j Judge) expect(before, after Cost) span {
	cpuFactor, clock := j.machines(before.Machine, after.Machine)
	cpu := min(before.CPUMS, before.MS())
	sleep := min(before.WaitMS, before.MS()-cpu)
	rest := before.MS() - cpu - sleep

	restFactor := span{min(1, cpuFactor.least), max(1, cpuFactor.most, clock.most)}
	if rest+cpu >= j.SliceMS {
		restFactor.least = 1 - j.loadShare(before)*(1-min(1, clock.least))
	}
	if before.NetMS == 0 { // the waits for a processor are in the time
		cpuFactor.most = max(cpuFactor.most, clock.most)
		if cpu >= j.SliceMS && before.Machine != nil && after.Machine != nil {
			cpuFactor.least = max(cpuFactor.least, clock.least)
		}
	}
	expected := cpuFactor.times(cpu).plus(restFactor.times(rest)).by(j.neighbours(before, after)).plus(span{sleep, sleep})
	// Whatever has waited must wake up, and on a busy machine then stands in line.
	if load := after.Machine.Load(); load >= j.BusyLoad && (before.NetMS == 0 || 10*(sleep+rest) > cpu) {
		expected.most += load * j.SliceMS
	}
	return expected
}

// loadShare is the most of a request's time that followed the load of the machine. If
// the calibration's time varied with the load and the request's did not, it was asleep.
func (j Judge) loadShare(c Cost) float64 {
	if c.N < 3 || c.Machine == nil || c.Machine.Load() < j.BusyLoad || c.Machine.MedianMS == c.Machine.LowMS {
		return 1
	}
	return min(1, j.SpreadMargin*(c.MedianMS/c.LowMS-1)/(c.Machine.MedianMS/c.Machine.LowMS-1))
}

// Growth is how many times as much data a response holds as before, and at least 1. More data at the same cost for each row is no regression.
func (l Limits) Growth(before, after int64) float64 {
	if before == 0 {
		return 1
	}
	return max(1, (float64(after)+l.EnvelopeBytes)/(float64(before)+l.EnvelopeBytes))
}
