package mining

import (
	"cmp"
	"math"
	"time"

	"github.com/gaprof/gaprof/traces"
)

// quick is the time within which a context shows how much work it can do without being slow.
const quick = time.Millisecond

// graph merges the call trees of all requests, one tree for each endpoint.
type graph struct {
	contexts []context
	edges    map[edge]int32
	methods  map[string]*method
	// traces counts each endpoint's useful traces.
	traces []int
	// none stands for time that no method of the app explains.
	none *method
	// keepShared stops the climb at a function that has several callers.
	keepShared bool
	sites      sites
}

// edge leads from a context to a callee. Endpoint e's tree hangs from -1-e.
type edge struct {
	parent int32
	method *traces.Method
}

type method struct {
	*traces.Method
	// site is not empty if this stands for one call site within holder.
	site     string
	holder   *method
	contexts []int32
	// endpoints is how many the first counted contexts belong to.
	endpoints, counted int
}

// function names the method, or for a closure the function around it.
func (m *method) function() string { return cmp.Or(m.Within, m.Name) }

// context is one call path of one endpoint.
type context struct {
	method   *method
	parent   int32
	endpoint int
	// traces and useful count those that took the path.
	traces, useful int
	// quickWork is the most calls and loops that it has done when it was quick.
	quickWork float64
	// slowest and fastest are the path in the traces where it took most and least.
	slowest, fastest visit
	owner            *method // cached
	// statement is not nil if the context is a call site's, which has no path.
	statement *traces.Statement
}

// visit is a context in one trace.
type visit struct {
	// calls is for each call of the caller.
	calls   float64
	perCall time.Duration
	time    time.Duration
	// sql says that the time went mostly to statements.
	sql bool
}

func newGraph(endpoints int) *graph {
	return &graph{
		edges: map[edge]int32{}, methods: map[string]*method{}, traces: make([]int, endpoints),
		none: &method{Method: &traces.Method{Library: true}}, sites: newSites(),
	}
}

// outside returns the context of an endpoint's untraced time.
func (g *graph) outside(endpoint int) int32 {
	return g.child(endpoint, int32(-1-endpoint), g.none.Method)
}

// locate returns the context of each node of a trace, reusing buffer.
func (g *graph) locate(endpoint int, trace *traces.Trace, buffer []int32) []int32 {
	contexts := buffer[:0]
	for _, node := range trace.Nodes {
		parent := int32(-1 - endpoint)
		if node.Parent >= 0 {
			parent = contexts[node.Parent]
		}
		contexts = append(contexts, g.child(endpoint, parent, node.Method))
	}
	return contexts
}

// intern returns the graph's one method of a name. Traces from the store and from the app name it through different pointers.
func (g *graph) intern(of *traces.Method) *method {
	m := g.methods[of.Name]
	if m == nil {
		m = &method{Method: of}
		g.methods[of.Name] = m
	}
	return m
}

func (g *graph) child(endpoint int, parent int32, callee *traces.Method) int32 {
	if id, ok := g.edges[edge{parent, callee}]; ok {
		return id
	}
	m := g.intern(callee)
	id, ok := g.edges[edge{parent, m.Method}]
	if !ok {
		id = int32(len(g.contexts))
		g.contexts = append(g.contexts, context{method: m, parent: parent, endpoint: endpoint})
		g.edges[edge{parent, m.Method}], m.contexts = id, append(m.contexts, id)
	}
	g.edges[edge{parent, callee}] = id
	return id
}

func (g *graph) learn(endpoint int, contexts []int32, m traces.Measurement, self, total []time.Duration) {
	if m.Outcome == traces.Useful {
		g.traces[endpoint]++
	}
	sql := sqlTimes(m.Evidence)
	for i, node := range m.Trace.Nodes {
		c := &g.contexts[contexts[i]]
		if total[i] > c.slowest.time || c.traces == 0 {
			c.slowest = visitOf(m.Trace, i, total, sql)
		}
		if total[i] < c.fastest.time || c.traces == 0 {
			c.fastest = visitOf(m.Trace, i, total, sql)
		}
		c.traces++
		if m.Outcome == traces.Useful {
			c.useful++
		}
		if self[i] < quick {
			c.quickWork = max(c.quickWork, node.Work())
		}
	}
}

// sqlTimes returns each node's time in statements, callees included, or nil if the trace has none.
func sqlTimes(e traces.Evidence) []time.Duration {
	trace := e.Trace
	if len(e.SQL) == 0 {
		return nil
	}
	times := make([]time.Duration, len(trace.Nodes))
	for _, statement := range e.SQL {
		for i := statement.Node; i >= 0; i = trace.Nodes[i].Parent {
			times[i] += statement.Time
		}
	}
	return times
}

func visitOf(trace *traces.Trace, i int, total, sql []time.Duration) visit {
	node := trace.Nodes[i]
	v := visit{calls: float64(node.Calls), perCall: total[i] / time.Duration(max(1, node.Calls)), time: total[i], sql: sql != nil && 2*sql[i] > total[i]}
	if node.Parent >= 0 {
		caller := trace.Nodes[node.Parent]
		v.calls /= float64(max(1, caller.Calls+caller.Recursions))
	}
	return v
}

// effort is a node's work, or infinite if it was mostly blocked: a stall of the machine shows as neither.
func effort(node traces.Node, self time.Duration) float64 {
	if self > quick && 2*node.Wait > self {
		return math.Inf(1)
	}
	return node.Work()
}

// isOptional reports whether some of the endpoint's useful requests do not take the path.
func (g *graph) isOptional(id int32) bool {
	c := &g.contexts[id]
	return c.useful < g.traces[c.endpoint]
}

// path lists the contexts from the root down to id.
func (g *graph) path(id int32) []int32 {
	depth := 0
	for at := id; at >= 0; at = g.contexts[at].parent {
		depth++
	}
	path := make([]int32, depth)
	for at := id; at >= 0; at = g.contexts[at].parent {
		depth--
		path[depth] = at
	}
	return path
}

// owner returns the method that a context's own time is charged to in the ranking.
// It stays the same until forget is called.
func (g *graph) owner(id int32) *method {
	if c := &g.contexts[id]; c.owner == nil && c.statement != nil {
		c.owner = g.siteOwner(*c.statement)
	} else if c.owner == nil {
		var frames []frame
		for _, at := range g.path(id) {
			f := frame{context: at, slow: g.contexts[at].slowest, fast: g.contexts[at].fastest}
			// A path that only slow requests take has no fast visit to compare with.
			if g.isOptional(at) && f.fast.time*2 > f.slow.time {
				f.fast = visit{}
			}
			frames = append(frames, f)
		}
		c.owner = g.none
		if blamed := g.climb(frames); blamed >= 0 {
			c.owner = g.contexts[frames[blamed].context].method
		}
	}
	return g.contexts[id].owner
}

func (g *graph) forget() {
	clear(g.sites.wrappers)
	for i := range g.contexts {
		g.contexts[i].owner = nil
	}
}
