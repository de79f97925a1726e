package node

import "time"

// driftShare is how far two machines' clocks may part: by one driftShare-th of the time that passes.
const driftShare = 10_000

// appClock has the bounds, in our time, of the moment at which the app's clock was zero. It keeps
// them for a whole session, since a busy app answers several pings in a row late.
type appClock struct {
	earliest, latest time.Time
	// learnt is when the bounds held.
	learnt time.Time
}

// learn narrows the bounds by a reading that the app took between two of our times.
// One that contradicts them replaces them: a clock has stood still, as in a machine's sleep.
func (c *appClock) learn(sent, answered time.Time, reading micros) {
	next := appClock{sent.Add(-reading.duration()), answered.Add(-reading.duration()), answered}
	drift := answered.Sub(c.learnt) / driftShare
	earliest, latest := c.earliest.Add(-drift), c.latest.Add(drift)
	if !c.learnt.IsZero() && !earliest.After(next.latest) && !latest.Before(next.earliest) {
		if earliest.After(next.earliest) {
			next.earliest = earliest
		}
		if latest.Before(next.latest) {
			next.latest = latest
		}
	}
	*c = next
}

func (c *appClock) epoch() time.Time { return c.earliest.Add(c.latest.Sub(c.earliest) / 2) }
