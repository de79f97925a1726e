package shrink

import (
	"maps"
	"slices"

	"github.com/gaprof/gaprof/workload"
)

const (
	// maxTried is how many places of one request are tried at other values than their least. It bounds the cost of a request with hundreds.
	maxTried = 12
	// fewEdits are tried one by one, since each that fails then is a twin. More are tried in groups first.
	fewEdits = 3
	// briefGuesses is how many other values Brief tries for a twin, and hugeGuesses the same for a huge request. Each wrong one is a slow sending.
	briefGuesses, hugeGuesses = 5, 2
	// shortSequence has few enough requests for the values of its writes to be worth naming.
	shortSequence = 4
)

// Effect is what a change did to the time of a slow sequence.
type Effect uint8

// The effects of a change.
const (
	// Unclear says that the sequence failed, or became only somewhat quicker.
	Unclear Effect = iota
	// StillSlow says that the changed sequence is the slow one from now on.
	StillSlow
	// Halved says that the change matters, but leaves too much time for a twin.
	Halved
	// Fast says that the changed sequence is a twin.
	Fast
)

// Twin is a change that makes the slow sequence fast.
type Twin struct {
	Change
	// Tried is the sequence that was fast. The slow one may have become simpler since.
	Tried workload.Sequence
}

// Search finds the twins of a slow sequence, and simplifies its values on the way.
type Search struct {
	Workload workload.Workload
	// Slow is the simplest slow sequence so far.
	Slow workload.Sequence
	// Keep measures a sequence that would be the better slow one. Try measures one that would not, and never returns StillSlow.
	Keep, Try func(workload.Sequence) Effect
	History   History
	// IsHuge says that the slow sequence takes so long that each slow sending counts. Smaller sizes are then tried first, and one twin is enough.
	IsHuge bool

	// Twins are in the order found, and Keys name the parameters on which the slowness depends.
	Twins []Twin
	Keys  []string

	// suspected is nil until suspicion has been asked.
	suspected *suspicion
}

// Thorough simplifies the values of the slow sequence, and tries each that remains.
func (s *Search) Thorough() {
	s.vary(s.last())
	if s.Twins == nil {
		s.guess(maxTried, func(d workload.Edit) bool { return d.Adds })
	}
	s.searchEarlier()
}

// Long is Thorough for a sequence of many requests. If those are what makes it slow, the values of its last one are left as they are.
func (s *Search) Long() {
	if !s.removeEarlier() {
		s.Thorough()
	}
}

// Brief is Thorough for a sequence that is slow to send. It tries the optional fields, and of the other values only the likely ones.
func (s *Search) Brief() {
	e, guesses := s.endpoint(), briefGuesses
	if s.IsHuge {
		guesses = hugeGuesses
	}
	s.simplify(s.last(), true)
	if s.Twins == nil {
		s.guess(guesses, func(workload.Edit) bool { return true })
	} else if !s.IsHuge {
		s.guess(1, func(d workload.Edit) bool {
			return e.Parameters[d.Place].Ordered() && s.suspicion().rank(e, d) < maxConditions && !slices.Contains(s.Keys, d.Key)
		})
	}
	s.searchEarlier()
}

func (s *Search) last() Site { return Site{Endpoint: s.Slow.Last().Endpoint} }

func (s *Search) endpoint() *workload.Endpoint { return s.Workload[s.Slow.Last().Endpoint] }

// suspicion is about the last request as it was when this was first asked.
func (s *Search) suspicion() *suspicion {
	if s.suspected == nil {
		s.suspected = new(s.History.suspect(s.endpoint(), s.Slow.Last()))
	}
	return s.suspected
}

// guess tries up to so many of the wanted edits to the last request, the likeliest first, until one gives a twin.
// They give it a value or a field that a fast request had, or else a clearly different value.
func (s *Search) guess(guesses int, wanted func(workload.Edit) bool) {
	e, now := s.endpoint(), s.Slow.Last()
	byPlace := s.History.borrowed(e, now)
	for _, other := range e.Others(now) {
		if _, ok := byPlace[other.Place]; !ok && !isRaise(e, now, other) {
			byPlace[other.Place] = other
		}
	}
	edits := slices.DeleteFunc(slices.Collect(maps.Values(byPlace)), func(d workload.Edit) bool { return d.Omits || !wanted(d) })
	// What tells the history apart may have changed as the request became simpler.
	edits = s.History.suspect(e, now).sorted(e, edits)
	for _, edit := range edits[:min(len(edits), guesses)] {
		if s.try(Change{Site: s.last(), Edit: edit}) {
			return
		}
	}
}

// isRaise reports whether an edit asks for more than a request does.
func isRaise(e *workload.Endpoint, r workload.Request, d workload.Edit) bool {
	return e.Parameters[d.Place].Ordered() && d.Apply(r).Values[d.Place] > r.Values[d.Place]
}

func (s *Search) searchEarlier() {
	if len(s.Slow) == 1 {
		return
	}
	s.removeEarlier()
	// The values of suppliers and of long runs of writes are the last resort.
	isLastResort := s.Twins == nil
	s.Earlier(func(e *workload.Endpoint) bool { return isLastResort || (e.Write && len(s.Slow) <= shortSequence) })
}

