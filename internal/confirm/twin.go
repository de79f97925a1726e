package confirm

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/workload"
)

// maxProbed is how many parameters of one request are tried at other values than their least.
const maxProbed = 12

// change is a way to alter the slow sequence.
type change struct {
	// The change gives parameter a value: in the last request, or if early in every earlier one of endpoint.
	endpoint  int
	early     bool
	parameter int
	value     int64
	// drop, if set, leaves out earlier requests instead.
	drop func(i int, r workload.Request) bool
	text string
	// like, if set, gives the values of all the parameters that have the same key as parameter.
	like []int64
}

// twin is a change that makes the slow sequence fast.
type twin struct {
	change
	sample
}

// twins is what the search for a twin found.
type twins struct {
	// found are the changes that give a comparable, fast answer.
	found []twin
	// keys are the parameters on which the slowness depends.
	keys []string
}

func (t *trial) apply(changes ...change) workload.Sequence {
	if changes[0].drop != nil {
		return t.without(changes[0].drop)
	}
	seq := slices.Clone(t.slow.seq)
	for _, c := range changes {
		for i, r := range seq {
			if r.Endpoint == c.endpoint && c.early == (i < len(seq)-1) {
				seq[i] = r.With(c.parameter, c.value)
				for j, value := range c.like {
					if t.Workload[c.endpoint].Parameters[j].Key == t.parameter(c).Key {
						seq[i].Values[j] = value
					}
				}
			}
		}
	}
	return seq
}

func (t *trial) parameter(c change) workload.Parameter {
	return t.Workload[c.endpoint].Parameters[c.parameter]
}

// current returns the request that a change is about.
func (t *trial) current(c change) workload.Request {
	if !c.early {
		return t.slow.seq[len(t.slow.seq)-1]
	}
	at := places(t.slow.seq, c.endpoint)
	return t.slow.seq[at[len(at)-1]]
}

func (t *trial) isIdle(c change) bool {
	r := t.current(c)
	return r.Values[c.parameter] == c.value || !t.Workload[c.endpoint].Active(r.Values, c.parameter)
}

func (t *trial) describe(c change) string {
	if c.drop != nil {
		return c.text
	}
	p, where := t.parameter(c), ""
	if c.early {
		where = " in " + t.Workload[c.endpoint].Name
	}
	if p.Kind == workload.Presence && c.value == 0 {
		return "without " + p.Key + where
	}
	return fmt.Sprintf("with %s=%s%s", p.Name, p.Format(c.value), where)
}

// note records what a change did, and reports whether it gave a twin.
func (found *twins) note(t *trial, c change, s sample) bool {
	isTwin := t.isTwin(s)
	if c.drop == nil && (isTwin || (isComparable(t.slow.Measurement, s.Measurement) && 2*s.cost < t.slow.cost)) {
		if key := t.parameter(c).Key; !slices.Contains(found.keys, key) {
			found.keys = append(found.keys, key)
		}
	}
	if isTwin {
		found.found = append(found.found, twin{c, s})
	}
	return isTwin
}

// findTwin simplifies the slow sequence's values, and finds the changes that make it fast.
func (t *trial) findTwin() (found twins) {
	site := change{endpoint: t.file.endpoint}
	if t.isDear() {
		t.guess(site, &found)
	} else {
		if t.vary(site, &found); len(found.found) == 0 {
			t.borrow(site, &found)
		}
	}
	if len(t.slow.seq) == 1 || (t.isDear() && len(found.found) > 0) {
		return found
	}
	for _, c := range t.droppings() {
		if seq := t.apply(c); len(seq) < len(t.slow.seq) && found.note(t, c, t.measure(seq)) {
			break
		}
	}
	// The values of a few earlier writes are worth naming. Those of suppliers and of long runs are the last resort.
	isLastResort := len(found.found) == 0
	more := t.findTwinEarlier(func(e *workload.Endpoint) bool {
		return isLastResort || (e.Write && len(t.slow.seq) <= 4)
	})
	return twins{append(found.found, more.found...), append(found.keys, more.keys...)}
}

