package experiment

import (
	"cmp"
	"context"
	"crypto/sha512"
	"math"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/clock"
	"github.com/gaprof/gaprof/internal/result"
)

const (
	// freshFor is how long a reading of the cores speaks for them. Quick requests share one, since it takes longer than they do.
	freshFor = 5 * time.Millisecond
	// On a busy machine a reading waits for each processor. It then stays fresh for so many times as long as it took, which bounds its cost.
	freshTimes = 4
	// calmRatio is how far above their best the cores may read and still count as calm. A busy neighbour makes that 1.5 to 2.
	calmRatio = 1.2
	// extremes is how many readings must agree on the best or the worst, since one alone may be a fluke.
	extremes = 3
	// pollEvery is about the shortest time for which a neighbour leaves a core alone.
	pollEvery = 10 * time.Millisecond
	// longSending is the time from which a sending outlasts a neighbour's bursts, and meets their average.
	longSending = 250 * time.Millisecond
	// feltExponent turns the wide sum's slowdown into that of the code that feels a neighbour most.
	// Where the sum took 1.6 times as long, tight loops and parsers took up to 1.9 times.
	feltExponent = 1.3
	// watchedProcessors bounds the cost of a reading on a large machine.
	watchedProcessors = 4
)

// Host is the machine whose cores are watched. Simulations have their own.
type Host interface {
	// Sharing reads the cores now.
	Sharing() result.Sharing
	Now() time.Time
	Sleep(ctx context.Context, d time.Duration) error
}

type thisHost struct{}

func (thisHost) Now() time.Time                                   { return time.Now() }
func (thisHost) Sleep(ctx context.Context, d time.Duration) error { return clock.Sleep(ctx, d) }

// Sharing takes a quarter of a millisecond on each processor. The app may run on any of them, so the bounds are the
// calmest and the upper median: of two processors the slower, and of four the third.
func (thisHost) Sharing() result.Sharing {
	var chained, wide Times
	onProcessors(watchedProcessors, func() {
		chained, wide = append(chained, chainedSum(3, 6)...), append(wide, wideSum())
	})
	// The chained sum stands for the clock rate. A disturbed slice of it would make the cores look calmer than they can be.
	pace := float64(max(1, chained.Least()))
	felt := func(d time.Duration) float64 { return math.Pow(float64(d)/pace, feltExponent) }
	return result.Sharing{Least: felt(wide.Least()), Most: felt(wide.Quantile(0.5))}
}

// wideSum times work that keeps a core full, and so feels a neighbour. It is SHA-512 because that is in assembly:
// a loop in Go differs by a third from one build of gaprof to the next. Baselines hold its timings, so its length must never change.
func wideSum() time.Duration {
	var block [24 << 10]byte
	times := make(Times, 3)
	for i := range times {
		started := time.Now()
		sha512.Sum512(block[:])
		times[i] = time.Since(started)
	}
	// Scaled to about the time of the chained sum, so that a sharing is near 1.
	return 700 * times.Median()
}

// Cores reads a host's cores before and after each sending, and can hold a sending back until they are calm.
// Code differs in how much a shared core slows it, from not at all to as much as a reading says, so a time taken
// on one cannot be scaled back: only a calm sample gives a sharp cost. A nil Cores does nothing and knows nothing.
type Cores struct {
	host    Host
	latest  result.Sharing
	staleAt time.Time
	// best and worst have the most extreme readings so far, in rising order.
	best, worst []float64
	// recalled is the best of an earlier occasion, or 0.
	recalled float64
}

// Recall tells the watch how calm the cores have been on an earlier occasion. A watch
// that begins while they are shared would otherwise take that for their best.
func (c *Cores) Recall(best float64) {
	if c != nil {
		c.recalled = best
	}
}

// read returns a fresh reading. No request may be in flight.
func (c *Cores) read() result.Sharing {
	if c == nil {
		return result.Sharing{}
	}
	if started := c.host.Now(); !started.Before(c.staleAt) {
		c.latest = c.host.Sharing()
		ended := c.host.Now()
		c.staleAt = ended.Add(max(freshFor, freshTimes*ended.Sub(started)))
		c.best, c.worst = append(c.best, c.latest.Least), append(c.worst, c.latest.Most)
		slices.Sort(c.best)
		slices.Sort(c.worst)
		c.best, c.worst = c.best[:min(len(c.best), extremes)], c.worst[max(0, len(c.worst)-extremes):]
	}
	return c.latest
}

// Range bounds the sharing of a request beside which the cores were not read, by the best and the worst that they have been.
func (c *Cores) Range() result.Sharing {
	if c == nil || c.best == nil {
		return result.Sharing{}
	}
	best := c.best[len(c.best)-1]
	return result.Sharing{Least: best, Most: max(best, c.worst[0])}
}

// Excess is how many times as long as on calm cores work may have taken. It is 1 if that is not known.
func (c *Cores) Excess(s result.Sharing) float64 {
	if !c.Range().IsKnown() {
		return 1
	}
	best := c.Range().Least
	return max(1, s.Most/min(best, cmp.Or(c.recalled, best)))
}

// IsCalm reports whether a sharing is about the best that the cores have been.
func (c *Cores) IsCalm(s result.Sharing) bool { return c.Excess(s) <= calmRatio }

// awaitCalm returns when the cores are calm, or patience has run out. It returns what is left of that.
func (c *Cores) awaitCalm(ctx context.Context, patience time.Duration) (time.Duration, error) {
	for patience > 0 && !c.IsCalm(c.read()) {
		started := c.host.Now()
		if err := c.host.Sleep(ctx, pollEvery); err != nil {
			return patience, err
		}
		c.read()
		patience -= c.host.Now().Sub(started)
	}
	return patience, nil
}

// during returns the sharing while a function runs. What changed on the way did so halfway, on average.
func (c *Cores) during(send func()) result.Sharing {
	if c == nil {
		send()
		return result.Sharing{}
	}
	before, started := c.read(), c.host.Now()
	send()
	isLong, after := c.host.Now().Sub(started) >= longSending, c.read()
	s := result.Sharing{Least: (before.Least + after.Least) / 2, Most: (before.Most + after.Most) / 2}
	if isLong {
		average := (s.Least + s.Most) / 2
		return result.Sharing{Least: average, Most: average}
	}
	return s
}

// watched makes a step that sends something, on calm cores if the runner may wait for them.
func (r *Runner) watched(step func(context.Context) error) result.Sharing {
	r.Do(func(ctx context.Context) (err error) {
		r.Patience, err = r.Cores.awaitCalm(ctx, r.Patience)
		return err
	})
	if r.err != nil {
		return result.Sharing{}
	}
	return r.Cores.during(func() { r.Do(step) })
}
