package shrink

import (
	"slices"

	"github.com/gaprof/gaprof/workload"
)

// Ascend simplifies the last request from below. It starts with only the values that the history ties to the slowness, and gives back
// the others in the order of suspicion until the request is slow. So wrong guesses are quick, and a right one is a single slow sending.
//
// After each wrong guess it asks mayGoOn. It returns false if that says no, or if even the whole request was not slow.
func (s *Search) Ascend(mayGoOn func() bool) bool {
	whole, e := s.Slow, s.endpoint()
	edits := s.suspicion().sorted(e, removable(e, whole.Last()))
	guess := 0
	for guess < len(edits) && s.suspicion().rank(e, edits[guess]) < maxConditions {
		guess++
	}
	tooFew, kept := 0, guess
	for !s.keepOnly(whole, edits, edits[:kept]) {
		if kept == len(edits) || !mayGoOn() {
			return false
		}
		tooFew, kept = kept, min(len(edits), max(kept+1, kept*3/2))
	}
	// Some value that came last is needed. Those that came before it were only guesses, and often can all go at once.
	for _, first := range slices.Compact([]int{0, guess}) {
		if s.IsHuge || tooFew-first < 2 || s.keepOnly(whole, edits, slices.Concat(edits[:first], edits[tooFew:kept])) {
			break
		}
	}
	return true
}

// removable returns the edits that Ascend makes: it leaves out optional fields, and lowers what is always sent.
// A plain choice stays as it is, since another that is slow too may be another cause.
func removable(e *workload.Endpoint, r workload.Request) []workload.Edit {
	all := e.Simpler(r)
	return slices.DeleteFunc(slices.Clone(all), func(d workload.Edit) bool {
		isInField := slices.ContainsFunc(all, func(field workload.Edit) bool { return field.Omits && isUnder(e, d.Place, field.Place) })
		return !d.Omits && (isInField || e.Parameters[d.Place].Listed())
	})
}

// keepOnly makes all edits to a sequence but those that would take away the kept values, and reports whether it is still slow.
func (s *Search) keepOnly(whole workload.Sequence, edits, kept []workload.Edit) bool {
	e := s.endpoint()
	seq := s.last().apply(whole, slices.DeleteFunc(slices.Clone(edits), func(d workload.Edit) bool {
		return slices.ContainsFunc(kept, func(k workload.Edit) bool { return isUnder(e, k.Place, d.Place) })
	})...)
	tries := []workload.Sequence{seq}
	if s.IsHuge {
		tries = append(s.scaledDown(seq), seq)
	}
	for _, seq := range tries {
		if s.Keep(seq) == StillSlow {
			s.Slow = seq
			return true
		}
	}
	return false
}

// scaledDown returns a sequence with all sizes of its last request at a sixteenth, a quarter and a half, as far as those differ.
func (s *Search) scaledDown(seq workload.Sequence) (smaller []workload.Sequence) {
	e := s.endpoint()
	for _, divisor := range []int64{16, 4, 2} {
		r := seq.Last()
		for _, size := range e.Sizes(r) {
			if e.Parameters[size.Place].Ordered() {
				r = size.At(r, size.Min+(size.Now-size.Min+divisor-1)/divisor)
			}
		}
		if !slices.Equal(r.Values, seq.Last().Values) {
			smaller = append(smaller, seq.WithLast(r))
		}
	}
	return slices.CompactFunc(smaller, func(a, b workload.Sequence) bool { return slices.Equal(a.Last().Values, b.Last().Values) })
}
