package ga

import (
	"math"
	"math/rand"
	"slices"
	"time"

	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	// candidates is how many requests are drawn to pick the most promising one from.
	candidates = 10
	// maxPolished is how many other options are then tried on it.
	maxPolished = 24
	// insideWorth discounts a feature for each range in it that is not at its top.
	insideWorth = 0.3
	// manyOptions is the size from which a choice is taken in turn rather than drawn.
	manyOptions = 7
	// strideWorth is what one more step through a range is worth, beside a new pair at 1.
	strideWorth = 1.5
	// timePrice is the server's time that is as dear as one more request.
	timePrice = 100 * time.Millisecond
	// dearTime, above an endpoint's quickest answer, makes a request one not to repeat.
	dearTime = 300 * time.Millisecond
	maxDear  = 64
	// maxFeatures bounds the memory of one endpoint. Past it, new features stay new.
	maxFeatures = 50_000
)

// newWorth is what an unseen feature is worth, by its size.
var newWorth = [...]float64{1: 6, 2: 1, 3: 0.4}

// space is what the sweep knows of one endpoint's inputs.
type space struct {
	index    int
	endpoint *workload.Endpoint
	// weight is the endpoint's share of the sweep, and cost what it has had, in requests.
	weight, cost float64
	sent, useful int
	quickest     time.Duration
	strides      []stride
	seen         map[feature]tally
	pending      map[feature]bool
	dear         []dearRequest
	// supplier is the useful request to send when only its saved values are wanted.
	supplier      []int64
	supplierScore float64
	buffer        []feature
}

type tally struct {
	sent, useful int32
	// cleared says that some request with the feature was answered, and was not dear.
	cleared bool
}

type dearRequest struct {
	features []feature
	time     time.Duration
}

func newSpace(index int, e *workload.Endpoint, rng *rand.Rand) *space {
	return &space{
		index: index, endpoint: e, weight: weight(e), quickest: math.MaxInt64,
		strides: newStrides(e, rng), seen: map[feature]tally{}, pending: map[feature]bool{},
	}
}

// weight grows with the requests that it takes to cover an endpoint: its longest
// choice or range, or the combinations of its three largest parameters. Even one
// without parameters has some, since earlier requests may make it slow.
func weight(e *workload.Endpoint) float64 {
	needed, counts := 1.0, []float64{1, 1, 1}
	for _, p := range e.Parameters {
		size := float64(p.Max - p.Min + 1)
		switch p.Kind {
		case workload.Pick:
			size = 15
		case workload.Length:
			size = min(size, 30)
		}
		if needed = max(needed, min(size, 100)); p.Kind != workload.Pick {
			counts = append(counts, float64(levels(p)))
		}
	}
	slices.Sort(counts)
	slices.Reverse(counts)
	return 20 + max(needed, min(counts[0]*counts[1]*counts[2], 100))
}

// next returns the request that promises most news for its price.
func (s *space) next(rng *rand.Rand) workload.Request {
	var best []int64
	bestScore := -1.0
	for i := range candidates {
		values := s.draw(i, rng)
		if score := s.score(values); score > bestScore {
			best, bestScore = values, score
		}
		if len(values) == 0 {
			break
		}
	}
	if s.cost > 0 {
		s.polish(best, bestScore, rng)
	}
	for i, p := range s.endpoint.Parameters {
		if s.endpoint.Active(best, i) {
			s.strides[i].offered(best[i] == s.strides[i].peek(p), len(s.dear) > 0)
		}
	}
	s.buffer = features(s.endpoint, best, s.buffer)
	for _, f := range s.buffer {
		s.pending[f] = true
	}
	s.cost++
	return workload.Request{Endpoint: s.index, Values: best}
}

// polish tries the other options of a few choices in turn. Chance alone is slow to hit the last unseen combinations.
func (s *space) polish(values []int64, score float64, rng *rand.Rand) {
	left := maxPolished
	for _, i := range rng.Perm(len(values)) {
		p, first := s.endpoint.Parameters[i], values[i]
		if p.Kind != workload.Option || !s.endpoint.Active(values, i) || int(levels(p)) > left {
			continue
		}
		left -= int(levels(p))
		best := first
		for values[i] = p.Min; values[i] <= p.Max; values[i]++ {
			if other := s.score(values); other > score {
				best, score = values[i], other
			}
		}
		values[i] = best
	}
}

// draw makes candidate n. They differ in how many optional fields they have,
// since an app often refuses or matches nothing when given all at once.
func (s *space) draw(n int, rng *rand.Rand) []int64 {
	e := s.endpoint
	values := e.Least()
	if s.sent == 0 && len(s.pending) == 0 && s.cost == 0 {
		return values // the plainest request first: the baseline, and a supplier
	}
	present := [...]float64{1, 0.8, 0.5, 0.8, 0.25}[n%5]
	for i, p := range e.Parameters {
		switch dice := rng.Float64(); {
		case p.Kind == workload.Presence:
			if dice < present {
				values[i] = 1
			}
		case p.Kind == workload.Option && levels(p) >= manyOptions && dice < 0.7:
			values[i] = s.strides[i].peek(p)
		case !p.Ordered():
			values[i] = between(p.Min, p.Max, rng)
		default:
			values[i] = s.drawOrdered(i, dice, rng)
		}
	}
	return values
}

