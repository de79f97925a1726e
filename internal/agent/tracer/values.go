package tracer

// The probes in this file tell whether values are the same as before. They keep only
// fingerprints, which never leave the process. Each stops after enough evidence, since a
// fingerprint costs ten times what a counter does.
const (
	maxCompared = 1 << 12
	maxStores   = 1 << 20
	maxWatched  = 1 << 14
	// memoSlots is twice the different arguments that a call site remembers.
	memoSlots = 1 << 11
	memoBytes = 16
	// expensiveCall, in nanoseconds, is several times what it takes to look up a saved result.
	expensiveCall = 250
)

// outcome is what one run of a loop has done.
type outcome struct {
	// serial tells this run from all others of the thread.
	serial int64
	// seen says that the run is watched, and ended that its variables were read when it was over.
	seen, ended    bool
	places, values uint64
}

// comparison holds each run of an inner loop against the one before it, in the same run of the outer loop.
type comparison struct {
	compared, samePlaces, sameResult, stores int64
	// previous has the serial of the outer run.
	previous outcome
}

// repetition holds the calls from one site against each other.
type repetition struct {
	watched, repeats, expensive, varied int64
	memos                               *[memoSlots]memo
	// caller is the activation whose call is under way, with these arguments, since this time.
	caller    *Activation
	arguments uint64
	since     int64
}

type memo struct{ arguments, result uint64 }

// blend adds a word to a fingerprint, with the finaliser of SplitMix64.
func blend(sum, word uint64) uint64 {
	sum = sum*0x9e3779b97f4a7c15 + word + 1
	sum = (sum ^ sum>>30) * 0xbf58476d1ce4e5b9
	sum = (sum ^ sum>>27) * 0x94d049bb133111eb
	return sum ^ sum>>31
}

func blendAll(sum uint64, values []any, deep bool) uint64 {
	for _, value := range values {
		sum = blend(sum, hostFingerprint(value, deep))
	}
	return sum
}

func (o *outcome) begin(c *cell, th *thread) {
	th.serial++
	o.serial, o.seen = th.serial, c.compared < maxCompared && c.stores < maxStores
}

// compare takes a run that has ended, and makes its stores part of the outer run's.
func (c *comparison) compare(run, outer *outcome) {
	if run.places != 0 {
		outer.places, outer.values = blend(outer.places, run.places), blend(outer.values, run.values)
	}
	outer.seen = outer.seen && run.seen
	if before := &c.previous; run.seen && before.seen && before.serial == outer.serial {
		c.compared++
		if run.places != 0 && run.places == before.places {
			c.samePlaces++
		}
		if run.ended && before.ended && run.places == before.places && run.values == before.values {
			c.sameResult++
		}
	}
	c.previous = *run
	c.previous.serial = outer.serial
}

// Storing notes a store in an inner loop, at the place that the variables of its indexes select.
func Storing(a *Activation, code int64, indexes ...any) {
	if l := a.at(code); l != nil && l.seen {
		a.sheet.cells[l.site].stores++
		l.places = blendAll(blend(l.places, uint64(code)), indexes, false)
	}
}

// Stored notes the value of such a store.
func Stored(a *Activation, code int64, value any) {
	if l := a.at(code); l != nil && l.seen {
		l.values = blend(l.values, hostFingerprint(value, true))
	}
}

// Finished follows an inner loop. It is given the variables that the outer loop changes, and then those that the loop has set.
func Finished(a *Activation, code int64, inputs int, variables ...any) {
	if l := a.at(code + 1<<depthShift); l != nil && l.seen && l.site == int32(code>>siteShift) {
		l.values = blendAll(blendAll(l.values, variables[:inputs], false), variables[inputs:], true)
		l.ended = true
	}
}

// Calling precedes a call. It is given the variables of the receiver, and of arguments that Passed will not see.
func Calling(a *Activation, code int64, variables ...any) bool {
	if a.at(code) == nil {
		return false
	}
	c := a.cellOf(code)
	c.count++
	if c.watched < maxWatched {
		c.caller, c.arguments = a, blendAll(0, variables, false)
		c.since = hostNow()
	}
	return true
}

// Passed notes an argument.
func Passed(a *Activation, code int64, value any) {
	if c := a.pending(code); c != nil {
		c.arguments = blend(c.arguments, hostFingerprint(value, false))
		c.since = hostNow()
	}
}

// Returned follows the call.
func Returned(a *Activation, code int64, results ...any) {
	c := a.pending(code)
	if c == nil {
		return
	}
	elapsed := hostNow() - c.since
	c.caller = nil
	c.watched++
	result := blendAll(0, results, true)
	switch before, known := c.recall(a.thread.trace, memo{c.arguments | 1, result}); {
	case !known:
	case before != result:
		c.varied++
	default:
		c.repeats++
		c.time += elapsed
		if elapsed >= expensiveCall {
			c.expensive++
		}
	}
}

func (a *Activation) pending(code int64) *cell {
	if c := a.cellOf(code); hostBinding().thread == a.thread && c.caller == a {
		return c
	}
	return nil
}

// recall returns the first result for these arguments, or else remembers this one while there is room.
func (r *repetition) recall(t *Trace, call memo) (result uint64, known bool) {
	if r.memos == nil {
		if !t.reserve(memoSlots * memoBytes / nodeBytes) {
			return 0, false
		}
		r.memos = new([memoSlots]memo)
	}
	for slot := call.arguments >> 1; ; slot++ {
		switch m := &r.memos[slot%memoSlots]; m.arguments {
		case call.arguments:
			return m.result, true
		case 0:
			if r.watched-r.repeats-r.varied <= memoSlots/2 {
				*m = call
			}
			return 0, false
		}
	}
}
