package mining

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/gaprof/gaprof/traces"
)

// Without an exact tree, a request's time is split among the call sites of its statements, and the rest.
const (
	// roundTrip is the least that an execution counts for. A statement's own time leaves out what the app spends to
	// build it and to read its result, which is most of an N+1. Counted so, a loop's cost is also free of noise.
	roundTrip = 500 * time.Microsecond
	// cachedTrip is the same for an execution that a cache in the app answered.
	cachedTrip = roundTrip / 10
	// maxWrappers is how many layers of an app's own database helpers are looked through.
	maxWrappers = 3
	// siteShare: a site whose count has not risen is a suspect only for a tenth of the request's time or more.
	// A page has dozens of sites, and every pause of the app's process falls into one of them.
	siteShare = 10
)

// tripCost is a statement's time, but no less than its executions count for.
func tripCost(s traces.Statement) time.Duration { return max(s.Time, countedCost(s)) }

func countedCost(s traces.Statement) time.Duration {
	return time.Duration(s.Calls)*roundTrip + time.Duration(s.Cached)*cachedTrip
}

// place is a traces.Frame as a key.
type place struct {
	method string
	line   int
}

func placeOf(f traces.Frame) place { return place{f.Method.Name, f.Line} }

// siteKey is one statement of one endpoint, as run through one chain of innermost frames.
type siteKey struct {
	endpoint int
	text     string
	places   [maxWrappers + 1]place
}

// sites is what the graph knows of the places that run statements.
type sites struct {
	contexts map[siteKey]int32
	// owners has a method for each call site, by its name.
	owners map[string]*method
	// tables has the tables that each place has reached, for each function that called it.
	tables map[place]map[string]map[string]bool
	// wrappers caches isWrapper until the graph forgets.
	wrappers map[place]bool
}

func newSites() sites {
	return sites{map[siteKey]int32{}, map[string]*method{}, map[place]map[string]map[string]bool{}, map[place]bool{}}
}

func statementsOf(e traces.Evidence) []traces.Statement { return slices.Concat(e.SQL, e.Calls) }

// callersOf returns the app's frames that ran a statement, innermost first. A tree has them all, but not their lines.
func callersOf(e traces.Evidence, s traces.Statement) (frames []traces.Frame) {
	if e.Trace == nil || s.Node < 0 {
		return s.Callers
	}
	for at := s.Node; at >= 0; at = e.Trace.Nodes[at].Parent {
		frame := traces.Frame{Method: e.Trace.Nodes[at].Method}
		if i := slices.IndexFunc(s.Callers, func(f traces.Frame) bool { return f.Method.Name == frame.Method.Name }); i >= 0 {
			frame.Line = s.Callers[i].Line
		}
		if !frame.Method.Library {
			frames = append(frames, frame)
		}
	}
	return frames
}

// learnSites notes which tables each place reaches for each of its callers.
func (g *graph) learnSites(e traces.Evidence) {
	for _, s := range statementsOf(e) {
		frames, table := callersOf(e, s), s.Table()
		for i, frame := range frames {
			g.intern(frame.Method)
			if i >= maxWrappers || i+1 == len(frames) {
				continue
			}
			at, caller := placeOf(frame), g.intern(frames[i+1].Method).function()
			if g.sites.tables[at] == nil {
				g.sites.tables[at] = map[string]map[string]bool{}
			}
			if g.sites.tables[at][caller] == nil {
				g.sites.tables[at][caller] = map[string]bool{}
			}
			g.sites.tables[at][caller][table] = true
		}
	}
}

// isWrapper reports whether a place only runs what its callers hand it, as an app's own query(sql) does:
// two of its callers have reached no table in common through it.
func (g *graph) isWrapper(f traces.Frame) bool {
	at := placeOf(f)
	is, known := g.sites.wrappers[at]
	if !known {
		is = f.Method.Helper || hasDisjoint(g.sites.tables[at])
		g.sites.wrappers[at] = is
	}
	return is
}

func hasDisjoint(sets map[string]map[string]bool) bool {
	for _, a := range sets {
		for _, b := range sets {
			shared := false
			for member := range a {
				shared = shared || b[member]
			}
			if !shared {
				return true
			}
		}
	}
	return false
}