func (s *space) drawOrdered(i int, dice float64, rng *rand.Rand) int64 {
	p := s.endpoint.Parameters[i]
	top := 0.25
	if p.Kind == workload.Length {
		top = 0.5 // a shape tells most at full length
	}
	switch {
	case len(s.dear) > 0 && rng.Intn(2) == 0:
		return logUniform(p, rng) // where some inputs are dear, a small size shows as much for less
	case dice < top:
		return p.Max
	case dice < top+0.07:
		return p.Min
	case dice < top+0.1:
		return []int64{min(p.Min+1, p.Max), max(p.Max-1, p.Min)}[rng.Intn(2)]
	case dice < top+0.2:
		return logUniform(p, rng)
	}
	return s.strides[i].peek(p)
}

func (s *space) score(values []int64) float64 {
	s.buffer = features(s.endpoint, values, s.buffer)
	news, useful := 0.1, 1.0
	for _, f := range s.buffer {
		t := s.seen[f]
		if t.useful == 0 && !s.pending[f] {
			news += s.worth(f) / float64(1+3*t.sent*t.sent)
		}
		if f.size() < 3 {
			useful = min(useful, float64(t.useful+1)/float64(t.sent+1))
		}
	}
	for i, p := range s.endpoint.Parameters {
		if levels(p) >= orderedLevels && p.Kind != workload.Pick && values[i] == s.strides[i].peek(p) && s.endpoint.Active(values, i) {
			news += strideWorth
		}
	}
	price := 1 + float64(s.risk(values))/float64(timePrice)
	return news * useful / (price * price)
}

// worth is what a feature is worth while unseen. The top of a range
// passes every threshold that the rest does, so the rest is worth less.
func (s *space) worth(f feature) float64 {
	worth := newWorth[f.size()]
	for ; f != 0; f >>= partBits {
		if parameter, level := f.first(); s.endpoint.Parameters[parameter].Ordered() && level < levels(s.endpoint.Parameters[parameter])-1 {
			worth *= insideWorth
		}
	}
	return worth
}

// risk estimates the time that a request would waste by repeating a dear one.
// The suspects of a dear request are its features that no cheap one has had. A
// request with few of them is tried, and so clears them; one with most is avoided.
func (s *space) risk(values []int64) (worst time.Duration) {
	for _, d := range s.dear {
		// The simplest explanation counts: a pair is not suspected while a single is.
		size := slices.Min(d.features).size()
		shared, suspects := 0, 0
		for _, f := range d.features {
			if f.size() == size {
				if suspects++; f.isWithin(s.endpoint, values) {
					shared++
				}
			}
		}
		worst = max(worst, d.time*time.Duration(shared*shared)/time.Duration(suspects*suspects))
	}
	return worst
}

func (s *space) observe(values []int64, m traces.Measurement) {
	clear(s.pending)
	s.sent++
	answered := m.Outcome == traces.Useful || m.Outcome == traces.Empty
	if answered {
		s.quickest = min(s.quickest, m.Time)
	}
	extra := max(0, m.Time-min(s.quickest, m.Time))
	if m.Outcome == traces.TimedOut {
		extra = 10 * m.Time // the app goes on working, and we wait for it
	}
	s.cost = max(s.cost, float64(s.sent)) + min(10, float64(extra)/float64(timePrice))
	s.buffer = features(s.endpoint, values, s.buffer)
	for _, f := range s.buffer {
		t, known := s.seen[f]
		if t.sent++; m.Outcome == traces.Useful {
			t.useful++
		}
		if t.cleared = t.cleared || (answered && extra < dearTime); known || len(s.seen) < maxFeatures {
			s.seen[f] = t
		}
	}
	if extra >= dearTime {
		s.dear = append(s.dear[max(0, len(s.dear)-maxDear+1):], dearRequest{slices.Clone(s.buffer), extra})
	}
	s.narrowSuspects()
	if m.Outcome == traces.Useful {
		s.useful++
		// A good supplier has much to pick from, and is quick.
		if score := math.Sqrt(float64(m.Bytes+1)) / float64(m.Time+2*time.Millisecond); score > s.supplierScore {
			s.supplier, s.supplierScore = values, score
		}
	}
}

// narrowSuspects drops the features that have been cleared, and the dear requests that have none left.
func (s *space) narrowSuspects() {
	for i := range s.dear {
		s.dear[i].features = slices.DeleteFunc(s.dear[i].features, func(f feature) bool { return s.seen[f].cleared })
	}
	s.dear = slices.DeleteFunc(s.dear, func(d dearRequest) bool { return len(d.features) == 0 })
}
