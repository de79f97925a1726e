package lag

import (
	"fmt"
	"testing"
	"time"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
)

var (
	request = &traces.Method{Name: "request", Library: true}
	list    = &traces.Method{Name: "web.list", File: "web/list.go"}
	format  = &traces.Method{Name: "web.format", File: "web/format.go"}
	load    = &traces.Method{Name: "db.Load", File: "db/load.go"}
	notify  = &traces.Method{Name: "web.notify", File: "web/notify.go"}
)

// trace takes 10 ms and the query's: 1 in the handler, 2 in format, 3 in Load, and 4 waiting in notify.
func trace(query time.Duration) traces.Evidence {
	const ms = time.Millisecond
	return traces.Evidence{
		Trace: &traces.Trace{Nodes: []traces.Node{
			{Method: request, Parent: -1, Calls: 1, Time: 10*ms + query},
			{Method: list, Calls: 1, Time: 10*ms + query},
			{Method: format, Parent: 1, Calls: 9, Time: 2 * ms},
			{Method: load, Parent: 1, Calls: 1, Time: 3*ms + query, Wait: query},
			{Method: notify, Parent: 1, Calls: 1, Time: 4 * ms, Wait: 4 * ms},
		}},
		SQL: []traces.Statement{{Text: "SELECT ?", Node: 3, Calls: 5, Time: query}},
	}
}

func hunt(named ...string) *result.Lag {
	h := New(named)
	for range 9 {
		h.Add("GET /a", trace(time.Millisecond))
	}
	h.Add("GET /a", trace(91*time.Millisecond))
	return h.Result(nil)
}

func lines(lag *result.Lag) (text string) {
	for _, l := range lag.Landmarks {
		text += fmt.Sprintf("%s %s: %d calls, %.0f in, %.0f own, %.0f left\n", l.Kind, l.Name, l.Calls, l.Inclusive.Mean(), l.Exclusive.Mean(), l.Without.Mean())
	}
	return text
}

func TestLandmarksShareARequestsTime(t *testing.T) {
	// format is called within its package, and so is no landmark. Load waits only for its statement.
	const want = `query SELECT ?: 50 calls, 10 in, 10 own, 10 left
wait web.notify: 10 calls, 4 in, 4 own, 16 left
handler GET /a: 10 calls, 20 in, 3 own, 0 left
package db.Load: 10 calls, 13 in, 3 own, 7 left
`
	lag := hunt()
	if got := lines(lag); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	if d := lag.Landmarks[0].Inclusive; d.Quantile(0.5) != 1 || d.Quantile(0.95) != 91 {
		t.Errorf("the rare slow query is lost: %+v", d)
	}
	if lag.Tree[0].SlowMS != 200 || lag.Tree[1].Method.Name != "GET /a" {
		t.Errorf("got the tree %+v", lag.Tree)
	}
}

func TestANamedMethodIsALandmark(t *testing.T) {
	landmarks := hunt("format").Landmarks
	if named, handler := landmarks[3], landmarks[4]; named.Kind != result.NamedLandmark || named.Exclusive.Mean() != 2 || handler.Exclusive.Mean() != 1 {
		t.Errorf("got %+v", landmarks)
	}
}

func finding(id string, leaf *traces.Method) result.Finding {
	return result.Finding{ID: id, Tree: []result.Frame{
		{Method: request, Parent: -1, SlowMS: 100, FastMS: 2}, {Method: list, SlowMS: 100, FastMS: 2}, {Method: leaf, Parent: 1, SlowMS: 90, FastMS: 1},
	}}
}

func TestRunsAreSummedAndTheirFindingsCompared(t *testing.T) {
	sum := Across([]*result.Run{
		{Lag: hunt(), Findings: []result.Finding{finding("a", load), finding("b", format)}},
		{},
		{Lag: hunt(), Findings: []result.Finding{finding("a", load), finding("c", load)}},
	})
	if d := sum.Landmarks[0].Inclusive; sum.Requests != 20 || d.N != 20 || d.Mean() != 10 || d.Quantile(0.9) != 1 {
		t.Errorf("got %+v", d)
	}
	// b has the same handler, and is not alike.
	if len(sum.Similar) != 1 || sum.Similar[0] != (result.Likeness{A: "a", B: "c", Share: 1}) {
		t.Errorf("got %+v", sum.Similar)
	}
}

func TestConcurrentPartsTakeNoLongerThanTheirRequest(t *testing.T) {
	h := New(nil)
	h.Add("GET /a", traces.Evidence{
		Trace: &traces.Trace{Nodes: []traces.Node{{Method: request, Parent: -1, Time: time.Second}, {Method: list, Time: time.Second}, {Method: format, Time: time.Second}}},
		SQL:   []traces.Statement{{Text: "COUNT", Node: 1, Calls: 1, Time: time.Second}, {Text: "SELECT", Node: 2, Calls: 1, Time: time.Second}},
	})
	const want = `query COUNT: 1 calls, 1000 in, 1000 own, 500 left
query SELECT: 1 calls, 1000 in, 1000 own, 500 left
handler GET /a: 1 calls, 1000 in, 0 own, 0 left
`
	if got := lines(h.Result(nil)); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
