package influence

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/gaprof/gaprof/traces"
)

const (
	// A method has a model of its own if its time varies by leastShare of the most that any does, and by floorMS.
	leastShare = 0.04
	// floorMS is the time below which errors count as absolute ones. Less is mostly the scheduler's doing.
	floorMS = 1.0
	// Counts stand for times if their model errs by at most mostCountError, and the two go together by leastCorrelation.
	mostCountError, leastCorrelation = 0.1, 0.5
	// A term is kept if it somewhere adds leastTermMS, and leastTermShare of the request's time.
	leastTermMS, leastTermShare = 0.1, 0.04
)

// path is a call path that some trace had. Path 0 is the root, and parents come before their children.
type path struct {
	parent int
	method *traces.Method
}

// tree numbers the call paths of all traces.
type tree struct {
	paths []path
	index map[pathKey]int
	// isExact says that the paths come from call trees. Otherwise they are the methods that ran statements.
	isExact bool
}

type pathKey struct {
	parent int
	name   string
}

// sample is one sending.
type sample struct {
	ms float64
	// own has the time of each path without its callees, which adds up to ms, and work its calls and loops.
	// They lack the paths that were met later.
	own, work []float64
}

// accepts reports whether a measurement can be compared with those so far. One whose call tree was lost cannot.
func (t *tree) accepts(m traces.Measurement) bool {
	return t.paths == nil || t.isExact == (m.Trace != nil)
}

func (t *tree) hasMethods() bool { return len(t.paths) > 1 }

// statementTree stands in for a call tree: a request's latency, with the time of each statement under the method that ran it.
func statementTree(m traces.Measurement) *traces.Trace {
	t := &traces.Trace{Nodes: []traces.Node{{Method: &traces.Method{Library: true}, Parent: -1, Time: m.Time}}}
	for _, s := range slices.Concat(m.SQL, m.Calls) {
		if len(s.Callers) > 0 {
			t.Nodes = append(t.Nodes, traces.Node{Method: s.Callers[0].Method, Calls: s.Calls, Time: s.Time})
		}
	}
	return t
}

func (t *tree) sample(m traces.Measurement) sample {
	if t.paths == nil {
		t.paths, t.index = []path{{-1, &traces.Method{Library: true}}}, map[pathKey]int{}
		t.isExact = m.Trace != nil
	}
	if m.Trace == nil {
		m.Trace = statementTree(m)
	}
	ids := make([]int, len(m.Trace.Nodes))
	for i, node := range m.Trace.Nodes[1:] {
		key := pathKey{ids[node.Parent], node.Method.Name}
		if t.index[key] == 0 {
			t.index[key], t.paths = len(t.paths), append(t.paths, path{key.parent, node.Method})
		}
		ids[i+1] = t.index[key]
	}
	s := sample{ms: 1000 * m.Trace.Nodes[0].Time.Seconds(), own: make([]float64, len(t.paths)), work: make([]float64, len(t.paths))}
	self, total := m.Trace.Times()
	for i, node := range m.Trace.Nodes {
		// Concurrent work is scaled down to the time that it took.
		s.own[ids[i]] += s.ms * float64(self[i]) / float64(max(1, total[0]))
		s.work[ids[i]] += float64(node.Calls + node.Recursions + node.Loops)
	}
	return s
}

// hotspot is a part of the request with a model of its own.
type hotspot struct {
	// method is nil for the rest.
	method *traces.Method
	paths  []int
	model  model
}

