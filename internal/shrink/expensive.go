package shrink

import (
	"cmp"
	"slices"

	"github.com/gaprof/gaprof/workload"
)

// Ascend simplifies a request that is expensive to send, from below. It starts with the simplest
// request, and gives it the slow one's values in the order of suspicion until it is slow. So wrong
// guesses are quick, and one sending is slow. It returns false if even the whole request was not slow.
func (s *Search) Ascend() bool {
	whole, edits := s.Slow, s.bySuspicion()
	for kept := min(1, len(edits)); ; kept = min(len(edits), max(kept+1, kept*3/2)) {
		seq := s.last().apply(whole, edits[kept:]...)
		if s.Keep(seq) == StillSlow {
			s.Slow, s.kept = seq, edits[:kept]
			return true
		}
		if kept == len(edits) {
			return false
		}
	}
}

// Frugal looks for one twin of an expensive request that Ascend has simplified. It starts with the value that Ascend added last.
func (s *Search) Frugal() {
	for _, edit := range slices.Backward(s.kept) {
		if s.try(Change{Site: s.last(), Edit: edit}) {
			return
		}
	}
	// The request may be slow for lack of a field, which only a fast request can show.
	for _, edit := range s.towardNearestFast() {
		if s.try(Change{Site: s.last(), Edit: edit}) {
			return
		}
	}
	s.searchEarlier()
}

// frugalGuesses is how many edits Frugal takes from a fast request. Each wrong one is an expensive sending.
const frugalGuesses = 2

// towardNearestFast returns the first edits toward the fast request that differs least from the slow one.
func (s *Search) towardNearestFast() (nearest []workload.Edit) {
	now := s.Slow.Last()
	for _, fast := range s.FastRequests {
		if edits := s.Workload[now.Endpoint].Toward(now, fast); len(edits) > 0 && (nearest == nil || len(edits) < len(nearest)) {
			nearest = edits
		}
	}
	return nearest[:min(len(nearest), frugalGuesses)]
}

// bySuspicion returns an edit for each key of the last request that takes its value away. The keys whose values have been fast least often come first.
func (s *Search) bySuspicion() []workload.Edit {
	now := s.Slow.Last()
	e, borrowed := s.Workload[now.Endpoint], s.borrowed(s.last())
	var edits []workload.Edit
	for _, edit := range slices.Concat(e.Simpler(now), e.Others(now)) {
		isCovered := slices.ContainsFunc(edits, func(d workload.Edit) bool { return d.Place == edit.Place || (d.Omits && d.Key == edit.Key) })
		if fast, ok := borrowed[edit.Place]; ok && !edit.Omits {
			edit = fast
		}
		if !isCovered {
			edits = append(edits, edit)
		}
	}
	shares := s.fastShares(e.Others(now))
	slices.SortStableFunc(edits, func(a, b workload.Edit) int { return cmp.Compare(shares[a.Key], shares[b.Key]) })
	return edits
}

// fastShares returns, for the key of each edit, the share of fast requests among those that had the last request's values under it.
func (s *Search) fastShares(edits []workload.Edit) map[string]float64 {
	e := s.Workload[s.Slow.Last().Endpoint]
	count := func(requests []workload.Request) map[workload.Trait]float64 {
		counts := map[workload.Trait]float64{}
		for _, r := range requests {
			for _, trait := range e.Traits(r) {
				counts[trait]++
			}
		}
		return counts
	}
	fast, slow := count(s.FastRequests), count(s.SlowRequests)
	byPlace := map[int]float64{}
	for _, trait := range e.Traits(s.Slow.Last()) {
		// One fast and one slow request are added, so that a value that was sent once is not the chief suspect.
		byPlace[trait.Place] = (fast[trait] + 1) / (fast[trait] + slow[trait] + 2)
	}
	shares := map[string]float64{}
	for _, edit := range edits {
		if share, ok := shares[edit.Key]; !ok || byPlace[edit.Place] < share {
			shares[edit.Key] = byPlace[edit.Place]
		}
	}
	return shares
}
