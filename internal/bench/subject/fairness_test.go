package subject

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/bench/subject/model"
)

const fairnessSeeds = 10

func TestUniformInputsMissMostCauses(t *testing.T) {
	total := 0
	for seed := range uint64(fairnessSeeds) {
		s, seen := New(seed, Options{}), peaks{}
		sendUniform(s, s.Simulate(NoNoise, seed).Serve, 2100, seen.observe)
		triggered := causeCount - len(seen.missed(s.Causes, 8*time.Millisecond))
		total += triggered
		if triggered > 6 {
			t.Errorf("seed %d: uniform inputs triggered %d causes", seed, triggered)
		}
	}
	t.Logf("mean triggered: %.2f", float64(total)/fairnessSeeds)
	if total > 5*fairnessSeeds {
		t.Errorf("uniform inputs triggered %d causes in %d subjects", total, fairnessSeeds)
	}
}

func TestGuidedSearchReachesTheCauses(t *testing.T) {
	var missed []string
	for seed := range uint64(fairnessSeeds) {
		s := New(seed, Options{})
		g := &guided{rng: rand.New(rand.NewPCG(seed, 9)), sim: s.Simulate(NoNoise, seed), seen: peaks{}, archive: map[string]*parent{}}
		g.search(s.endpoints, 7000)
		missed = append(missed, g.seen.missed(s.Causes, 20*time.Millisecond)...)
	}
	t.Logf("missed in %d subjects: %v", fairnessSeeds, missed)
	if len(missed) > fairnessSeeds*6/10 { // this search is crude, and misses about one cause in thirty
		t.Errorf("missed in %d subjects: %v", fairnessSeeds, missed)
	}
}

// guided is a small search that sees only parameters and traces: it probes
// records, tries ends and shapes, and mutates the requests that reached rare methods.
type guided struct {
	rng     *rand.Rand
	sim     *Sim
	seen    peaks
	archive map[string]*parent
	parents []*parent
	sent    int
}

type parent struct {
	request
	hits  float64 // fresh requests that reached the same method
	tried []string
}

func (g *guided) search(endpoints []*model.Endpoint, budget int) {
	for _, e := range endpoints {
		if e.Role == model.Create {
			g.probe(e, endpoints)
		}
	}
	for g.sent < budget {
		v := newVisitor(g.sim.Serve)
		for _, e := range shuffled(g.rng, endpoints) {
			if e.Verb == "POST" && e.Role != model.Plain {
				g.send(v, g.fresh(e), 1)
			}
		}
		for _, e := range endpoints {
			if e.Role == model.Plain || e.Role == model.Export {
				g.send(v, g.fresh(e), 1)
			}
		}
		for i := 0; i < len(endpoints)/3 && g.sent > budget*3/10; i++ {
			g.send(v, g.offspring(), 0)
		}
	}
}

func (g *guided) probe(create *model.Endpoint, endpoints []*model.Endpoint) {
	v := newVisitor(g.sim.Serve)
	g.send(v, g.fresh(create), 1)
	for _, role := range []model.Role{model.Append, model.Plain} {
		for _, e := range endpoints {
			for i := 0; i < 20 && e.Role == role && strings.HasPrefix(e.Path, create.Path+"/"); i++ {
				g.send(v, g.fresh(e), 1)
			}
		}
	}
}

func (g *guided) send(v *visitor, r request, hit float64) {
	if !v.canSend(r.Endpoint) {
		return
	}
	m := v.send(r)
	g.sent++
	g.seen.observe(r, m)
	for _, node := range m.Trace.Nodes {
		if known := g.archive[node.Method.Name]; known != nil {
			known.hits += hit
			continue
		}
		g.archive[node.Method.Name] = &parent{request: r}
		g.parents = append(g.parents, g.archive[node.Method.Name])
	}
}

func (g *guided) fresh(e *model.Endpoint) request {
	r := request{e, map[string]string{}}
	for _, p := range e.Params {
		g.redraw(r, p)
	}
	return r
}

func (g *guided) redraw(r request, p model.Param) {
	n := p.Low + g.rng.IntN(p.High-p.Low+1)
	if p.Type != model.Choice && g.rng.IntN(6) == 0 {
		n = []int{p.Low, p.High, p.High}[g.rng.IntN(3)]
	}
	r.values[p.Name] = value(g.rng, p, n, g.rng.IntN(shapeCount))
	if p.Optional && g.rng.IntN(10) == 0 {
		delete(r.values, p.Name)
	}
}

// offspring changes one value of a rare and little-tried parent, preferring a change that it has not tried.
func (g *guided) offspring() request {
	var picked *parent
	total := 0.0
	for _, p := range g.parents {
		weight := math.Pow(1+p.hits+float64(len(p.tried))/16, -3)
		total += weight
		if g.rng.Float64()*total <= weight {
			picked = p
		}
	}
	for attempt := 0; ; attempt++ {
		child, p := request{picked.Endpoint, maps.Clone(picked.values)}, picked.Params[g.rng.IntN(len(picked.Params))]
		g.redraw(child, p)
		if change := p.Name + "=" + child.values[p.Name]; !slices.Contains(picked.tried, change) || attempt == 20 {
			picked.tried = append(picked.tried, change)
			return child
		}
	}
}
