package ga

import (
	"math"
	"math/rand"

	"github.com/gaprof/gaprof/workload"
)

// A feature is one, two or three parameters of an endpoint, each at some level.
// It packs up to three 21-bit parts; a part is never zero.
type feature uint64

const partBits, levelBits = 21, 10

func (f feature) size() int {
	switch {
	case f>>partBits == 0:
		return 1
	case f>>(2*partBits) == 0:
		return 2
	}
	return 3
}

// first unpacks a feature's lowest part.
func (f feature) first() (parameter int, level int64) {
	return int(f&(1<<partBits-1))>>levelBits - 1, int64(f & (1<<levelBits - 1))
}

// isWithin reports whether a request has the feature, or the same with larger sizes.
func (f feature) isWithin(e *workload.Endpoint, values []int64) bool {
	for ; f != 0; f >>= partBits {
		i, least := f.first()
		p := e.Parameters[i]
		has := p.Level(values[i]) % (1 << levelBits)
		isLarger := p.Ordered() && least > 0 && has > least
		if !e.Active(values, i) || (has != least && !isLarger) {
			return false
		}
	}
	return true
}

// Past these numbers of parameters, an endpoint has too many pairs or triples to cover.
const (
	maxForPairs   = 40
	maxForTriples = 10
)

// features lists the features of a request, singles first, reusing buffer.
func features(e *workload.Endpoint, values []int64, buffer []feature) []feature {
	all := buffer[:0]
	for i, p := range e.Parameters {
		if e.Tells(values, i) {
			all = append(all, feature(i+1)<<levelBits|feature(p.Level(values[i])%(1<<levelBits)))
		}
	}
	n := len(all)
	for i := 0; i < n && n <= maxForPairs; i++ {
		for j := range i {
			pair := all[i]<<partBits | all[j]
			all = append(all, pair)
			for k := 0; k < j && n <= maxForTriples; k++ {
				all = append(all, pair<<partBits|all[k])
			}
		}
	}
	return all
}

// stride walks a parameter's values so that any number of steps is evenly spread.
type stride struct {
	steps int64
	phase float64
	// refusals counts how often in a row the next step was not taken.
	refusals int
}

// peek returns the value of the next step. Golden-ratio steps leave the
// smallest gaps in a range. Options are simply taken in turn.
func (s stride) peek(p workload.Parameter) int64 {
	count := p.Count()
	if !p.Ordered() {
		return p.Min + (s.steps+int64(s.phase*float64(count)))%count
	}
	_, at := math.Modf(s.phase + float64(s.steps)*(math.Phi-1))
	return p.Min + min(int64(at*float64(count)), count-1)
}

// offered moves on if the step was taken. A step that keeps being refused is passed over.
func (s *stride) offered(taken bool, patience int) {
	s.refusals++
	if taken || s.refusals > patience {
		s.steps, s.refusals = s.steps+1, 0
	}
}

func newStrides(e *workload.Endpoint, rng *rand.Rand) []stride {
	strides := make([]stride, len(e.Parameters))
	for i := range strides {
		strides[i].phase = rng.Float64()
	}
	return strides
}

// logUniform favours the low end, where most requests of a wide range make sense.
func logUniform(p workload.Parameter, rng *rand.Rand) int64 {
	return p.Min + int64(math.Pow(float64(p.Count()), rng.Float64())) - 1
}
