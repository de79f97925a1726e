package confirm

import (
	"cmp"
	"math"
	"slices"

	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	// dearerPerByte is how many times more time for each byte shows that the output is not what costs.
	dearerPerByte = 4
	// amplification is how many times more output, asked for by no size, is a finding of its own.
	amplification = 10
	// leastOutput, in bytes, is growth of the output even beside a large fixed part, such as a page's frame.
	leastOutput = 1024
	// outputRounds of measuring must all show more than linear growth.
	outputRounds = 3
)

// size returns the parameter through which a twin asks for less of something, if it does.
func (t *trial) size(c change) (parameter int, ok bool) {
	if c.drop != nil {
		return 0, false
	}
	// A field that is left out stands for its value.
	parameters := t.Workload[c.endpoint].Parameters
	if parameter = c.parameter; parameters[parameter].Kind == workload.Presence && parameter+1 < len(parameters) && parameters[parameter+1].Parent == parameter {
		parameter++
	}
	return parameter, parameters[parameter].Ordered() || parameters[parameter].Numeric
}

// best picks the twin to prove against. One that asks for the same amount in
// another way shows a cause better than one that asks for less; then the first, unless another is much quicker.
func (t *trial) best(found []twin) twin {
	class := func(tw twin) int {
		_, isSize := t.size(tw.change)
		switch {
		case 4*tw.cost > t.slow.cost:
			return 4
		case tw.drop != nil:
			return 0
		case !isSize:
			return 1
		case t.parameter(tw.change).Kind != workload.Presence:
			return 2
		}
		return 3
	}
	return slices.MinFunc(found, func(a, b twin) int {
		if class(a) != class(b) {
			return class(a) - class(b)
		}
		if 2*a.total() < b.total() {
			return -1
		}
		return 0
	})
}

// isProportional reports whether the slow request is merely a large one: its time follows its output.
func (t *trial) isProportional(found []twin, cause mining.Cause) bool {
	perByte := func(s sample) float64 { return float64(s.total()) / float64(max(1, s.Bytes)) }
	isDearer := func(tw twin) bool {
		return float64(t.slow.unstretched(t.slow.total()))/float64(max(1, t.slow.Bytes)) > 1.5*perByte(tw.sample)
	}
	var smaller []twin
	quickest := slices.MinFunc(found, func(a, b twin) int { return cmp.Compare(a.cost, b.cost) })
	for _, tw := range found {
		if 4*tw.cost > t.slow.cost && 4*quickest.cost <= t.slow.cost {
			continue // it takes away too little to say what the cost follows
		}
		_, isSize := t.size(tw.change)
		switch asksLess := isSize || tw.drop != nil; {
		case asksLess && t.slow.Bytes >= min(2*tw.Bytes, tw.Bytes+leastOutput):
			smaller = append(smaller, tw)
		case asksLess, t.slow.Bytes >= amplification*tw.Bytes, perByte(t.slow) >= dearerPerByte*perByte(tw.sample):
			return false
		}
	}
	if smaller == nil {
		return !slices.ContainsFunc(found, func(tw twin) bool { return isDearer(tw) || 2*t.slow.Bytes < 3*tw.Bytes })
	}
	// The twin that moves a value is surer to have points between than the one that leaves it out.
	tw := t.best(smaller)
	// A busy machine stretches long requests severalfold and short ones not, which looks superlinear
	// across that border. So the cost must be more than linear at a large, a middling and a small size.
	tested := false
	for _, n := range []int{4, 2, 16} {
		if between, ok := t.partWay(tw, n); ok {
			if tested = true; t.followsOutput(tw.sample, between, cause.Method) {
				return true
			}
		}
	}
	return !tested && !isDearer(tw)
}

// followsOutput measures a point between a twin and the slow sequence. With t and
// b the point's shares of the extra time and bytes, linear cost has t = b and quadratic t = b².
func (t *trial) followsOutput(twin sample, between workload.Sequence, method *traces.Method) bool {
	// Small times fall through the table's cells, so the method's is taken from the trace.
	exact := func(s sample) sample {
		if method != nil && s.Trace != nil {
			s.cost = s.unstretched(s.Trace.Within(method))
		}
		return s
	}
	twin, slow, point := exact(twin), exact(t.slow), exact(t.measure(between))
	b := float64(point.Bytes-twin.Bytes) / float64(slow.Bytes-twin.Bytes)
	if b < 0.02 || b > 0.9 {
		return false // the output does not follow the size
	}
	exponent := 1.5
	if method != nil && point.Trace != nil {
		// Counts are exact. Where they grow, they settle the question or set the bar for time higher.
		least, most := twin.Work(method), slow.Work(method)
		if most >= 8*least && point.Work(method)-least < math.Pow(b, exponent)*(most-least) {
			return false
		} else if most >= 8*least {
			exponent = 1.75
		}
	}
	// A busy machine stretches long requests most, so the quickest of a few samples stands for each size.
	for round := 0; ; round++ {
		isLinear := float64(point.cost-twin.cost) >= math.Pow(b, exponent)*float64(slow.cost-twin.cost)
		if (isLinear && round > 0) || round == outputRounds || (round > 0 && t.isDear()) || t.err != nil {
			return isLinear
		}
		point.cost = min(point.cost, exact(t.measure(between)).cost)
		if !isLinear {
			slow.cost, twin.cost = min(slow.cost, exact(t.measure(slow.seq)).cost), min(twin.cost, exact(t.measure(twin.seq)).cost)
		}
	}
}

// partWay returns the sequence one nth of the way from a twin to the slow one.
func (t *trial) partWay(tw twin, n int) (workload.Sequence, bool) {
	if tw.drop != nil {
		endpoint, repeats := t.mostRepeated()
		return t.withRepeats(endpoint, repeats/n+1), repeats >= n
	}
	c := tw.change
	c.parameter, _ = t.size(c)
	p, slow := t.parameter(c), t.current(c).Values[c.parameter]
	if c.parameter != tw.parameter {
		c.value = p.Min
	}
	c.value += (slow - c.value + int64(n)/2) / int64(n)
	return t.apply(c), p.Ordered() && c.value != slow && c.value != tw.value
}

// mostRepeated returns the endpoint that the earlier requests call most often.
func (t *trial) mostRepeated() (endpoint, repeats int) {
	for _, r := range earlier(t.slow.seq) {
		if n := len(places(t.slow.seq, r.Endpoint)); n > repeats {
			endpoint, repeats = r.Endpoint, n
		}
	}
	return endpoint, repeats
}

// withRepeats keeps only the first n of the earlier requests to an endpoint.
func (t *trial) withRepeats(endpoint, n int) workload.Sequence {
	at := places(t.slow.seq, endpoint)
	return t.without(func(i int, _ workload.Request) bool { return slices.Contains(at[min(n, len(at)):], i) })
}
