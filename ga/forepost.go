package ga

import (
	"math/rand"
	"slices"
	"time"

	"github.com/MaxHalford/eaopt"

	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// Settings of the rule learner.
const (
	// steeredShare of the requests follow a rule. The rest stay uniform, to feed new rules.
	steeredShare = 0.3
	// maxExamples bounds what is kept of one endpoint.
	maxExamples   = 2000
	maxRules      = 4
	maxConditions = 4
	maxThresholds = 8
)

// forepost is our reading of Grechanik, Fu and Xie (ICSE 2012). Requests above
// the mean time are slow. Sequential covering, as in RIPPER, learns rules that
// tell them from the fast ones, and new inputs are drawn to satisfy a rule.
type forepost struct {
	*uniform
	examples [][]example // by endpoint
	rules    []rule
}

type example struct {
	values []int64
	time   time.Duration
}

// rule says that a request is slow if it meets all the conditions.
type rule struct {
	endpoint   int
	conditions []condition
}

type condition struct {
	parameter int
	low, high int64
}

func (c condition) holds(e example) bool {
	return e.values[c.parameter] >= c.low && e.values[c.parameter] <= c.high
}

func newForepost(u *uniform) *forepost {
	return &forepost{uniform: u, examples: make([][]example, len(u.w))}
}

func (f *forepost) grow(w workload.Workload, rng *rand.Rand) {
	f.uniform.grow(w, rng)
	f.examples = append(f.examples, make([][]example, len(w)-len(f.examples))...)
}

func (f *forepost) observe(seq workload.Sequence, steps []traces.Measurement) {
	for i, r := range seq {
		if kept := f.examples[r.Endpoint]; steps[i].Outcome != traces.Skipped {
			f.examples[r.Endpoint] = append(kept[max(0, len(kept)-maxExamples):], example{r.Values, steps[i].Time})
		}
	}
}

func (f *forepost) breed(i int, _ eaopt.Individuals, rng *rand.Rand) (eaopt.Individual, error) {
	if i == 0 {
		f.learn()
	}
	return eaopt.NewIndividual(&genome{seq: f.sequence(f.steer, rng)}, rng), nil
}

func (f *forepost) steer(rng *rand.Rand) workload.Request {
	if len(f.rules) == 0 || rng.Float64() >= steeredShare {
		return f.any(rng)
	}
	rule := f.rules[rng.Intn(len(f.rules))]
	r := f.request(rule.endpoint, rng)
	for _, c := range rule.conditions {
		if !c.holds(example{values: r.Values}) {
			r.Values[c.parameter] = between(c.low, c.high, rng)
		}
	}
	return r
}

func (f *forepost) learn() {
	var total time.Duration
	count := 0
	for _, examples := range f.examples {
		for _, e := range examples {
			total, count = total+e.time, count+1
		}
	}
	isSlow := func(e example) bool { return e.time > total/time.Duration(count) }
	f.rules = nil
	for endpoint, examples := range f.examples {
		slow := slices.DeleteFunc(slices.Clone(examples), func(e example) bool { return !isSlow(e) })
		fast := slices.DeleteFunc(slices.Clone(examples), isSlow)
		for n := 0; n < maxRules && len(slow) > 0; n++ {
			conditions, ok := growRule(f.w[endpoint], slow, fast)
			if !ok {
				break
			}
			f.rules = append(f.rules, rule{endpoint, conditions})
			slow = slices.DeleteFunc(slow, func(e example) bool {
				return !slices.ContainsFunc(conditions, func(c condition) bool { return !c.holds(e) })
			})
		}
	}
}

// growRule adds the condition that gains most, until the rule covers no fast
// request. It fails if the rule is wrong more often than right.
func growRule(e *workload.Endpoint, slow, fast []example) (conditions []condition, ok bool) {
	covered := func(examples []example, c condition) []example {
		return slices.DeleteFunc(slices.Clone(examples), func(e example) bool { return !c.holds(e) })
	}
	precision := func(slow, fast int) float64 { return float64(slow) / float64(slow+fast) }
	for len(fast) > 0 && len(conditions) < maxConditions {
		best, bestGain := condition{}, 0.0
		for _, c := range candidateConditions(e, slow) {
			s, f := len(covered(slow, c)), len(covered(fast, c))
			if gain := float64(s) * (precision(s, f) - precision(len(slow), len(fast))); gain > bestGain {
				best, bestGain = c, gain
			}
		}
		if bestGain == 0 {
			break
		}
		conditions, slow, fast = append(conditions, best), covered(slow, best), covered(fast, best)
	}
	return conditions, len(slow) > len(fast)
}

func candidateConditions(e *workload.Endpoint, slow []example) (candidates []condition) {
	for i, p := range e.Parameters {
		for k := 0; k < len(slow) && !p.Arbitrary(); k += 1 + len(slow)/maxThresholds {
			if value := slow[k].values[i]; p.Ordered() {
				candidates = append(candidates, condition{i, p.Min, value}, condition{i, value, p.Max})
			} else {
				candidates = append(candidates, condition{i, value, value})
			}
		}
	}
	return candidates
}
