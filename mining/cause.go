package mining

import (
	"cmp"
	"slices"
	"time"

	"github.com/gaprof/gaprof/traces"
)

const (
	// maxStatements is how many of a cause's statements are worth showing.
	maxStatements = 3
	// shownShare: a statement with less than a tenth of the extra time is not worth showing, unless it is repeated.
	shownShare = 10
	// plainRepeat is the rise in calls that is reported as a repetition. It is twice
	// the rise that moves the blame, since it also decides what kind of finding this is.
	plainRepeat = 2 * repeatFactor
	// sampledShare: samples name a method only for an eighth of a gap in latency or more.
	// A busy machine stretches latency severalfold, but not a profile of CPU time.
	sampledShare = 8
)

// Reason says why no method of the app is named. Its values are stored.
type Reason string

// The reasons for a cause without a method.
const (
	// NothingSeen is for a black box, and for a request whose evidence was lost.
	NothingSeen Reason = "nothing-seen"
	// NotSampled says that the time lies outside the statements, and that no sampler watched the request.
	NotSampled Reason = "not-sampled"
	// NotInSamples says that a sampler watched, but saw little of the extra time.
	NotInSamples Reason = "not-in-samples"
	// OutsideApp says that libraries or the runtime spent the time, with no frame of the app above them.
	OutsideApp Reason = "outside-app"
)

// Cause is what tells a slow request from its twin.
type Cause struct {
	// Method is nil if no method of the app is to blame. Unnamed then says why.
	Method  *traces.Method
	Unnamed Reason
	// Path runs from the handler down to Method.
	Path []*traces.Method
	// Sampled says that only samples name Method, so that no exact evidence has its time.
	Sampled bool
	// Hotspot is the deepest function that spends most of the extra time, in a library or not. It may be nil.
	Hotspot *traces.Method
	// Line is where the app runs the first of SQL, or else calls Hotspot. Its Method is nil if there is no such place.
	Line traces.Frame
	// SQL has the statements and outgoing calls that hold a good part of the extra time or are
	// repeated, the most expensive first. The Callers of each start at the line to blame for it.
	SQL []traces.Statement
	// InSQL and Waiting say that most of the extra time went to statements, or to being blocked otherwise.
	InSQL, Waiting bool
	// Repeated says that the method makes some call several times as often, and
	// RoundTrips that each of those is a statement or blocks: an N+1.
	Repeated, RoundTrips bool

	// sampledExtra is the extra time that samples show under the handler.
	sampledExtra time.Duration
}

// Blame says what makes a suspect slower in one request than in its twin. It goes by the exact trees if
// there are any, and else by the statements' callers. The profiles, which may be missing, name the time outside those.
func (t *Table) Blame(s *Suspect, slow, fast traces.Evidence) Cause {
	exact := Cause{Unnamed: NothingSeen}
	switch {
	case slow.Trace != nil && fast.Trace != nil:
		exact = t.blameTree(s, slow, fast)
	case slow.Trace == nil && slow.IsExact():
		exact = t.blameSites(s, slow, fast)
	}
	if slow.Profile == nil || s.Site != "" {
		return exact
	}
	sampled := t.blameSamples(slow.Profile, fast.Profile)
	if isBetter(sampled, exact, slow) {
		return sampled
	}
	switch {
	case exact.InSQL:
	case slow.Trace != nil && exact.Method != nil && slow.Profile.Within(exact.Method) > 0:
		// The request may have a second cause, which the samples would name. This one's hotspot lies under its own method.
		exact.Hotspot, exact.Line = hotspot(slow.Profile, fast.Profile, exact.Method)
	case sampled.Hotspot != nil:
		exact.Hotspot, exact.Line = sampled.Hotspot, sampled.Line
	}
	return exact
}

// isBetter reports whether samples say more of a cause than the exact evidence does.
func isBetter(sampled, exact Cause, slow traces.Evidence) bool {
	switch {
	case sampled.Method == nil:
		return exact.Method == nil && !exact.InSQL
	case slow.Trace == nil && exact.InSQL:
		// The app works for each of the repeated statements too. Time elsewhere is another cause.
		return !slices.ContainsFunc(exact.SQL, sampled.leadsTo)
	}
	// A tree of spans, or of a build that leaves libraries out, often ends at the handler.
	return !exact.InSQL && !exact.RoundTrips && len(exact.Path) <= 1
}

// leadsTo reports whether the samples' time lies on the way to a statement: on the very line, where they know theirs.
// In the function that runs it any line will do, since a sampler can be a few lines off.
func (c Cause) leadsTo(s traces.Statement) bool {
	if c.Line.Line == 0 {
		return s.HasCaller(c.Method)
	}
	if len(s.Callers) > 0 && s.Callers[0].Method.Name == c.Line.Method.Name {
		return true
	}
	return slices.ContainsFunc(s.Callers, func(f traces.Frame) bool { return placeOf(f) == placeOf(c.Line) })
}

// NeedsProfile reports whether samples of the two requests could add to a cause that was blamed without them.
func (c Cause) NeedsProfile(s *Suspect) bool {
	isOutsideSites := s.Method == nil
	return s.Site == "" && (isOutsideSites || !c.InSQL)
}

// Covering returns the cause, unless it rests on samples that show too little of the gap in latency between the two requests.
func (c Cause) Covering(gap time.Duration) Cause {
	if c.Sampled && c.sampledExtra < gap/sampledShare {
		return Cause{Unnamed: NotInSamples}
	}
	return c
}

// rise is a statement of the slow request beside the same one in the twin, which is zero if that did not run it.
type rise struct{ slow, fast traces.Statement }

func (r rise) isRepeated() bool {
	return r.slow.Calls+r.slow.Cached >= plainRepeat*max(1, r.fast.Calls+r.fast.Cached)
}

// rises pairs the statements of two requests by their text, the slowest first.
func rises(slow, fast []traces.Statement) (all []rise) {
	before := map[string]traces.Statement{}
	for _, s := range sumByText(fast) {
		before[s.Text] = s
	}
	for _, s := range sumByText(slow) {
		all = append(all, rise{s, before[s.Text]})
	}
	slices.SortStableFunc(all, func(a, b rise) int { return cmp.Compare(b.slow.Time, a.slow.Time) })
	return all
}

// sumByText sums statements that were run from several places. Each sum has the callers of its most expensive part.
func sumByText(statements []traces.Statement) (sums []traces.Statement) {
	places := map[string]int{}
	for _, s := range slices.SortedStableFunc(slices.Values(statements), func(a, b traces.Statement) int { return cmp.Compare(tripCost(b), tripCost(a)) }) {
		i, ok := places[s.Text]
		if !ok {
			places[s.Text], sums = len(sums), append(sums, s)
			continue
		}
		sum := &sums[i]
		sum.Calls, sum.Cached, sum.Rows, sum.Time = sum.Calls+s.Calls, sum.Cached+s.Cached, sum.Rows+s.Rows, sum.Time+s.Time
	}
	return sums
}
