package study

import (
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/gaprof/gaprof/internal/store"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// leastEachWay is how many of an endpoint's requests must reach a method, and how many must not.
const leastEachWay = 3

// reach records which requests of a run reached which methods.
type reach struct {
	workload workload.Workload
	useful   []int // by endpoint
	methods  map[string]*reached
	requests uint64
	// sent has the number of each distinct request, and repeats counts how often each was sent.
	sent    map[uint64]int
	repeats []int
	table   *mining.Table
}

type reached struct {
	method *traces.Method
	// signature is the same for methods that exactly the same requests reach.
	signature, last uint64
	hits            map[int]int // by endpoint
	times           map[int]int // by distinct request
}

func newReach() *reach { return &reach{methods: map[string]*reached{}, sent: map[uint64]int{}} }

func (r *reach) add(w workload.Workload, g *store.Generation, table *mining.Table) {
	r.workload, r.table = w, table
	r.useful = append(r.useful, make([]int, len(w)-len(r.useful))...)
	for i, seq := range g.Sequences {
		for j, m := range g.Steps[i] {
			if m.Outcome == traces.Useful && m.Trace != nil {
				r.addTrace(seq[:j+1], m.Trace)
			}
		}
	}
}

func (r *reach) addTrace(prefix workload.Sequence, trace *traces.Trace) {
	endpoint, hash := prefix[len(prefix)-1].Endpoint, r.workload.Hash(r.workload.Chain(prefix))
	distinct, ok := r.sent[hash]
	if !ok {
		distinct, r.sent[hash], r.repeats = len(r.repeats), len(r.repeats), append(r.repeats, 0)
	}
	r.requests++
	r.useful[endpoint]++
	r.repeats[distinct]++
	for _, node := range trace.Nodes {
		m := r.methods[node.Method.Name]
		if m == nil {
			m = &reached{method: node.Method, hits: map[int]int{}, times: map[int]int{}}
			r.methods[node.Method.Name] = m
		}
		if m.last != r.requests {
			m.last, m.signature = r.requests, (m.signature^r.requests)*0x100000001b3
			m.hits[endpoint]++
			m.times[distinct]++
		}
	}
}

// qualifies reports whether the input decides if a method is reached. Closures and
// shared helpers do not qualify: gaprof charges their time to their callers by design.
func (r *reach) qualifies(m *reached) bool {
	if m.method.Library || m.method.Within != "" || r.table.IsHelper(m.method.Name) {
		return false
	}
	for distinct, times := range m.times {
		if times != r.repeats[distinct] {
			return false // one request reached it only now and then
		}
	}
	for endpoint, hits := range m.hits {
		if hits >= leastEachWay && r.useful[endpoint]-hits >= leastEachWay {
			return true
		}
	}
	return false
}

// pick draws up to n methods that qualify, no two of them reached by exactly the same requests.
func (r *reach) pick(n int, leftOut map[string]bool, seed int64) (picked []*traces.Method) {
	names := slices.Sorted(maps.Keys(r.methods))
	rand.New(rand.NewPCG(uint64(seed), 0)).Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	taken := map[uint64]bool{}
	for _, name := range names {
		if m := r.methods[name]; len(picked) < n && !leftOut[name] && !taken[m.signature] && r.qualifies(m) {
			picked, taken[m.signature] = append(picked, m.method), true
		}
	}
	return picked
}