// hotspots divides the paths among the methods whose time varies, and the rest, which comes last.
// The finding's method, if there is one, keeps all its callees. Helpers belong to their callers.
func (t *tree) hotspots(seen []*observation, blamed *traces.Method) []hotspot {
	times := t.leastTimes(seen)
	threshold := floorMS
	for _, ms := range times {
		threshold = max(threshold, leastShare*span(ms))
	}
	isBlamed := func(id int) bool { return blamed != nil && t.paths[id].method.Name == blamed.Name }
	within, places := make([]bool, len(t.paths)), map[string]int{}
	for id, p := range t.paths {
		within[id] = id > 0 && (within[p.parent] || isBlamed(p.parent))
		places[p.method.Name]++
	}
	isHead := make([]bool, len(t.paths))
	for id := len(t.paths) - 1; id > 0; id-- {
		m := t.paths[id].method
		isShared := m.Library || m.Helper || places[m.Name] > 1
		isHead[id] = !within[id] && (isBlamed(id) || (!isShared && span(times[id]) >= threshold))
		if !isHead[id] {
			floats.Add(times[t.paths[id].parent], times[id])
		}
	}
	all, owners := []hotspot{{}}, make([]int, len(t.paths))
	for id, p := range t.paths {
		if id > 0 {
			owners[id] = owners[p.parent]
		}
		if isHead[id] {
			owners[id] = slices.IndexFunc(all, func(h hotspot) bool { return h.method != nil && h.method.Name == p.method.Name })
			if owners[id] < 0 {
				owners[id], all = len(all), append(all, hotspot{method: p.method})
			}
		}
		all[owners[id]].paths = append(all[owners[id]].paths, id)
	}
	return append(all[1:], all[0])
}

// leastTimes has, for each path, its least own time in each observation.
func (t *tree) leastTimes(seen []*observation) [][]float64 {
	times := make([][]float64, len(t.paths))
	for id := range times {
		for _, o := range seen {
			least := unbounded
			for _, s := range o.samples {
				least = min(least, sum(s.own, id))
			}
			times[id] = append(times[id], least)
		}
	}
	return times
}

func span(values []float64) float64 { return floats.Max(values) - floats.Min(values) }

func sum(values []float64, ids ...int) (total float64) {
	for _, id := range ids {
		if id < len(values) {
			total += values[id]
		}
	}
	return total
}

// fit models a hotspot's least time in each observation: other work on the machine only ever adds to it.
// Counts are exact, so the terms that explain those are the first that the times are offered.
func (h *hotspot) fit(t *table, seen []*observation) {
	times, counts := &problem{table: t}, &problem{table: t}
	var noises, busy []float64
	for _, o := range seen {
		var ms []float64
		for _, s := range o.samples {
			ms = append(ms, sum(s.own, h.paths...))
		}
		slices.Sort(ms)
		// An error matters less the more of the request's time lies elsewhere.
		weight := 1 / (floorMS + ms[0] + o.ms()/10)
		times.y, times.weights = append(times.y, ms[0]), append(times.weights, weight)
		if len(ms) > 1 {
			noises = append(noises, min(1, weight*(ms[1]-ms[0])))
		}
		if len(ms) > 1 && ms[0] >= floorMS {
			busy = append(busy, min(1, ms[len(ms)/2]/ms[0]-1))
		} else if ms[0] >= floorMS {
			busy = append(busy, mostNoise)
		}
		counts.y = append(counts.y, sum(o.samples[0].work, h.paths...))
	}
	times.noise = floats.Norm(noises, 2) / math.Sqrt(float64(max(1, len(noises))))
	if most := floats.Max(counts.y); span(times.y) >= floorMS && span(counts.y) > most/4 {
		for _, count := range counts.y {
			counts.weights = append(counts.weights, 1/(count+most*floorMS/span(times.y)))
		}
		// Counts that depend on the data, or of which some are far slower than others, vouch for nothing.
		m := counts.fit()
		off := math.Sqrt(counts.basis(m, counts.weights).squares() / float64(len(seen)))
		if off <= mostCountError && stat.Correlation(counts.y, times.y, nil) >= leastCorrelation {
			times.vouched, times.counted = m[1:], m.variables()
			// On a busy machine whole runs of sendings are slow together, which looks like the doing of some parameter.
			times.doubt = floats.Sum(busy) / float64(max(1, len(busy))) / leastNoise
		}
	}
	h.model, _ = times.solve(slices.DeleteFunc(times.fit(), func(candidate term) bool {
		return len(candidate.factors) > 0 && !slices.ContainsFunc(seen, func(o *observation) bool {
			return candidate.at(t.vars, o.row) >= max(leastTermMS, leastTermShare*o.ms())
		})
	}))
}

// total adds up the models of hotspots, whose first terms are their constants.
func total(hotspots []hotspot) (all model) {
	for _, h := range hotspots {
		for _, t := range h.model {
			if i := slices.IndexFunc(all, func(other term) bool { return slices.Equal(other.factors, t.factors) }); i >= 0 {
				all[i].coefficient += t.coefficient
			} else {
				all = append(all, t)
			}
		}
	}
	return all
}
