package confirm_test

import (
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gaprof/gaprof/ga"
	"github.com/gaprof/gaprof/internal/bench/simlab"
	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
)

// call is a node of a toy's call tree. ms is its own time, over all its calls.
type call struct {
	name         string
	ms           float64
	queued       float64 // further ms that it stands in line for a processor
	calls, loops int
	waits        bool
	sql          string
	callees      []call
}

func calling(name string, callees ...call) call { return call{name: name, ms: 0.1, callees: callees} }

// exchange is one request to a toy, and the response that its handler makes.
type exchange struct {
	*http.Request
	query  url.Values
	status int
	header http.Header
	bytes  int
	rng    *rand.Rand
	state  map[string]int
}

func (x *exchange) is(key, value string) bool { return x.query.Get(key) == value }

func (x *exchange) size() float64 {
	n, _ := strconv.ParseFloat(x.query.Get("n"), 64)
	return n
}

// toy is a simulated app. Its times jitter by a tenth.
type toy struct {
	handle  func(*exchange) []call
	rng     *rand.Rand
	state   map[string]int
	methods map[string]*traces.Method
}

func newToy(handle func(*exchange) []call) *toy {
	return &toy{handle, rand.New(rand.NewPCG(1, 2)), map[string]int{}, map[string]*traces.Method{}}
}

func (t *toy) Reset() { clear(t.state) }

func (t *toy) Serve(r *http.Request) (int, http.Header, []byte, traces.Measurement) {
	x := &exchange{Request: r, query: r.URL.Query(), status: 200, header: http.Header{}, bytes: 100, rng: t.rng, state: t.state}
	seen := traces.Evidence{Trace: &traces.Trace{}}
	handler := calling("handle"+"_"+strings.Split(r.URL.Path, "/")[1], t.handle(x)...)
	total := t.add(&seen, calling("request", calling("middleware", handler)), -1)
	return x.status, x.header, []byte(strings.Repeat("x", x.bytes)), traces.Measurement{Status: x.status, Time: total, Bytes: int64(x.bytes), Evidence: seen}
}

func (t *toy) add(seen *traces.Evidence, c call, parent int32) time.Duration {
	trace := seen.Trace
	if t.methods[c.name] == nil {
		outer, _, isClosure := strings.Cut(c.name, ".func")
		t.methods[c.name] = &traces.Method{Name: c.name, File: "toy.go", Line: 1, Library: parent < 0, Helper: c.name == "sleep"}
		if isClosure {
			t.methods[c.name].Within = outer
		}
	}
	own, i := time.Duration(c.ms*(1+t.rng.Float64()/10)*float64(time.Millisecond)), int32(len(trace.Nodes))
	trace.Nodes = append(trace.Nodes, traces.Node{Method: t.methods[c.name], Parent: parent, Calls: int64(max(1, c.calls)), Loops: int64(c.loops), Time: own})
	if c.waits {
		trace.Nodes[i].Wait = own
	} else {
		seen.Counts.CPU += own
	}
	trace.Nodes[i].Time += time.Duration(c.queued * float64(time.Millisecond))
	if c.sql != "" {
		seen.SQL = append(seen.SQL, traces.Statement{Text: c.sql, Node: i, Calls: trace.Nodes[i].Calls, Time: own})
	}
	for _, callee := range c.callees {
		below := t.add(seen, callee, i)
		trace.Nodes[i].Time += below
	}
	return trace.Nodes[i].Time
}

const budget = 3000

const traced = "traces: {agent: \"${AGENT}\"}\n"

func load(t *testing.T, yaml string) *campaign.Campaign {
	t.Helper()
	c, err := campaign.Parse("toy.yaml", []byte("target: ${TARGET}\n"+yaml), campaign.Options{Env: simlab.Env})
	if err != nil {
		t.Fatal(err)
	}
	c.Requests, c.Time = budget, time.Hour
	return c
}

func search(t *testing.T, yaml string, handle func(*exchange) []call) *result.Run {
	t.Helper()
	run, err := simlab.Run(load(t, yaml), newToy(handle), ga.GA, 1)
	if err != nil {
		t.Fatal(err)
	}
	return run
}

// when returns the calls if a condition holds.
func when(condition bool, calls ...call) []call {
	if condition {
		return calls
	}
	return nil
}
