package probing

import (
	"slices"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/workload"
)

// variant returns a sequence with the requests of the slow one, or at every third turn with fewer or those of its twin.
// It has other values in its last request, and in any other in which the two differ.
func (b *Bench) variant(turn int) workload.Sequence {
	slow, fast := b.Finding.Recipe.Slow, b.Finding.Recipe.Fast
	seq := slices.Clone(slow)
	if repeats, ok := b.repeats(); turn%3 == 2 && ok {
		seq = repeats.At(b.rng.Int64N(repeats.Slow))
	} else if turn%3 == 2 {
		seq = slices.Clone(fast)
	}
	for back := 1; back <= min(len(seq), len(slow), len(fast)); back++ {
		r, inSlow, inFast := &seq[len(seq)-back], slow[len(slow)-back], fast[len(fast)-back]
		differs := len(slow) == len(fast) && !slices.Equal(inSlow.Values, inFast.Values)
		isInBoth := r.Endpoint == inSlow.Endpoint && inSlow.Endpoint == inFast.Endpoint
		if !isInBoth || (back > 1 && !differs) {
			continue
		}
		parameters := b.Campaign.Workload[r.Endpoint].Parameters
		for i, p := range parameters {
			// Each value is chosen on its own. If they came together from one side, a harmless one would predict that side.
			// About two are new, and fewer in a small request, so that enough variants stay slow.
			value := [...]int64{inSlow.Values[i], inSlow.Values[i], inFast.Values[i]}[b.rng.IntN(3)]
			if b.rng.IntN(max(5, len(parameters))) < 2 {
				value = b.draw(p, inSlow.Values[i], inFast.Values[i])
			}
			*r = r.With(i, value)
		}
	}
	return seq
}

// draw picks a value. A size that the finding names stays on the near side of the slow one, since beyond it the time has no bound.
func (b *Bench) draw(p workload.Parameter, slow, fast int64) int64 {
	least, most := p.Min, p.Max
	growth := b.Finding.Growth
	isCliff := growth != nil && growth.Law == result.Cliff && growth.Parameter == p.Name
	isNamed := slow != fast || slices.Contains(b.Finding.Parameters, p.Key) || slices.Contains(b.Finding.Parameters, p.Name)
	switch {
	case !p.Ordered() || isCliff || !isNamed:
	case slow < fast:
		least = slow
	default:
		most = slow
	}
	if span := uint64(most - least); span+1 != 0 {
		return least + int64(b.rng.Uint64N(span+1))
	}
	return b.rng.Int64()
}

// Size is something of which the slow sequence has more than the least.
type Size struct {
	Name        string
	Least, Slow int64
	// At returns the slow sequence with another value, and Shown that value as the app receives it.
	At    func(int64) workload.Sequence
	Shown func(int64) float64
}

// Sizes lists those of the slow sequence. Confirmation has shrunk it, so each is likely to matter.
func (b *Bench) Sizes() (sizes []Size) {
	repeats, hasRepeats := b.repeats()
	if hasRepeats {
		sizes = append(sizes, repeats)
	}
	slow := b.Finding.Recipe.Slow
	for step, request := range slices.Backward(slow) {
		for _, size := range b.Campaign.Workload[request.Endpoint].Sizes(request) {
			if size.Now > size.Min && (!hasRepeats || step == len(slow)-1) {
				sizes = append(sizes, sizeAt(slow, step, size))
			}
		}
	}
	return sizes
}

func sizeAt(slow workload.Sequence, step int, size workload.Size) Size {
	return Size{Name: size.Name, Least: size.Min, Slow: size.Now, Shown: size.Amount, At: func(n int64) workload.Sequence {
		seq := slices.Clone(slow)
		seq[step] = size.At(seq[step], n)
		return seq
	}}
}

// repeats returns the number of requests to the endpoint that the slow sequence repeats most, if it repeats any.
func (b *Bench) repeats() (size Size, ok bool) {
	slow := b.Finding.Recipe.Slow
	counts, endpoint := map[int]int64{}, 0
	for _, r := range slow[:len(slow)-1] {
		counts[r.Endpoint]++
		if counts[r.Endpoint] > size.Slow {
			endpoint, size.Slow = r.Endpoint, counts[r.Endpoint]
		}
	}
	size.Name, size.Shown = "repeats of "+b.Campaign.Workload[endpoint].Name, func(n int64) float64 { return float64(n) }
	size.At = func(n int64) workload.Sequence {
		var seq workload.Sequence
		for i, r := range slow {
			if r.Endpoint != endpoint || i == len(slow)-1 {
				seq = append(seq, r)
			} else if n > 0 {
				seq, n = append(seq, r), n-1
			}
		}
		if !b.Campaign.Workload.Valid(seq) {
			return slices.Clone(b.Finding.Recipe.Fast)
		}
		return seq
	}
	return size, size.Slow > 1
}
