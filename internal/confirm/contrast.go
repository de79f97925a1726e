package confirm

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gaprof/gaprof/internal/shrink"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// twin is a change that makes the slow sequence fast, with its measurement.
type twin struct {
	shrink.Change
	reading reading
	// size is what the change asks for less of, if isSize.
	size   workload.Size
	isSize bool
}

// asksForLess reports whether the twin is merely a smaller request.
func (t twin) asksForLess() bool { return t.isSize || t.Removal != shrink.NoRemoval }

// contrast is a reproducer beside its twins: what makes the difference outside, and what inside the app.
type contrast struct {
	*reproducer
	// twin is the one of twins to prove against. keys name all the parameters that matter.
	twin  twin
	twins []twin
	keys  []string
	cause mining.Cause
	// slowProfile and fastProfile are nil unless samples were taken.
	slowProfile, fastProfile *traces.Trace
}

// newContrast takes the results of a search. Its cause is still to be found.
func newContrast(w *reproducer, search *shrink.Search) *contrast {
	c := &contrast{reproducer: w, keys: search.Keys}
	for _, found := range search.Twins {
		t := twin{Change: found.Change, reading: w.readings[w.workload.Hash(found.Tried)]}
		t.size, t.isSize = t.Size(w.workload, w.slow.Sequence)
		t.isSize = t.isSize && !namesRecord(w.workload[t.Endpoint], t.size)
		c.twins = append(c.twins, t)
	}
	if len(c.twins) > 0 {
		c.twin = c.best(c.twins)
	}
	return c
}

// idKey matches the usual names of a record's number: id, user_id, tag_ids[], userId.
var idKey = regexp.MustCompile(`((^|[^A-Za-z])(?i:id)|[a-z]I[dD])s?(\[\])?$`)

// namesRecord reports whether a choice of numbers says which record is meant, and not how much of something.
func namesRecord(e *workload.Endpoint, size workload.Size) bool {
	isInPath := strings.Contains(e.Name, "{"+size.Key+"}")
	return e.Parameters[size.Place].Listed() && (isInPath || idKey.MatchString(size.Key))
}

// isWeak reports whether a twin keeps more than a quarter of the time, and so says little of what the time follows.
func (c *contrast) isWeak(t twin) bool { return 4*t.reading.cost > c.slow.cost }

// best picks a twin. One that asks for the same amount in another way shows a cause better than one that asks for less.
func (c *contrast) best(twins []twin) twin {
	class := func(t twin) int {
		return slices.Index([]bool{
			!c.isWeak(t) && t.Removal != shrink.NoRemoval,
			!c.isWeak(t) && !t.isSize,
			!c.isWeak(t) && !t.Omits,
			!c.isWeak(t),
			true,
		}, true)
	}
	best := twins[0]
	for _, t := range twins[1:] {
		isMuchQuicker := class(t) == class(best) && 2*t.reading.total < best.reading.total
		if class(t) < class(best) || isMuchQuicker {
			best = t
		}
	}
	return best
}

// fastSequence is the slow sequence with the twin's change.
func (c *contrast) fastSequence() workload.Sequence { return c.twin.Apply(c.workload, c.slow.Sequence) }

// method is where the two sides are timed: in the cause's method if an exact tree has it, and otherwise as whole requests.
func (c *contrast) method() *traces.Method {
	if c.cause.Sampled || c.slow.Trace == nil {
		return nil
	}
	return c.cause.Method
}

// isCallees reports whether what tells the two sides apart lies mostly outside the suspect, in a callee that is a suspect of its own.
func (c *contrast) isCallees() bool {
	m := c.method()
	return m != nil && 4*(c.slow.cost-c.twin.reading.cost) < c.slow.Trace.Within(m)-c.twin.reading.Trace.Within(m)
}

// countedStep is the most that one counted call or iteration takes if the method itself does the work. More is spent in a library.
const countedStep = time.Microsecond

// needsProfile reports whether samples could say more of the cause than the exact evidence has.
func (c *contrast) needsProfile() bool {
	m := c.method()
	isAccounted := m != nil && (c.cause.Waiting || float64(c.slow.cost) < float64(countedStep)*c.slow.Work(m))
	return c.cause.NeedsProfile(c.suspect.Suspect) && !isAccounted && c.slow.Outcome != traces.TimedOut
}