// isInside reports whether a frame is a part of the wrapper that calls it: it has no other caller, and has reached all of the wrapper's
// tables. A function that merely dispatches, such as one that reads any column of a row, reaches each table through other code.
func (g *graph) isInside(inner, wrapper traces.Frame) bool {
	callers := g.sites.tables[placeOf(inner)]
	reached := callers[g.intern(wrapper.Method).function()]
	for _, tables := range g.sites.tables[placeOf(wrapper)] {
		for table := range tables {
			if !reached[table] {
				return false
			}
		}
	}
	return len(callers) == 1
}

// aboveWrappers drops the innermost frames up to the last wrapper. What a wrapper calls is as shared as the wrapper itself.
func (g *graph) aboveWrappers(frames []traces.Frame) []traces.Frame {
	start := 0
	for i := range min(maxWrappers, len(frames)-1) {
		if g.isWrapper(frames[i]) && (i == start || g.isInside(frames[i-1], frames[i])) {
			start = i + 1
		}
	}
	return frames[start:]
}

// aboveRunner returns a statement's callers from the line to blame for it. A line that has run the statements of several
// tables says nothing about this one, however many layers lie above it. The line in the blamed method does.
func (g *graph) aboveRunner(e traces.Evidence, s traces.Statement, blamed *traces.Method) []traces.Frame {
	tables := map[string]bool{}
	if frames := callersOf(e, s); len(frames) > 0 {
		for _, reached := range g.sites.tables[placeOf(frames[0])] {
			maps.Copy(tables, reached)
		}
	}
	own := slices.IndexFunc(s.Callers, func(f traces.Frame) bool { return f.Method.Name == blamed.Name || f.Method.Within == blamed.Name })
	above := g.aboveWrappers(s.Callers)
	if len(tables) > 1 && own >= len(s.Callers)-len(above) {
		return s.Callers[own:]
	}
	return above
}

// Sited returns a statement with its Callers starting at the line to blame, past the app's own query helpers.
func (t *Table) Sited(s traces.Statement) traces.Statement {
	s.Callers = t.graph.aboveWrappers(s.Callers)
	return s
}

// siteOwner returns the call site that a statement is charged to. One without a frame of the app goes by its table.
func (g *graph) siteOwner(s traces.Statement) *method {
	name, function := "", g.none
	if frames := g.aboveWrappers(s.Callers); len(frames) > 0 {
		name, function = siteName(frames[0].Method, frames[0].Line), g.intern(frames[0].Method)
	} else {
		name = s.Table()
	}
	if g.sites.owners[name] == nil {
		g.sites.owners[name] = &method{Method: function.Method, site: name, holder: function}
	}
	return g.sites.owners[name]
}

func siteName(m *traces.Method, line int) string { return fmt.Sprintf("%s:%d", m.Name, line) }

// siteContext returns the context of a statement in an endpoint's requests.
func (g *graph) siteContext(endpoint int, s traces.Statement) int32 {
	key := siteKey{endpoint: endpoint, text: s.Text}
	callers := s.Callers[:min(len(s.Callers), len(key.places))]
	for i, frame := range callers {
		key.places[i] = placeOf(frame)
	}
	id, ok := g.sites.contexts[key]
	if !ok {
		id = int32(len(g.contexts))
		statement := &traces.Statement{Text: s.Text, Callers: slices.Clone(callers)}
		g.contexts = append(g.contexts, context{method: g.siteOwner(s).holder, parent: int32(-1 - endpoint), endpoint: endpoint, statement: statement})
		g.sites.contexts[key] = id
	}
	return id
}

// siteCells spreads a measurement that has no tree over its call sites. The first cell has the time outside them.
func (t *Table) siteCells(endpoint int, m traces.Measurement) []cell {
	cells, rest := []cell{{context: t.graph.outside(endpoint)}}, m.Time
	places := map[int32]int{}
	for _, s := range statementsOf(m.Evidence) {
		id := t.graph.siteContext(endpoint, s)
		if places[id] == 0 {
			places[id], cells = len(cells), append(cells, cell{context: id})
		}
		c := &cells[places[id]]
		c.ms += float32(milliseconds(tripCost(s)))
		c.work += float32(milliseconds(countedCost(s)))
		c.spent += float32(milliseconds(s.Time))
		rest -= s.Time
	}
	for _, c := range cells[1:] {
		fastest := &t.graph.contexts[c.context].fastest
		fastest.time = min(cmp.Or(fastest.time, math.MaxInt64), duration(float64(c.ms)))
	}
	cells[0].ms = float32(milliseconds(max(rest, 0)))
	return cells
}

