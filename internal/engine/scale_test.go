package engine_test

import (
	"fmt"
	"hash/fnv"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/gaprof/gaprof/ga"
	"github.com/gaprof/gaprof/internal/bench/simlab"
	"github.com/gaprof/gaprof/internal/campaign"
	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/traces"
)

// wideApp gives each endpoint methods of its own. A request reaches 40 of them, and one value of every fourth endpoint is slow.
type wideApp struct {
	each    int
	methods map[string]*traces.Method
}

func (wideApp) Reset() {}

func (a wideApp) method(name string) *traces.Method {
	if a.methods[name] == nil {
		a.methods[name] = &traces.Method{Name: name, Library: name == "request"}
	}
	return a.methods[name]
}

func (a wideApp) Serve(r *http.Request) (int, http.Header, []byte, traces.Measurement) {
	trace := &traces.Trace{Nodes: []traces.Node{{Method: a.method("request"), Parent: -1, Calls: 1}, {Method: a.method(r.URL.Path), Calls: 1}}}
	call := func(name string, d time.Duration) {
		trace.Nodes = append(trace.Nodes, traces.Node{Method: a.method(r.URL.Path + name), Parent: 1, Calls: 1, Time: d})
		trace.Nodes[0].Time, trace.Nodes[1].Time = trace.Nodes[0].Time+d, trace.Nodes[1].Time+d
	}
	hash := fnv.New32a()
	hash.Write([]byte(r.URL.RawQuery))
	for i := range 40 {
		call(fmt.Sprint(".m", (int(hash.Sum32()>>8)+i)%a.each), 20*time.Microsecond)
	}
	if strings.HasPrefix(r.URL.Path, "/0/") && r.URL.Query().Get("mode") == "c" {
		call(".slow", 40*time.Millisecond)
	}
	return 200, http.Header{}, []byte("fine"), traces.Measurement{Status: 200, Time: trace.Nodes[0].Time, Bytes: 4, Evidence: traces.Evidence{Trace: trace}}
}

// wideRun returns the time of a run, and the bytes that it holds at its end.
func wideRun(b *testing.B, endpoints, methodsEach, requests int) (seconds, bytes float64) {
	text := "target: ${TARGET}\ntraces: {agent: '${AGENT}'}\nrequests:\n"
	for i := range endpoints {
		text += fmt.Sprintf("- {get: /%d/%d, query: {n: 1..1000, mode: [a, b, c, d]}}\n", i%4, i)
	}
	c, err := campaign.Parse("wide.yaml", []byte(text), campaign.Options{Env: simlab.Env})
	if err != nil {
		b.Fatal(err)
	}
	c.Requests, c.Time = requests, time.Hour
	held := func() float64 {
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		return float64(memory.HeapAlloc)
	}
	before, started, run := held(), time.Now(), engine.NewRun(c, ga.GA, 1)
	search, err := engine.NewSearch(run, c, simlab.New(c, wideApp{methodsEach, map[string]*traces.Method{}}), engine.Hooks{})
	if err == nil {
		err = search.Run(b.Context())
	}
	if err != nil || len(run.Findings) != endpoints/4 {
		b.Fatalf("%d findings on %d endpoints: %v", len(run.Findings), endpoints, err)
	}
	defer runtime.KeepAlive(search)
	return time.Since(started).Seconds(), held() - before
}

// BenchmarkScale sets runs with ten times the requests, the methods or everything against one of 36 endpoints, 1,800 methods and 5,000 requests.
func BenchmarkScale(b *testing.B) {
	for name, size := range map[string][3]int{"requests": {36, 50, 50_000}, "methods": {36, 500, 5000}, "everything": {360, 50, 50_000}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				usualTime, usualBytes := wideRun(b, 36, 50, 5000)
				seconds, bytes := wideRun(b, size[0], size[1], size[2])
				b.ReportMetric(seconds/usualTime, "x-time")
				b.ReportMetric(bytes/usualBytes, "x-memory")
				b.ReportMetric(seconds, "s")
				b.ReportMetric(bytes/1e6, "MB")
			}
		})
	}
}
