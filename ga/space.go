package ga

import (
	"math"
	"math/rand"
	"slices"
	"time"

	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// These bound the memory of one endpoint. Past them, the oldest expensive request is forgotten, and new features stay new.
const (
	maxExpensive = 64
	maxFeatures  = 50_000
)

// leastNews is what a request without anything new is worth, so that its price and its chance of success still count.
const leastNews = 0.1

// expensiveFactor is how many usual requests the extra time of an expensive one would have paid for.
const expensiveFactor = 3

// space is what the sweep knows of one endpoint's inputs.
type space struct {
	tuning   *Tuning
	index    int
	endpoint *workload.Endpoint
	route    *route
	// isInFlight says that the survey waits for a response.
	isInFlight bool
	// failures counts the requests that have failed since it was added or gained a value, until one succeeds.
	failures int
	// values counts those of all its parameters, to notice when it gains one.
	values int64
	// breadth is how much room its inputs leave a child to differ from its parent, from near 0 to 1.
	breadth float64
	// skips counts the requests that lacked a saved value.
	skips int
	// weight is the endpoint's share of the sweep, and cost what it has had, in requests.
	weight, cost float64
	// start is the progress of the others when it was added.
	start float64
	// drawn counts the requests that are on their way.
	drawn        int
	sent, useful int
	// hasSucceeded says that some response was no error.
	hasSucceeded bool
	strides      []stride
	seen         map[feature]tally
	pending      map[feature]bool
	expensive    []expensiveRequest
	// supplier is the useful request to send when only its saved values are wanted.
	supplier      []int64
	supplierScore float64
	buffer        []feature
	// known has the hash of each request that was sent, if the endpoint is slow.
	known map[uint64]bool
}

type tally struct {
	sent, useful int32
	// cleared says that some request with the feature succeeded, and was not expensive.
	cleared bool
}

type expensiveRequest struct {
	features []feature
	time     time.Duration
}

func newSpace(w workload.Workload, index int, t *Tuning, harm time.Duration, rng *rand.Rand) *space {
	e := w[index]
	return &space{
		tuning: t, index: index, endpoint: e, route: newRoute(w, index, harm),
		strides: newStrides(e, rng), seen: map[feature]tally{}, pending: map[feature]bool{}, known: map[uint64]bool{},
	}
}

// next returns the request that promises most news for its price.
func (s *space) next(rng *rand.Rand) workload.Request {
	var best []int64
	bestScore := -1.0
	for i := range s.tuning.Candidates {
		values := s.draw(i, rng)
		s.route.lower(values)
		if score := s.score(values); score > bestScore {
			best, bestScore = values, score
		}
		if len(values) == 0 {
			break
		}
	}
	for i, p := range s.endpoint.Parameters {
		if s.endpoint.Active(best, i) {
			s.strides[i].offered(best[i] == s.strides[i].peek(p), s.tuning.StridePatience)
		}
	}
	s.buffer = features(s.endpoint, best, s.buffer)
	for _, f := range s.buffer {
		s.pending[f] = true
	}
	s.drawn++
	return workload.Request{Endpoint: s.index, Values: best}
}

// draw makes candidate n. They differ in how many optional fields they have,
// since an app often refuses or matches nothing when given all at once.
func (s *space) draw(n int, rng *rand.Rand) []int64 {
	e := s.endpoint
	values := e.Least()
	present := s.tuning.Given[n%len(s.tuning.Given)]
	for i, p := range e.Parameters {
		switch dice := rng.Float64(); {
		case p.Optional():
			if dice < present*s.welcome(i) {
				values[i] = p.Max
			}
		case !p.Ordered():
			values[i] = between(p.Min, p.Max, rng)
		default:
			values[i] = s.drawOrdered(i, dice, rng)
		}
	}
	return values
}

// welcome scales the chance of giving optional field i. A field that masks the others is
// seldom given, and a request has no more members of a set than the survey's had.
func (s *space) welcome(i int) float64 {
	if set := s.endpoint.Parameters[i].Set; set != "" {
		return min(1, float64(fewMembers)/float64(s.route.members[set]))
	}
	masking := s.route.inputs[i].masking
	if !s.route.inputs[i].isSurveyed {
		masking = s.route.inputs[i+1].masking // that of its value
	}
	if masking > leastUnmasked {
		return 1 - masking
	}
	return 1
}

func (s *space) drawOrdered(i int, dice float64, rng *rand.Rand) int64 {
	p := s.endpoint.Parameters[i]
	t := s.tuning
	switch {
	case len(s.expensive) > 0 && rng.Float64() < t.SmallIfExpensive:
		return logUniform(p, rng) // where some inputs are expensive, a small size shows as much for less
	case dice < t.Top:
		return p.Max
	case dice < t.Top+t.Bottom:
		return p.Min
	}
	return s.strides[i].peek(p)
}

func (s *space) score(values []int64) float64 {
	if s.isKnown(values) {
		return 0
	}
	s.buffer = features(s.endpoint, values, s.buffer)
	news, useful := leastNews, 1.0
	for _, f := range s.buffer {
		t := s.seen[f]
		if t.useful == 0 && !s.pending[f] {
			news += s.worth(f) / (1 + s.tuning.FailurePenalty*float64(t.sent)*float64(t.sent))
		}
		if f.size() <= s.tuning.UsefulSize {
			useful = min(useful, float64(t.useful+1)/float64(t.sent+1))
		}
	}
	for i, p := range s.endpoint.Parameters {
		isWide := p.Levels() >= workload.OrderedLevels && !p.Arbitrary()
		if isWide && values[i] == s.strides[i].peek(p) && s.endpoint.Active(values, i) {
			news += s.tuning.StrideWorth
		}
	}
	price := 1 + float64(s.risk(values))/float64(s.tuning.TimePrice)/s.price()
	return news * useful / (price * price)
}

// worth is what a feature is worth while unseen. The top of a range
// passes every threshold that the rest does, so the rest is worth less.
func (s *space) worth(f feature) float64 {
	worth := 1.0
	if f.size() == 1 {
		worth = s.tuning.SingleWorth
	}
	for ; f != 0; f >>= partBits {
		if parameter, level := f.first(); s.endpoint.Parameters[parameter].Ordered() && level < s.endpoint.Parameters[parameter].Levels()-1 {
			worth *= s.tuning.InsideWorth
		}
	}
	return worth
}

// risk estimates the time that a request would waste by repeating an expensive one.
// The suspects of an expensive request are its features that no cheap one has had. A
// request with few of them is tried, and so clears them; one with most is avoided.
func (s *space) risk(values []int64) (worst time.Duration) {
	for _, d := range s.expensive {
		// The simplest explanation counts: a pair is not suspected while a single is.
		size := slices.Min(d.features).size()
		shared, suspects := 0, 0
		for _, f := range d.features {
			if f.size() == size {
				suspects++
				if f.isWithin(s.endpoint, values) {
					shared++
				}
			}
		}
		worst = max(worst, d.time*time.Duration(shared*shared)/time.Duration(suspects*suspects))
	}
	return worst
}

func (s *space) hash(values []int64) uint64 {
	return workload.Workload{s.endpoint}.Hash(workload.Sequence{{Values: values}})
}

// isKnown reports whether a slow endpoint has had this very request. Sending it again would take long, and show little.
func (s *space) isKnown(values []int64) bool { return len(s.known) > 0 && s.known[s.hash(values)] }

// expensiveTime is the extra time from which a request is not repeated. A page that takes a second anyway is not expensive at two.
func (s *space) expensiveTime() time.Duration {
	return max(s.tuning.ExpensiveTime, expensiveFactor*s.route.usual)
}

// observe takes in a response. isNews says that it set a record.
func (s *space) observe(values []int64, m traces.Measurement, isNews bool) {
	clear(s.pending)
	isMasked := s.route.observe(values, m, isNews)
	succeeded := m.Outcome == traces.Useful || m.Outcome == traces.Empty
	s.hasSucceeded = s.hasSucceeded || succeeded
	extra := max(0, m.Time-s.route.usual)
	if m.Outcome == traces.TimedOut {
		extra = time.Duration(s.tuning.TimeoutFactor) * m.Time // the app goes on working, and we wait for it
	}
	s.charge(m, extra)
	if s.route.usual >= s.tuning.TimePrice {
		s.known[s.hash(values)] = true
	}
	isExpensive := extra >= s.expensiveTime()
	s.buffer = features(s.endpoint, values, s.buffer)
	for _, f := range s.buffer {
		t, known := s.seen[f]
		t.sent++
		if !isMasked {
			t.useful++
		}
		t.cleared = t.cleared || (succeeded && !isExpensive)
		if known || len(s.seen) < maxFeatures {
			s.seen[f] = t
		}
	}
	if isExpensive {
		s.expensive = append(s.expensive[max(0, len(s.expensive)-maxExpensive+1):], expensiveRequest{slices.Clone(s.buffer), extra})
	}
	s.narrowSuspects()
	if m.Outcome == traces.Useful {
		s.useful++
		// A good supplier has much to pick from, and is quick.
		if score := math.Sqrt(float64(m.Bytes+1)) / float64(m.Time+leastTime); score > s.supplierScore {
			s.supplier, s.supplierScore = values, score
		}
	}
}

// narrowSuspects drops the features that have been cleared, and the expensive requests that have none left.
func (s *space) narrowSuspects() {
	for i := range s.expensive {
		s.expensive[i].features = slices.DeleteFunc(s.expensive[i].features, func(f feature) bool { return s.seen[f].cleared })
	}
	s.expensive = slices.DeleteFunc(s.expensive, func(d expensiveRequest) bool { return len(d.features) == 0 })
}