// siteRise is what one call site ran in a slow request and in its twin.
type siteRise struct {
	owner      *method
	slow, fast []traces.Statement
}

func (r siteRise) extra() time.Duration { return sumOf(r.slow, tripCost) - sumOf(r.fast, tripCost) }

// countedExtra is the part of extra that more executions explain.
func (r siteRise) countedExtra() time.Duration {
	return sumOf(r.slow, countedCost) - sumOf(r.fast, countedCost)
}

func sumOf(statements []traces.Statement, cost func(traces.Statement) time.Duration) (total time.Duration) {
	for _, s := range statements {
		total += cost(s)
	}
	return total
}

// siteRises returns the slow request's call sites, by their extra cost.
func (g *graph) siteRises(slow, fast traces.Evidence) (all []siteRise) {
	places := map[*method]int{}
	for _, s := range statementsOf(slow) {
		owner := g.siteOwner(s)
		if _, ok := places[owner]; !ok {
			places[owner], all = len(all), append(all, siteRise{owner: owner})
		}
		all[places[owner]].slow = append(all[places[owner]].slow, s)
	}
	for _, s := range statementsOf(fast) {
		if i, ok := places[g.siteOwner(s)]; ok {
			all[i].fast = append(all[i].fast, s)
		}
	}
	slices.SortStableFunc(all, func(a, b siteRise) int { return cmp.Compare(b.extra(), a.extra()) })
	return all
}

// blameSites blames the suspect's call site. For the time outside all sites it blames one that runs many more
// statements, if there is one, since the app works for each of them. The other such sites follow in the cause's SQL.
func (t *Table) blameSites(s *Suspect, slow, fast traces.Evidence) Cause {
	all := t.graph.siteRises(slow, fast)
	isLoop := t.loopsAmong(all)
	blamed := slices.IndexFunc(all, func(r siteRise) bool { return r.owner == s.owner })
	if s.Site == "" {
		blamed = slices.IndexFunc(all, isLoop)
	}
	if blamed < 0 {
		return Cause{Unnamed: NotSampled}
	}
	cause := Cause{InSQL: true, Unnamed: OutsideApp, SQL: t.graph.shown(all[blamed])}
	cause.Repeated = 2*all[blamed].countedExtra() >= all[blamed].extra() || isLoop(all[blamed])
	cause.RoundTrips = cause.Repeated
	if frames := cause.SQL[0].Callers; len(frames) > 0 {
		cause.Method, cause.Hotspot, cause.Line, cause.Unnamed = frames[0].Method, frames[0].Method, frames[0], ""
		for _, frame := range slices.Backward(frames) {
			cause.Path = append(cause.Path, frame.Method)
		}
	}
	for i, r := range all {
		if i != blamed && cause.Repeated && isLoop(r) && len(cause.SQL) < maxLoops {
			cause.SQL = append(cause.SQL, t.graph.shown(r)[0])
		}
	}
	return cause
}

// loopsAmong returns a test for the sites that the slow request runs many more times. The lines of one loop's body count together.
func (t *Table) loopsAmong(all []siteRise) func(siteRise) bool {
	isRepeated := func(r siteRise) bool { return r.countedExtra() >= plainRepeat*roundTrip }
	var together time.Duration
	for _, r := range all {
		if isRepeated(r) {
			together += r.countedExtra()
		}
	}
	return func(r siteRise) bool {
		return r.countedExtra() >= t.threshold.Gap || (isRepeated(r) && together >= t.threshold.Gap)
	}
}

// maxLoops is how many statements a cause lists where one input repeats those of several lines, as each row of a page does.
const maxLoops = 2 * maxStatements

// shown returns a site's statements that hold a good part of its extra cost. It returns at least one.
func (g *graph) shown(site siteRise) (statements []traces.Statement) {
	more := func(r rise) time.Duration { return tripCost(r.slow) - tripCost(r.fast) }
	all := rises(site.slow, site.fast)
	slices.SortStableFunc(all, func(a, b rise) int { return cmp.Compare(more(b), more(a)) })
	for i, r := range all[:min(len(all), maxStatements)] {
		if i == 0 || shownShare*more(r) >= site.extra() {
			r.slow.Callers = g.aboveWrappers(r.slow.Callers)
			statements = append(statements, r.slow)
		}
	}
	return statements
}
