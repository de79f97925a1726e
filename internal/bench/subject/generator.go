package subject

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/bench/subject/model"
)

const (
	endpointCount = 36
	causeCount    = 10
)

// generator lays out a subject. Every draw comes from rng, in a fixed order.
type generator struct {
	rng            *rand.Rand
	options        Options
	subject        *Subject
	methods, paths *deck
	sites          []*site
	// readers read a record, and have no cause yet. setter keeps a cookie.
	readers []*site
	setter  *site
	// helper is the method in which the two shared-helper causes end.
	helper string
}

func newGenerator(seed uint64, o Options) *generator {
	rng := rand.New(rand.NewPCG(seed, 0x5b1ec7))
	g := &generator{rng: rng, options: o, subject: &Subject{}, methods: newDeck(rng, methodNames()), paths: newDeck(rng, resources)}
	g.helper = g.methods.deal()
	return g
}

func (g *generator) between(low, high int) int { return low + g.rng.IntN(high-low+1) }

func (g *generator) oneIn(n int) bool { return g.rng.IntN(n) == 0 }

// step returns a call of a new method, which costs next to nothing beside costs.
func (g *generator) step(costs ...model.Cost) *model.Step {
	base := model.Cost{Peak: time.Duration(g.between(1, 12)) * model.Iteration}
	return &model.Step{Method: g.methods.deal(), Costs: append(costs, base)}
}

func (g *generator) newSite(verb, path string, role model.Role) *site {
	e := &model.Endpoint{Verb: verb, Path: path, Role: role, Handler: g.step()}
	s := &site{generator: g, Endpoint: e, names: newDeck(g.rng, paramNames)}
	g.sites = append(g.sites, s)
	return s
}

func (g *generator) plainSite() *site {
	verb := http.MethodGet
	if g.oneIn(6) {
		verb = http.MethodPost
	}
	return g.newSite(verb, "/"+g.paths.deal(), model.Plain)
}

// addState adds two collections of records and two settings. At most one of each matters to any one cause.
func (g *generator) addState() {
	for range 2 {
		collection := g.paths.deal()
		record := "/" + collection + "/{" + model.Slot(collection) + "}"
		g.newSite(http.MethodPost, "/"+collection, model.Create).choice(stateChoices)
		g.newSite(http.MethodPost, record+"/items", model.Append)
		g.readers = append(g.readers, g.newSite(http.MethodGet, record, model.Plain), g.newSite(http.MethodGet, record+"/summary", model.Plain))
		g.setter = g.newSite(http.MethodPost, "/"+g.paths.deal(), model.Remember)
		g.setter.choice(stateChoices)
	}
	g.readers = shuffled(g.rng, g.readers)
}

// drawKinds always includes two deep causes and two others that uniform inputs
// next to never trigger, so that those can trigger six at most.
func (g *generator) drawKinds() []string {
	shapes := shuffled(g.rng, []string{"sorted", "equal", "nested", "backtracking"})
	hidden := shuffled(g.rng, []string{"growing", shapes[0], shapes[1]})
	drawn := []string{"deep", "deep", hidden[0], hidden[1], "expensive"}
	if g.oneIn(2) {
		drawn = append(drawn, "shared-helper", "shared-helper")
	}
	after := []string{"after-cookie", "after-create"}[g.rng.IntN(2)]
	rest := shuffled(g.rng, []string{"superlinear", "cliff", "band", "pair", "triple", "one-of-many", after})
	return append(drawn, rest[:causeCount-len(drawn)]...)
}

func (g *generator) addCauses() {
	for _, kind := range g.drawKinds() {
		var s *site
		if kind == "growing" || kind == "after-create" {
			s, g.readers = g.readers[0], g.readers[1:]
		} else {
			s = g.plainSite()
		}
		peak := time.Duration(g.between(25, 60)) * time.Millisecond
		if g.options.DecoysOnly {
			kinds[kind](s, harmlessPeak)
			continue
		}
		g.subject.Causes = append(g.subject.Causes, s.describe(kind, kinds[kind](s, peak)))
	}
}

func (g *generator) addDecoys() {
	add := func(kind string, s *site, cost model.Cost) {
		g.subject.Decoys = append(g.subject.Decoys, s.describe(kind, s.call(g.step(cost))))
	}
	add("always-slow", g.plainSite(), model.Cost{Peak: 20 * time.Millisecond, Sleep: g.oneIn(2)})
	unlucky := []model.Gate{{Fact: model.Luck, High: 9}}
	add("randomly-slow", g.plainSite(), model.Cost{Peak: 30 * time.Millisecond, When: unlucky, Sleep: g.oneIn(2)})
	export := g.newSite(http.MethodGet, "/"+g.paths.deal(), model.Export)
	rows := export.number(2000)
	add("proportional", export, model.Cost{Peak: 20 * time.Millisecond, Fact: rows.Name, To: rows.High, Power: 1})
}

// addHarmless fills the subject up with endpoints that are built like causes, but cost next to nothing.
func (g *generator) addHarmless() {
	lookalikes := []string{
		"superlinear", "cliff", "band", "pair", "triple", "one-of-many", "after-cookie",
		"sorted", "equal", "nested", "backtracking", "deep", "expensive",
	}
	for len(g.sites) < endpointCount {
		kinds[lookalikes[g.rng.IntN(len(lookalikes))]](g.plainSite(), harmlessPeak)
	}
}

// finish gives every endpoint its share of ordinary code, and hides the order in which things were made.
func (g *generator) finish() {
	hot := g.step(model.Cost{Peak: 250 * time.Microsecond})
	g.subject.Decoys = append(g.subject.Decoys, Cause{Kind: "hot", Method: qualified(hot.Method)})
	for i, s := range shuffled(g.rng, g.sites) {
		s.addOrdinaryCode()
		if i%4 == 0 || s.usesHelper {
			s.Handler.Callees = append(s.Handler.Callees, g.helperStep(model.Cost{Peak: helperCall}))
		}
		s.Handler.Callees = append([]*model.Step{hot}, shuffled(g.rng, s.Handler.Callees)...)
		if s.Role == model.Plain {
			s.Params = shuffled(g.rng, s.Params)
		}
		g.subject.endpoints = append(g.subject.endpoints, s.Endpoint)
	}
}

func (g *generator) helperStep(costs ...model.Cost) *model.Step {
	return &model.Step{Method: g.helper, Costs: costs}
}

// addPileUp picks among the last sites made, which are the harmless ones.
func (g *generator) addPileUp() {
	left := 3
	for _, s := range slices.Backward(g.sites) {
		if s.Verb == http.MethodGet && left > 0 {
			left--
			step := s.call(g.step(model.Cost{Peak: 30 * time.Millisecond, Fact: model.Writes, To: 3000, Power: 1}))
			g.subject.Decoys = append(g.subject.Decoys, s.describe("pile-up", step))
		}
	}
}

func qualified(method string) string { return "main." + method }
