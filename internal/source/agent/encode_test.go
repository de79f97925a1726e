package agent

import (
	"database/sql"
	"reflect"
	"testing"

	"github.com/gaprof/gaprof/traces"
)

var (
	viewMethod   = &traces.Method{Name: "block in index", File: "index.erb", Line: 3, Helper: true, Looped: "render"}
	parserMethod = &traces.Method{Name: "parse.func1", File: "parse.rb", Within: "parse", Library: true, Package: "markdown", Version: "1.2"}
)

func TestRecordsWithoutTreesAreSummed(t *testing.T) {
	request := func(times int64) *traces.Evidence {
		callers := []traces.Frame{{Method: viewMethod, Line: 7}, {Method: parserMethod, Line: 9}}
		example := &traces.Example{Text: "SELECT $1", Args: []any{nil, "a", int64(-3), 1.5, true, []byte{0, 255}, sql.Named("n", "b")}}
		return &traces.Evidence{
			SQL: []traces.Statement{
				{Text: "SELECT ?", Node: -1, Calls: 2 * times, Cached: times, Rows: 5 * times, Callers: callers, Example: example},
				{Text: "SELECT ?", Node: -1, Calls: times, Callers: callers[1:]},
			},
			Calls:  []traces.Statement{{Text: "GET api.test", Node: -1, Calls: times}},
			Counts: traces.Counts{Allocations: 100 * times},
		}
	}
	var e Encoder
	e.AddRecord(1, request(1))
	e.AddRecord(1, request(2))
	got, _, err := decode(e.Records("instance"), 2, methodTable{}, new(methodSet))
	if err != nil || got[0].evidence != nil || !reflect.DeepEqual(got[1].evidence, request(3)) {
		t.Errorf("got %+v, %v", got[1].evidence, err)
	}
}

func TestProfileSurvivesTheWire(t *testing.T) {
	var sent, got traces.Stacks
	sent.Add([]*traces.Method{viewMethod}, 10, false)
	sent.Add([]*traces.Method{viewMethod, parserMethod}, 30, false)
	sent.Add([]*traces.Method{viewMethod, parserMethod}, 5, true)
	if !addSamples(&got, EncodeProfile(sent.Trace()), new(methodSet)) || !reflect.DeepEqual(got.Trace(), sent.Trace()) {
		t.Errorf("got %+v, want %+v", got.Trace(), sent.Trace())
	}
}
