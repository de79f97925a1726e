package ga

import (
	"math/rand"

	"github.com/MaxHalford/eaopt"

	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// suppliers knows which endpoints can give a saved value to which.
type suppliers struct {
	w      workload.Workload
	depths []int
	// reachable lists the endpoints that some sequence can send.
	reachable []int
	cache     map[need][]int
}

type need struct {
	consumer int
	name     string
}

func newSuppliers(w workload.Workload) *suppliers {
	s := &suppliers{w: w, depths: w.Depths(), cache: map[need][]int{}}
	for i, depth := range s.depths {
		if depth >= 0 {
			s.reachable = append(s.reachable, i)
		}
	}
	return s
}

// of lists the suppliers of a name that lie nearer the start than its consumer, and so never lead in a circle.
func (s *suppliers) of(consumer int, name string) []int {
	list, ok := s.cache[need{consumer, name}]
	if !ok {
		for _, i := range s.reachable {
			if s.depths[i] < s.depths[consumer] && s.w[i].Supplies(s.w[consumer], name) {
				list = append(list, i)
			}
		}
		s.cache[need{consumer, name}] = list
	}
	return list
}

// uniform is the Random strategy, and the raw material of the other baselines.
type uniform struct {
	*suppliers
	length int
}

func newUniform(w workload.Workload, length int) *uniform { return &uniform{newSuppliers(w), length} }

func (u *uniform) breed(_ int, _ eaopt.Individuals, rng *rand.Rand) (eaopt.Individual, error) {
	return eaopt.NewIndividual(&genome{seq: u.sequence(u.any, rng)}, rng), nil
}

func (u *uniform) grow(w workload.Workload, _ *rand.Rand) { u.suppliers = newSuppliers(w) }

func (*uniform) observe(workload.Sequence, []traces.Measurement) {}

func (u *uniform) sequence(draw func(*rand.Rand) workload.Request, rng *rand.Rand) workload.Sequence {
	seq := make(workload.Sequence, u.length)
	for i := range seq {
		seq[i] = draw(rng)
	}
	return u.repair(seq, rng)
}

// repair supplies the saved values that seq lacks, and cuts it back to length.
func (u *uniform) repair(seq workload.Sequence, rng *rand.Rand) workload.Sequence {
	seq = u.w.Repair(seq, func(consumer int, name string) (workload.Request, bool) {
		list := u.of(consumer, name)
		if len(list) == 0 {
			return workload.Request{}, false
		}
		return u.request(list[rng.Intn(len(list))], rng), true
	})
	return seq[:min(len(seq), u.length)]
}

func (u *uniform) any(rng *rand.Rand) workload.Request {
	return u.request(u.reachable[rng.Intn(len(u.reachable))], rng)
}

func (u *uniform) request(endpoint int, rng *rand.Rand) workload.Request {
	values := make([]int64, len(u.w[endpoint].Parameters))
	for i, p := range u.w[endpoint].Parameters {
		values[i] = between(p.Min, p.Max, rng)
	}
	return workload.Request{Endpoint: endpoint, Values: values}
}

func between(low, high int64, rng *rand.Rand) int64 { return low + rng.Int63n(high-low+1) }
