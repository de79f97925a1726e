package judging

import (
	"math"

	"gonum.org/v1/gonum/stat/combin"

	"github.com/gaprof/gaprof/internal/result"
)

// StallFloor is the time from which one sample of a request that usually takes usualMS counts as a stall, and is not put down to the load of a machine.
func (l Limits) StallFloor(usualMS float64, machine *result.Machine) float64 {
	floor := l.StallRatio*usualMS + l.GapMS
	if load := machine.Load(); load >= l.BusyLoad {
		floor += (min(load, l.StallLoad) - 1) * (l.StallRatio*usualMS + l.StallSlices*l.SliceMS)
	}
	return floor
}

// Tally counts the requests to an endpoint that were slow, or failed, among all of them.
type Tally struct{ Count, Of int }

// Share is 0 if there were no requests.
func (t Tally) Share() float64 { return float64(t.Count) / float64(max(1, t.Of)) }

// Rise is whether something happens more often than it did.
type Rise int

// The findings on a share, in rising order.
const (
	NoRise Rise = iota
	// LikelyRise is large, but rests on too few requests.
	LikelyRise
	ProvedRise
)

// Rise compares two tallies. A share must have risen by the RequestRatio, since two searches do not send the same mix of requests.
func (l Limits) Rise(then, now Tally) Rise {
	switch {
	case now.Share() < l.RequestRatio*then.Share():
		return NoRise
	case fisher(then, now) <= l.StallP:
		return ProvedRise
	case now.Count > 1 && now.Share() >= l.StallShare:
		return LikelyRise
	}
	return NoRise
}

// fisher is the one-sided p of Fisher's exact test: the chance that so many of the events fall into the second tally.
func fisher(then, now Tally) (p float64) {
	choose := func(n, k int) float64 { return combin.LogGeneralizedBinomial(float64(n), float64(k)) }
	events := then.Count + now.Count
	for k := now.Count; k <= min(events, now.Of); k++ {
		p += math.Exp(choose(now.Of, k) + choose(then.Of, events-k) - choose(then.Of+now.Of, events))
	}
	return p
}
