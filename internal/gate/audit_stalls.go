package gate

import (
	"fmt"
	"slices"

	"github.com/gaprof/gaprof/internal/gate/judging"
	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/stats"
	"github.com/gaprof/gaprof/traces"
)

// stallSendings settle a rise in stalls that is likely but not proved. A third of them stalling proves it against any baseline of as many.
const stallSendings = 40

// stalls are the sendings to one endpoint that took far longer than the same request does at other times.
type stalls struct {
	times []float64
	of    int
	// longest leaves out the endpoint's very first sending, on which an app loads its code, unless that timed out.
	longest float64
	example *request
	// isExplicable says that some stall came on a busy machine, or on one of which nothing is known.
	isExplicable bool
}

// checkStalls compares how often the endpoint stalls with how often it did. A cold cache counts too: it is a stall on the first sending.
func (a *audit) checkStalls() *result.Case {
	now := a.countStalls()
	if len(now.times) == 0 {
		return nil
	}
	rise := a.stallRise(now)
	if rise == judging.LikelyRise {
		a.provokeStalls()
		now = a.countStalls()
		rise = a.stallRise(now)
	}
	if len(now.times) == 0 {
		return nil
	}
	typical := stats.Median(now.times)
	then, longestThen := a.stallsThen(typical / a.judge.RequestRatio)
	isUnheardOf := now.longest >= max(a.judge.LongMS, a.judge.RequestRatio*longestThen)
	if rise == judging.NoRise && !isUnheardOf {
		return nil
	}
	example := a.seen.pinned(&now.example.series)
	example.Cost.N, example.Cost.Stalls, example.Cost.StallMS = now.of, len(now.times), slices.Max(now.times)
	v := a.trouble(result.Stalls, example, fmt.Sprintf("%d of %d requests took about %s, though they are quick at other times; in the baseline %d of %d did",
		len(now.times), now.of, phrase.MS(typical), then.Count, then.Of))
	v.Before, v.After = example.Cost.LowMS, typical
	switch {
	case rise == judging.NoRise:
		v.After = now.longest
		v.Reason = fmt.Sprintf("a request took %s once and was quick when it was sent again; none of the baseline's took as long", phrase.MS(now.longest))
	case rise == judging.ProvedRise && !now.isExplicable:
		v.Verdict, v.State = result.Regression, result.Worse
	}
	return v
}

func (a *audit) countStalls() (s stalls) {
	occasional := slices.DeleteFunc(slices.Concat(a.settled, a.known), func(k cause) bool { return !k.isOccasional })
	for i, r := range a.seen.byEndpoint[a.index] {
		s.of += len(r.readings)
		if len(r.readings) < 2 {
			continue
		}
		usual := a.seen.cost(&r.series).MS()
		for j, reading := range r.readings {
			machine := a.seen.calibrator.Between(r.marks[j], r.marks[j])
			isCovered := slices.ContainsFunc(occasional, func(k cause) bool {
				return (k.grows || reading.MS() <= k.ceilingMS) && (k.model.Last().Endpoint == a.index || k.holds(r, reading.MS()))
			})
			if reading.MS() < a.judge.StallFloor(usual, machine) || isCovered {
				continue
			}
			s.times, s.example = append(s.times, reading.MS()), r
			if i+j > 0 || reading.Outcome == traces.TimedOut {
				s.longest = max(s.longest, reading.MS())
			}
			s.isExplicable = s.isExplicable || machine.Load() >= a.judge.BusyLoad || (machine == nil && reading.NetMS == 0)
		}
	}
	return s
}

func (a *audit) stallRise(now stalls) judging.Rise {
	then, _ := a.stallsThen(stats.Median(now.times) / a.judge.RequestRatio)
	return a.judge.Rise(then, judging.Tally{Count: len(now.times), Of: now.of})
}

// stallsThen counts the baseline's sendings that may have been stalls of at least some length, and returns the longest of all.
func (a *audit) stallsThen(floor float64) (then judging.Tally, longest float64) {
	if accepted, ok := a.allowances[result.Stalls]; ok && accepted.Probes[0].Cost.StallMS >= floor {
		cost := accepted.Probes[0].Cost
		return judging.Tally{Count: cost.Stalls, Of: cost.N}, cost.StallMS
	}
	for _, p := range a.references {
		cost := p.Cost
		then.Of += cost.N
		stalled, stallMS := cost.Stalls, cost.StallMS
		switch {
		case cost.N == 1 && !slices.ContainsFunc(a.known, func(k cause) bool { return k.keys != nil && k.resembles(p.seq) }):
			stalled, stallMS = 1, cost.MS()
		case stalled == 0 && cost.NetMS == 0 && cost.MedianMS >= a.judge.StallFloor(cost.LowMS, nil): // the first release counted none
			stalled, stallMS = cost.N/2, a.judge.StallRatio*cost.MedianMS
		}
		longest = max(longest, stallMS)
		if stallMS >= floor {
			then.Count += stalled
		}
	}
	return then, longest
}

// provokeStalls sends more of the baseline's requests. One that has not been sent yet also meets a cache cold.
func (a *audit) provokeStalls() {
	quick := slices.DeleteFunc(slices.Clone(a.references), func(p *probe) bool { return !isServed(p.Probe) || p.Cost.MS() >= a.judge.LongMS })
	a.bench.rng.Shuffle(len(quick), func(i, j int) { quick[i], quick[j] = quick[j], quick[i] })
	for i := 0; i < stallSendings/2 && len(quick) > 0; i++ {
		for range 2 {
			a.bench.send(quick[i%len(quick)].seq, false)
		}
	}
}
