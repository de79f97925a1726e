package shrink

import (
	"cmp"
	"slices"

	"github.com/gaprof/gaprof/workload"
)

const (
	// maxTried is how many places of one request are tried at other values than their least. It bounds the cost of a request with hundreds.
	maxTried = 12
	// fewEdits are tried one by one, since each that fails then is a twin. More are tried in groups.
	fewEdits = 4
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
	// FastRequests and SlowRequests are those to the same endpoint that were seen before.
	FastRequests, SlowRequests []workload.Request

	// Twins are in the order found, and Keys name the parameters on which the slowness depends.
	Twins []Twin
	Keys  []string

	// kept has the edits that would take away the values that Ascend kept, in the order in which it added those.
	kept []workload.Edit
}

// Thorough simplifies the values of the slow sequence, and tries each that remains.
func (s *Search) Thorough() {
	s.vary(s.last())
	if s.Twins == nil {
		s.addFields()
	}
	s.searchEarlier()
}

func (s *Search) last() Site { return Site{Endpoint: s.Slow.Last().Endpoint} }

func (s *Search) searchEarlier() {
	if len(s.Slow) == 1 {
		return
	}
	for _, removal := range []Removal{AllEarlier, Repeats} {
		if c := (Change{Removal: removal}); len(c.Apply(s.Workload, s.Slow)) < len(s.Slow) && s.try(c) {
			break
		}
	}
	// The values of suppliers and of long runs of writes are the last resort.
	isLastResort := s.Twins == nil
	s.Earlier(func(e *workload.Endpoint) bool { return isLastResort || (e.Write && len(s.Slow) <= shortSequence) })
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
	e, original, before := s.Workload[site.Endpoint], site.Request(s.Slow), len(s.Twins)
	s.simplify(site)
	now, tried := site.Request(s.Slow), 0
	borrowed := s.borrowed(site)
	for _, other := range e.Others(now) {
		found := s.Twins[before:]
		_, isSize := e.SizeOf(now, other)
		isSettled := slices.ContainsFunc(found, func(t Twin) bool { return t.Place == other.Place || (t.Key == other.Key && !isSize) })
		// Two slow values that lie a third of the range apart show that a place does not matter.
		isIrrelevant := 3*e.DistanceAt(original, now, other.Place) > 1 && len(found) > 0
		if isSettled || isIrrelevant || tried == maxTried {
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

// simplify makes the edits that leave the sequence slow. Fields go first: one that can be left out takes its value along.
// A plain choice stays as it is, since another that is slow too may be another cause.
func (s *Search) simplify(site Site) {
	e := s.Workload[site.Endpoint]
	keeps := func(edits []workload.Edit) bool {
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
	for _, omits := range []bool{true, false} {
		now := site.Request(s.Slow)
		edits := slices.DeleteFunc(e.Simpler(now), func(d workload.Edit) bool { return d.Omits != omits || (!omits && e.Choice(now, d.Key) != "") })
		if len(edits) > fewEdits {
			eliminate(edits, keeps)
			continue
		}
		for one := range slices.Chunk(edits, 1) {
			keeps(one)
		}
	}
}

// borrowed returns, for each place, the edit toward the nearest fast request that differs there.
func (s *Search) borrowed(site Site) map[int]workload.Edit {
	edits := map[int]workload.Edit{}
	if site.Earlier {
		return edits
	}
	e, now := s.Workload[site.Endpoint], s.Slow.Last()
	least := map[int]float64{}
	for _, fast := range s.FastRequests {
		whole := e.Distance(now, fast)
		for _, edit := range e.Toward(now, fast) {
			distance := whole - e.DistanceAt(now, fast, edit.Place)
			if known, ok := least[edit.Place]; !ok || distance < known {
				edits[edit.Place], least[edit.Place] = edit, distance
			}
		}
	}
	return edits
}

// addFields gives the slow request, one at a time, the optional fields that it lacks and a fast request has.
func (s *Search) addFields() {
	var added []workload.Edit
	for _, edit := range s.borrowed(s.last()) {
		if edit.Adds {
			added = append(added, edit)
		}
	}
	slices.SortFunc(added, func(a, b workload.Edit) int { return cmp.Compare(a.Place, b.Place) })
	for _, edit := range added[:min(len(added), maxTried)] {
		if s.try(Change{Site: s.last(), Edit: edit}) {
			return
		}
	}
}
