package ga

import (
	"cmp"
	"math"
	"math/rand"
	"slices"

	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	// A group of changes grows while it is likelier to show what they do than to be masked.
	leastUnmasked = 0.5
	// Counts tell the causes of mostChanges apart. Time alone does so for few.
	mostChanges, mostChangesUnseen = 10, 4
	// An app often heeds only the first few ticked boxes. So a request has fewMembers, or as many as cover them in setRounds.
	fewMembers, setRounds = 3, 6
	// Words select code, so up to mostWords of a list are surveyed. Numbers and saved values select data, of which the first few are enough.
	mostWords, mostRecords = 64, 4
	// A value that another endpoint has had under the same name most likely leads to the same code.
	siblingWorth = 0.2
	// An endpoint whose requests are left out mostSkips times, for want of a saved value, is left to the sweep.
	mostSkips = 3
	// An endpoint that has only failed leaves the survey after mostFailures requests.
	mostFailures = 8
)

// survey opens a search. It sends every endpoint once, then each value once, several
// at a time, and raises each size step by step. What promises most for its time goes first.
type survey struct {
	// open has the endpoints with something left to try.
	open []*prospect
	// tried has each name=value that some endpoint has had.
	tried map[string]bool
	// isCounted says that requests come with exact evidence.
	isCounted bool
	prospects []*prospect
}

// prospect is the next request of the survey to one endpoint.
type prospect struct {
	*space
	changes []change
	// promise is the news that it is expected to bring for its price. It is 0 if nothing is left to try.
	promise float64
}

// request makes the changes to the plain request. Where responses are quick and nothing has
// masked anything, it makes them to the sweep's next request, and so covers combinations for free.
func (p *prospect) request(rng *rand.Rand) workload.Request {
	values := slices.Clone(p.route.plain)
	if len(p.changes) > 0 && !p.route.hasMasked && p.route.usual < p.tuning.TimePrice && len(p.expensive) == 0 {
		values = p.next(rng).Values
	}
	for _, c := range p.changes {
		p.endpoint.Set(values, c.parameter, c.value)
	}
	return workload.Request{Endpoint: p.index, Values: values}
}

// reopen takes in endpoints that are new, or that may have gained a value.
func (s *survey) reopen(spaces []*space, reachable []int) {
	for _, space := range spaces[len(s.prospects):] {
		s.prospects = append(s.prospects, &prospect{space: space})
	}
	s.open = nil
	for _, i := range reachable {
		s.plan(s.prospects[i])
		s.open = append(s.open, s.prospects[i])
	}
}

// next returns the most promising requests, one for each endpoint, for as long as hasRoom says so. It returns none once the survey is done.
func (s *survey) next(hasRoom func(*space) bool, rng *rand.Rand) (seq workload.Sequence) {
	s.open = slices.DeleteFunc(s.open, func(p *prospect) bool { return p.promise == 0 })
	slices.SortStableFunc(s.open, func(a, b *prospect) int { return cmp.Compare(b.promise, a.promise) })
	for i, p := range s.open {
		if p.isInFlight {
			continue
		}
		// Meanwhile a sibling may have had its values.
		s.plan(p)
		isOvertaken := i+1 < len(s.open) && p.promise < s.open[i+1].promise/2
		if p.promise == 0 || isOvertaken {
			continue
		}
		if !hasRoom(p.space) {
			break
		}
		p.isInFlight = true
		seq = append(seq, p.request(rng))
	}
	return seq
}

// observe takes in the response to a request, after its endpoint's space has.
func (s *survey) observe(r workload.Request, m traces.Measurement) {
	s.isCounted = s.isCounted || m.IsExact()
	p := s.prospects[r.Endpoint]
	if p.promise == 0 {
		return
	}
	for i, value := range r.Values {
		if p.route.inputs[i].tries[value] >= maskedTries {
			s.tried[nameOf(p.endpoint.Parameters[i], value)] = true
		}
	}
	s.plan(p)
}

func nameOf(p workload.Parameter, value int64) string { return p.Name + "=" + p.Format(value) }

// change is one value to try.
type change struct {
	parameter int
	value     int64
	worth     float64
}

// plan sets a prospect's request, and its promise.
func (s *survey) plan(p *prospect) {
	switch {
	case p.skips >= mostSkips, p.failures >= mostFailures:
		p.promise = 0
	case p.sent == 0:
		p.changes, p.promise = nil, math.MaxFloat64
	default:
		var news float64
		p.changes, news = s.group(p.route)
		// A slow endpoint is likelier to hide a cause, which makes up for part of its price.
		p.promise = news / math.Sqrt(p.price())
	}
}

// group returns as many untried values as are unlikely to mask each other, and the news to expect of it.
func (s *survey) group(r *route) (taken []change, news float64) {
	changes, sets := s.changes(r)
	if len(changes) == 0 {
		return nil, 0
	}
	room := mostChangesUnseen
	if s.isCounted {
		room = mostChanges
	}
	values, unmasked := slices.Clone(r.plain), 1.0
	for _, c := range changes {
		set, chance := r.endpoint.Parameters[c.parameter].Set, 1-r.inputs[c.parameter].masking
		isFull := len(taken) == room || (set != "" && sets[set] == 0)
		if len(taken) > 0 && (isFull || unmasked*chance < leastUnmasked) {
			continue
		}
		with := slices.Clone(values)
		r.endpoint.Set(with, c.parameter, c.value)
		if !slices.ContainsFunc(taken, func(other change) bool {
			return with[other.parameter] != other.value || !r.endpoint.Active(with, other.parameter)
		}) {
			values, unmasked, taken, news = with, unmasked*chance, append(taken, c), news+c.worth
			sets[set]--
		}
	}
	return taken, news * max(unmasked, leastUnmasked)
}

// changes returns the next value of each parameter, the most promising first, and how many members of each set a request may have.
func (s *survey) changes(r *route) (changes []change, sets map[string]int) {
	sets, tried := map[string]int{}, map[string]int{}
	for i, p := range r.endpoint.Parameters {
		in := &r.inputs[i]
		value, ok := r.untried(i)
		if !ok {
			tried[p.Set]++
			continue
		}
		worth := float64(1+in.fruitful) / float64(2+in.tried)
		if s.tried[nameOf(p, value)] && !r.endpoint.InPath(p.Name) {
			worth *= siblingWorth
		}
		changes = append(changes, change{i, value, worth})
	}
	promise := func(c change) float64 { return c.worth * (1 - r.inputs[c.parameter].masking) }
	slices.SortStableFunc(changes, func(a, b change) int { return cmp.Compare(promise(b), promise(a)) })
	// The number of members is a size too, and so grows from one.
	for set, count := range r.members {
		sets[set] = min(1+tried[set], max(fewMembers, count/setRounds))
	}
	return changes, sets
}

// untried returns the next value of a parameter for the survey: the first of its list that is left, or the ceiling of a size.
func (r *route) untried(i int) (value int64, ok bool) {
	p, in := r.endpoint.Parameters[i], &r.inputs[i]
	switch {
	case !in.isSurveyed:
		return 0, false
	case p.Optional():
		return p.Max, in.tries[p.Max] < maskedTries
	case p.Ordered():
		return in.ceiling, in.ceiling > in.largest
	}
	most := int64(mostWords)
	if p.Arbitrary() || (p.Numeric() && p.Count() > 2*mostRecords) {
		most = mostRecords
	}
	// A list that has brought news goes on for as many more.
	for value := range min(p.Count(), most+int64(in.fruitful)) {
		if in.tries[p.Min+value] < maskedTries {
			return p.Min + value, true
		}
	}
	return 0, false
}
