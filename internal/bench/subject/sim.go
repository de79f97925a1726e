package subject

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/gaprof/gaprof/internal/bench/subject/model"
	"github.com/gaprof/gaprof/traces"
)

// What a request costs beside its methods, roughly as on a loopback connection.
const (
	rootTime    = 2 * time.Microsecond
	serveTime   = 25 * time.Microsecond
	networkTime = 120 * time.Microsecond
)

var (
	rootMethod  = &traces.Method{Name: "request", Library: true}
	serveMethod = &traces.Method{Name: "main.serve", File: "server.go", Line: lineAfter(serverSource[:bytes.LastIndex(serverSource, []byte("func serve("))])}
)

// Sim is a running subject under the agent, in simulated time. It is safe for concurrent use.
type Sim struct {
	methods map[string]*traces.Method

	mu      sync.Mutex
	app     *model.App
	machine machine
}

// Simulate starts the subject with no data. The same noise, seed and requests give the same measurements.
func (s *Subject) Simulate(noise Noise, seed uint64) *Sim {
	_, methods := s.methodSource()
	return &Sim{
		methods: methods,
		app:     model.NewApp(s.endpoints, seed),
		machine: machine{noiseLevel: noiseLevels[noise], rng: rand.New(rand.NewPCG(seed, 1))},
	}
}

// Reset puts the data back, as POST /reset does.
func (s *Sim) Reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.app.Reset()
}

// Serve answers at once, and says what the request would have cost. The
// outcome is Useful or Failed, by the status alone. Cookies are the caller's to keep.
func (s *Sim) Serve(req *http.Request) (status int, header http.Header, body []byte, m traces.Measurement) {
	var sent []byte
	if req.Body != nil {
		sent, _ = io.ReadAll(req.Body) // a body that is cut short is refused as bad JSON
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	reply := s.app.Response(req, sent)
	trace := &traces.Trace{Nodes: append(make([]traces.Node, 0, 16),
		traces.Node{Method: rootMethod, Parent: -1, Calls: 1, Time: rootTime},
		traces.Node{Method: serveMethod, Parent: 0, Calls: 1, Time: serveTime},
	)}
	s.record(trace, reply.Call, 1, 1)
	s.settleTimes(trace.Nodes)

	network := time.Duration(float64(networkTime) * s.machine.wobble())
	m = traces.Measurement{Outcome: traces.Useful, Status: reply.Status, Time: trace.Nodes[0].Time + network, Bytes: int64(len(reply.Body)), Evidence: traces.Evidence{Trace: trace}}
	if reply.Status != http.StatusOK {
		m.Outcome = traces.Failed
	}
	return reply.Status, reply.Header, reply.Body, m
}

// record adds the nodes of a call that is made so many times. Time is left as each node's own CPU time.
func (s *Sim) record(trace *traces.Trace, call *model.Call, parent int32, times int64) {
	if call == nil || times == 0 {
		return
	}
	index, loops := int32(len(trace.Nodes)), times*int64(call.Loops)
	trace.Nodes = append(trace.Nodes, traces.Node{
		Method: s.methods[call.Step.Method], Parent: parent, Calls: times, Loops: loops,
		Time: time.Duration(loops) * model.Iteration, Wait: time.Duration(times) * call.Sleep,
	})
	if call.Step.Repeat {
		times = loops
	}
	for _, callee := range call.Callees {
		s.record(trace, callee, index, times)
	}
}

// settleTimes disturbs each node's CPU time, then adds its wait and its callees.
func (s *Sim) settleTimes(nodes []traces.Node) {
	factor := s.machine.nextRequest()
	for i := range nodes {
		nodes[i].Time = time.Duration(float64(nodes[i].Time)*factor*s.machine.wobble()) + nodes[i].Wait
	}
	nodes[s.machine.rng.IntN(len(nodes))].Time += s.machine.stall()
	for i := len(nodes) - 1; i > 0; i-- {
		nodes[nodes[i].Parent].Time += nodes[i].Time
	}
}