// droppings are the ways to do without the earlier requests: all of them, or all but the last of each endpoint.
func (t *trial) droppings() []change {
	return []change{
		{text: "without the earlier requests", drop: func(int, workload.Request) bool { return true }},
		{text: "with each earlier request once", drop: func(i int, r workload.Request) bool {
			at := places(t.slow.seq, r.Endpoint)
			return i != at[len(at)-1]
		}},
	}
}

// findTwinEarlier varies the values of the earlier requests to some endpoints.
func (t *trial) findTwinEarlier(wanted func(*workload.Endpoint) bool) (found twins) {
	done := map[int]bool{}
	for _, r := range slices.Backward(earlier(t.slow.seq)) {
		if !done[r.Endpoint] && wanted(t.Workload[r.Endpoint]) && len(found.found) == 0 {
			done[r.Endpoint] = true
			t.vary(change{endpoint: r.Endpoint, early: true}, &found)
		}
	}
	return found
}

// vary moves each parameter of one request to its least value, and keeps the moves
// that leave it slow. The parameters that this says nothing about get other values.
func (t *trial) vary(site change, found *twins) {
	parameters, original := t.Workload[site.endpoint].Parameters, t.current(site)
	settled := make([]bool, len(parameters))
	simplify := func(changes []change) bool {
		if changes = slices.DeleteFunc(slices.Clone(changes), t.isIdle); len(changes) == 0 {
			return true
		}
		s, kept := t.adopt(t.apply(changes...))
		if !kept && len(changes) == 1 {
			settled[changes[0].parameter] = found.note(t, changes[0], s)
		}
		return kept
	}
	// Fields go first: one that can be left out takes its value's parameters along.
	for _, isField := range []bool{true, false} {
		var changes []change
		for i, p := range parameters {
			site.parameter, site.value = i, p.Min
			// Another choice that is slow too would run another statement, and so be another cause.
			_, choice := t.pivot(site)
			isFixed := p.Kind == workload.Pick || (p.Kind == workload.Option && choice != "" && t.c.SQL != "")
			if (p.Kind == workload.Presence) == isField && !isFixed && !t.isIdle(site) {
				changes = append(changes, site)
			}
		}
		for _, chunk := range chunks(changes) {
			eliminate(chunk, simplify)
		}
	}
	probed := 0
	for i, p := range parameters {
		site.parameter = i
		now := t.current(site)
		// Two slow values far apart show that a parameter does not matter.
		moved := math.Abs(float64(now.Values[i]-original.Values[i])) / float64(max(1, p.Max-p.Min))
		isAlibi := moved > 0 && (!p.Ordered() || moved > 0.3) && len(found.found) > 0
		isKnown := settled[i] || (slices.Contains(found.keys, p.Key) && !p.Ordered() && len(found.found) > 0)
		if isAlibi || isKnown || probed == maxProbed || !t.Workload[site.endpoint].Active(now.Values, i) {
			continue
		}
		probed++
		for _, site.value = range t.alternatives(site, len(found.found) == 0) {
			if found.note(t, site, t.measure(t.apply(site))) {
				break
			}
		}
	}
}

// borrow gives the slow request, one at a time, the optional fields that it lacks and the nearest fast request has.
func (t *trial) borrow(site change, found *twins) {
	parameters, now := t.Workload[site.endpoint].Parameters, t.current(site)
	for i, p := range parameters[:min(len(parameters), 2*maxProbed)] {
		if site.parameter = i; p.Kind != workload.Presence || now.Values[i] == 1 {
			continue
		}
		if row := t.nearestFast(site); row != nil {
			// The change is told by the field's value, where it has one.
			if site.like = row.Request().Values; i+1 < len(parameters) && parameters[i+1].Parent == i {
				site.parameter++
			}
			if site.value = site.like[site.parameter]; found.note(t, site, t.measure(t.apply(site))) {
				return
			}
		}
	}
}