// removeEarlier reports whether doing without earlier requests gives a twin.
func (s *Search) removeEarlier() bool {
	return slices.ContainsFunc([]Removal{AllEarlier, Repeats}, func(removal Removal) bool {
		c := Change{Removal: removal}
		return len(c.Apply(s.Workload, s.Slow)) < len(s.Slow) && s.try(c)
	})
}

// Earlier varies the values of the earlier requests to some endpoints, latest first, until one gives a twin.
func (s *Search) Earlier(wanted func(*workload.Endpoint) bool) {
	before, done := len(s.Twins), map[int]bool{}
	for _, r := range slices.Backward(s.Slow.Earlier()) {
		if len(s.Twins) == before && !done[r.Endpoint] && wanted(s.Workload[r.Endpoint]) {
			done[r.Endpoint] = true
			s.vary(Site{Endpoint: r.Endpoint, Earlier: true})
		}
	}
}

// try reports whether a change gives a twin.
func (s *Search) try(c Change) bool {
	seq := c.Apply(s.Workload, s.Slow)
	return s.record(c, seq, s.Try(seq))
}

func (s *Search) record(c Change, seq workload.Sequence, effect Effect) (isTwin bool) {
	if effect >= Halved && c.Removal == NoRemoval && !slices.Contains(s.Keys, c.Key) {
		s.Keys = append(s.Keys, c.Key)
	}
	if effect == Fast {
		s.Twins = append(s.Twins, Twin{c, seq})
	}
	return effect == Fast
}

// vary simplifies the requests at a site, and gives other values to the places that this says nothing about.
func (s *Search) vary(site Site) {
	e, before := s.Workload[site.Endpoint], len(s.Twins)
	original := site.Request(s.Slow)
	s.simplify(site, true)
	s.simplify(site, false)
	now, tried := site.Request(s.Slow), 0
	others := e.Others(now)
	var borrowed map[int]workload.Edit
	if !site.Earlier {
		borrowed, others = s.History.borrowed(e, now), s.suspicion().sorted(e, others)
	}
	for _, other := range others {
		found := s.Twins[before:]
		_, isSize := e.SizeOf(now, other)
		isSettled := slices.ContainsFunc(found, func(t Twin) bool { return t.Place == other.Place || (t.Key == other.Key && !isSize) })
		if isSettled || (len(found) > 0 && s.isIrrelevant(site, original, other)) || tried == maxTried {
			continue
		}
		tried++
		// A value that has been fast is the likeliest twin. Any other is tried too while there is none.
		edit, isBorrowed := borrowed[other.Place]
		if isBorrowed && (s.try(Change{Site: site, Edit: edit}) || len(found) > 0 || edit.Text == other.Text) {
			continue
		}
		s.try(Change{Site: site, Edit: other})
	}
}

// isIrrelevant reports whether an edit's place has been slow with clearly different values, in this search or before it.
func (s *Search) isIrrelevant(site Site, original workload.Request, d workload.Edit) bool {
	e, now := s.Workload[site.Endpoint], site.Request(s.Slow)
	if 3*e.DistanceAt(original, now, d.Place) > 1 {
		return true
	}
	if site.Earlier || s.suspicion().rank(e, d) < maxConditions {
		return false
	}
	return s.suspicion().varies[d.Place] || isRaise(e, now, d)
}

// simplify makes the edits that leave the sequence slow: those that leave fields out, or else those that lower values.
// A plain choice stays as it is, since another that is slow too may be another cause.
func (s *Search) simplify(site Site, omits bool) {
	e, now := s.Workload[site.Endpoint], site.Request(s.Slow)
	edits := slices.DeleteFunc(e.Simpler(now), func(d workload.Edit) bool { return d.Omits != omits || (!omits && e.Choice(now, d.Key) != "") })
	if !site.Earlier {
		edits = s.suspicion().sorted(e, edits)
	}
	if len(edits) > fewEdits && !s.IsHuge {
		unlikelyFirst := slices.Clone(edits)
		slices.Reverse(unlikelyFirst)
		eliminate(unlikelyFirst, func(group []workload.Edit) bool { return s.keeps(site, group...) })
	}
	for _, edit := range edits {
		isKnown := slices.ContainsFunc(s.Twins, func(t Twin) bool { return t.Site == site && t.Place == edit.Place && t.Removal == NoRemoval })
		if !isKnown && (!s.IsHuge || s.Twins == nil) {
			s.keeps(site, edit)
		}
	}
}

// keeps reports whether the sequence stays slow with some edits, and then makes them. A single edit that makes it fast is a twin.
func (s *Search) keeps(site Site, edits ...workload.Edit) bool {
	e := s.Workload[site.Endpoint]
	edits = slices.DeleteFunc(slices.Clone(edits), func(d workload.Edit) bool { return !e.Changes(site.Request(s.Slow), d) })
	if len(edits) == 0 {
		return true
	}
	seq := site.apply(s.Slow, edits...)
	effect := s.Keep(seq)
	if effect == StillSlow {
		s.Slow = seq
	} else if len(edits) == 1 {
		s.record(Change{Site: site, Edit: edits[0]}, seq, effect)
	}
	return effect == StillSlow
}
