// Package lag follows latency at an app's landmarks, after LagHunter (Jovic, Adamoli
// and Hauswirth, OOPSLA 2011). It makes no experiment: it sums the traces that a search has anyway.
package lag

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/gaprof/gaprof/internal/profile"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
)

const (
	// maxFollowed bounds the landmarks that are followed, since statements can be new each time. maxKept of them are reported, and all named ones.
	maxFollowed = 10_000
	maxKept     = 40
	// leastWait makes a method's waiting a landmark, and leastPath puts a call path into the summed tree.
	leastWait = time.Millisecond
	leastPath = 100 * time.Microsecond
)

type key struct{ kind, name string }

// landmark is a result, and its share of the trace that is being added.
type landmark struct {
	result.Landmark
	inclusive, exclusive time.Duration
	isReached            bool
}

// facts are what need be worked out only once for a method.
type facts struct {
	folder  string
	isNamed bool
}

// Hunter sums traces. It keeps none of them.
type Hunter struct {
	named     []string
	facts     map[*traces.Method]facts
	landmarks map[key]*landmark
	reached   []*landmark
	endpoints map[string]*traces.Method
	tree      traces.Stacks
	requests  int
}

// New returns a hunter that also follows the methods whose names contain one of named.
func New(named []string) *Hunter {
	return &Hunter{named: named, facts: map[*traces.Method]facts{}, landmarks: map[key]*landmark{}, endpoints: map[string]*traces.Method{}}
}

// place is what a node inherits from its callers.
type place struct {
	// within has the landmarks on the stack, innermost last, and stack the app's frames.
	within []*landmark
	stack  []*traces.Method
	folder string
}

// Add adds the trace of one request to an endpoint: the exact one, or else the sampled one.
func (h *Hunter) Add(endpoint string, e traces.Evidence) {
	t := cmp.Or(e.Trace, e.Profile)
	if t == nil {
		return
	}
	if h.endpoints[endpoint] == nil {
		h.endpoints[endpoint] = &traces.Method{Name: endpoint}
	}
	self, total := t.Times()
	places := make([]place, len(t.Nodes))
	places[0] = place{stack: []*traces.Method{h.endpoints[endpoint]}}
	places[0].enter(h.reach(key{result.HandlerLandmark, endpoint}, nil, 1), total[0])
	for i := 1; i < len(t.Nodes); i++ {
		places[i] = h.descend(places[t.Nodes[i].Parent], t.Nodes[i], total[i])
	}
	// rest is a node's own time that is neither a statement nor a wait.
	rest := slices.Clone(self)
	for _, s := range e.SQL {
		if s.Node < 0 {
			continue
		}
		rest[s.Node] -= h.leaf(key{result.QueryLandmark, s.Text}, nil, s.Calls, min(s.Time, rest[s.Node]))
	}
	for i, node := range t.Nodes {
		at := places[i]
		if waited := min(node.Wait-(self[i]-rest[i]), rest[i]); waited >= leastWait && len(at.stack) > 1 {
			m := at.stack[len(at.stack)-1]
			rest[i] -= h.leaf(key{result.WaitLandmark, m.Name}, m, node.Calls, waited)
		}
		if len(at.within) > 0 {
			at.within[len(at.within)-1].exclusive += rest[i]
		}
		if self[i] >= leastPath {
			h.tree.Add(at.stack, self[i], false)
		} else {
			h.tree.Add(at.stack[:1], self[i], false)
		}
	}
	h.close(t.Nodes[0].Time, total[0])
}

// descend returns the place of a node, from its parent's.
func (h *Hunter) descend(at place, node traces.Node, total time.Duration) place {
	m := node.Method
	f, ok := h.facts[m]
	if !ok {
		f = facts{path.Dir(m.File), slices.ContainsFunc(h.named, func(part string) bool { return strings.Contains(m.Name, part) })}
		h.facts[m] = f
	}
	if f.isNamed {
		at.enter(h.reach(key{result.NamedLandmark, m.Name}, m, node.Calls), total)
	} else if !m.Library && at.folder != "" && f.folder != at.folder && m.Within == "" {
		at.enter(h.reach(key{result.PackageLandmark, m.Name}, m, node.Calls), total)
	}
	if !m.Library {
		at.stack, at.folder = append(slices.Clip(at.stack), m), f.folder
	}
	return at
}

// enter gives a landmark a node's time, unless it is on the stack already.
func (p *place) enter(l *landmark, total time.Duration) {
	if l == nil {
		return
	}
	if !slices.Contains(p.within, l) {
		l.inclusive += total
	}
	p.within = append(slices.Clip(p.within), l)
}

// leaf gives time to a landmark that has none within it, and returns what it has taken.
func (h *Hunter) leaf(k key, m *traces.Method, calls int64, d time.Duration) time.Duration {
	l := h.reach(k, m, calls)
	if l == nil {
		return 0
	}
	l.inclusive, l.exclusive = l.inclusive+d, l.exclusive+d
	return d
}

// reach returns a landmark of the present trace, or nil if too many are followed.
func (h *Hunter) reach(k key, m *traces.Method, calls int64) *landmark {
	l := h.landmarks[k]
	if l == nil {
		if len(h.landmarks) >= maxFollowed {
			return nil
		}
		l = &landmark{Landmark: result.Landmark{Kind: k.kind, Name: k.name, Method: m}}
		h.landmarks[k] = l
	}
	l.Calls += calls
	if !l.isReached {
		l.isReached, h.reached = true, append(h.reached, l)
	}
	return l
}

// close ends a trace that took so long. Its concurrent parts may sum to more, and each then saves only its share if pruned.
func (h *Hunter) close(whole, sum time.Duration) {
	ms := func(d time.Duration) float64 { return min(d, whole).Seconds() * 1000 }
	for _, l := range h.reached {
		l.Inclusive.Add(ms(l.inclusive))
		l.Exclusive.Add(ms(l.exclusive))
		l.Whole.Add(ms(whole))
		l.Without.Add(ms(whole) * (1 - float64(l.inclusive)/float64(max(1, sum))))
		l.inclusive, l.exclusive, l.isReached = 0, 0, false
	}
	h.reached, h.requests = h.reached[:0], h.requests+1
}

// Result returns the lag so far, with the likeness of some findings. It is nil if no trace has been added.
func (h *Hunter) Result(findings []result.Finding) *result.Lag {
	if h.requests == 0 {
		return nil
	}
	var all []result.Landmark
	for _, l := range h.landmarks {
		all = append(all, l.Landmark)
	}
	return &result.Lag{Requests: h.requests, Landmarks: slowest(all), Tree: profile.Tree(h.tree.Trace(), nil), Similar: similar(findings)}
}

// slowest sorts landmarks, keeps those worth reporting, and rounds their times.
func slowest(all []result.Landmark) (kept []result.Landmark) {
	slices.SortFunc(all, func(a, b result.Landmark) int {
		return cmp.Or(cmp.Compare(b.Exclusive.TotalMS, a.Exclusive.TotalMS), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	})
	for i, l := range all {
		if i < maxKept || l.Kind == result.NamedLandmark {
			for _, d := range distributions(&l) {
				d.TotalMS, d.MaxMS = result.Round(d.TotalMS), result.Round(d.MaxMS)
			}
			kept = append(kept, l)
		}
	}
	return kept
}

func distributions(l *result.Landmark) []*result.Distribution {
	return []*result.Distribution{&l.Inclusive, &l.Exclusive, &l.Whole, &l.Without}
}