// chunks has a few changes tried one by one, and many in groups.
func chunks(changes []change) [][]change {
	if len(changes) > 4 {
		return [][]change{changes}
	}
	return slices.Collect(slices.Chunk(changes, 1))
}

// alternatives returns values to try for a parameter: that of the nearest fast
// request that has another, and if need be the far end or the next option.
func (t *trial) alternatives(c change, thorough bool) (values []int64) {
	p, now := t.parameter(c), t.current(c)
	if p.Kind == workload.Presence {
		return nil
	}
	if row := t.nearestFast(c); row != nil {
		values = append(values, row.Request().Values[c.parameter])
	}
	other := p.Min + (now.Values[c.parameter]-p.Min+1)%(p.Max-p.Min+1)
	if p.Ordered() && now.Values[c.parameter] == p.Min {
		other = p.Max
	} else if p.Ordered() {
		other = p.Min + 1 + (now.Values[c.parameter]-p.Min)/16
	}
	if (thorough || values == nil) && other != now.Values[c.parameter] && other <= p.Max && !slices.Contains(values, other) {
		values = append(values, other)
	}
	return values
}

// nearestFast returns the fast row that is most like the slow request, among those that differ in one given parameter.
func (t *trial) nearestFast(c change) (nearest *mining.Row) {
	e, now := t.Workload[c.endpoint], t.current(c)
	least, wanted := math.Inf(1), t.wanted()
	for _, row := range t.table.Rows(c.endpoint) {
		values := row.Request().Values
		isFast := row.Served < t.slow.total()-(t.slow.cost-t.file.Baseline)*7/8 && row.Outcome == wanted
		if c.early || !isFast || values[c.parameter] == now.Values[c.parameter] || !e.Active(values, c.parameter) {
			continue
		}
		distance := 0.0
		for i, p := range e.Parameters {
			if step := math.Abs(float64(values[i]-now.Values[i])) / float64(max(1, p.Max-p.Min)); i != c.parameter && e.Active(now.Values, i) {
				if !p.Ordered() {
					step = math.Ceil(step)
				}
				distance += step
			}
		}
		if distance < least {
			nearest, least = row, distance
		}
	}
	return nearest
}

// guess finds a twin of a request that is too dear to simplify. It tries first
// the parameters whose present values have been fast least often, and stops at the first twin.
func (t *trial) guess(site change, found *twins) {
	e, now := t.Workload[site.endpoint], t.current(site)
	var changes []change
	innocence := map[int]float64{}
	for i, p := range e.Parameters {
		if site.parameter, site.value = i, p.Min; !e.Active(now.Values, i) {
			continue
		}
		if row := t.nearestFast(site); row != nil && p.Kind != workload.Presence {
			site.value = row.Request().Values[i]
		}
		if !t.isIdle(site) {
			changes, innocence[i] = append(changes, site), t.innocence(site)
		}
	}
	slices.SortStableFunc(changes, func(a, b change) int { return cmp.Compare(innocence[a.parameter], innocence[b.parameter]) })
	for _, c := range changes[:min(len(changes), maxProbed)] {
		if found.note(t, c, t.measure(t.apply(c))) {
			return
		}
	}
}

// innocence is the share of fast requests among those that had about the slow request's value for a parameter.
func (t *trial) innocence(c change) float64 {
	p, value := t.parameter(c), t.current(c).Values[c.parameter]
	fast, all := 1.0, 1.0
	for _, row := range t.table.Rows(c.endpoint) {
		values := row.Request().Values
		isAlike := values[c.parameter] == value || (p.Ordered() && 8*math.Abs(float64(values[c.parameter]-value)) < float64(p.Max-p.Min))
		if isAlike && t.Workload[c.endpoint].Active(values, c.parameter) {
			if all++; 2*row.Served < t.slow.total() {
				fast++
			}
		}
	}
	if p.Kind == workload.Pick {
		return 1 + fast/all // seldom sent twice, so its record says little
	}
	return fast / all
}
