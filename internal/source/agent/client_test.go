package agent

import (
	"encoding/binary"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/agent/wire"
	"github.com/gaprof/gaprof/traces"
)

// The tests of internal/agent run the client against a real agent. These give it what no agent would send.

func encode(fields ...any) (out []byte) {
	for _, field := range fields {
		if text, ok := field.(string); ok {
			out = append(binary.AppendUvarint(out, uint64(len(text))), text...)
		} else {
			out = binary.AppendUvarint(out, uint64(field.(int)))
		}
	}
	return out
}

var sampleReply = encode("instance", 0, 2,
	"request", "", 0, 0, 0, "", "", "",
	"main.f.func1", "f.go", 12, 6, 1, "", "", "",
	1, 1, 1, 700, 33, 2,
	0, 0, 1, 0, 0, 900, 0,
	1, 1, 2, 3, 4, 500, 60,
	1, "SELECT ?", 1, 7, 2, 40, 80, 1, 0, "main.f", "f.go", 10, 0, 0, "", "", "", 11, string(encode("SELECT $1", "", wire.ArgInteger, "5")),
	0)

var sampleSheet = encode(1, "main.f", "f.go", "l\t13\t-1\t0\t1\tfor range x\n", 9, 2, 4, 3, 70, 0, 0, 0, 0, 0, 0, 0, 0, 0, 5, 1, 6, 0)

func TestSheetsOfOneMethodAreSummed(t *testing.T) {
	got, _, err := decode(slices.Concat(sampleReply, sampleSheet, sampleSheet), 2, methodTable{}, new(methodSet))
	if err != nil {
		t.Fatal(err)
	}
	sheet := got[1].counters["main.f"]
	if sheet.Counts[0] != (Count{Count: 18, Starts: 4, Hits: 8, MostHits: 3, Time: 140}) || sheet.Paths[Path{Region: 0, Arms: 6}] != 10 {
		t.Errorf("got %+v", sheet)
	}
}

func TestDecode(t *testing.T) {
	got, table, err := decode(sampleReply, 2, methodTable{}, new(methodSet))
	method := &traces.Method{Name: "main.f.func1", File: "f.go", Line: 12, Within: "main.f", Helper: true}
	want := []record{{}, {evidence: &traces.Evidence{
		Trace: &traces.Trace{Nodes: []traces.Node{
			{Method: rootMethod, Parent: -1, Calls: 1, Time: 900},
			{Method: method, Calls: 2, Recursions: 3, Loops: 4, Time: 500, Wait: 60},
		}},
		SQL: []traces.Statement{{
			Text: "SELECT ?", Node: 1, Calls: 7, Cached: 2, Rows: 40, Time: 80,
			Callers: []traces.Frame{{Method: &traces.Method{Name: "main.f", File: "f.go", Line: 10}, Line: 11}},
			Example: &traces.Example{Text: "SELECT $1", Args: []any{int64(5)}},
		}},
		Calls:   []traces.Statement{},
		Running: true,
		Counts:  traces.Counts{CPU: 700, Allocations: 33},
	}}}
	if err != nil || !reflect.DeepEqual(got, want) || len(table.methods) != 2 {
		t.Errorf("got %+v, %v", got, err)
	}
	for size := range sampleReply {
		if _, _, err := decode(sampleReply[:size], 2, methodTable{}, new(methodSet)); err == nil {
			t.Errorf("the first %d bytes passed for a reply", size)
		}
	}
}

func FuzzDecode(f *testing.F) {
	whole := slices.Concat(sampleReply, sampleSheet)
	for i := range whole {
		for _, b := range []byte{0, 2, 0xff} {
			damaged := slices.Clone(whole)
			damaged[i] = b
			f.Add(damaged)
		}
	}
	f.Fuzz(func(t *testing.T, reply []byte) {
		found, _, _ := decode(reply, 2, methodTable{}, new(methodSet))
		for _, r := range found {
			for _, sheet := range r.counters {
				if len(sheet.Counts) != len(sheet.Sites) {
					t.Errorf("the sheet is %+v", sheet)
				}
			}
			if r.evidence == nil || r.evidence.Trace == nil {
				continue
			}
			trace := r.evidence.Trace
			for i, n := range trace.Nodes {
				if n.Method == nil || int(n.Parent) >= i || (n.Parent < 0) != (i == 0) || (n.Method == rootMethod) != (i == 0) {
					t.Errorf("node %d is %+v", i, n)
				}
			}
			for _, s := range r.evidence.SQL {
				if int(s.Node) >= len(trace.Nodes) {
					t.Errorf("statement %+v has no node", s)
				}
			}
		}
	})
}

func serve(t *testing.T, version string, handler http.HandlerFunc) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set(wire.VersionHeader, version)
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func greeting(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("mode=times")) }

func TestDialSaysWhatToTry(t *testing.T) {
	good := serve(t, wire.Version, greeting)
	gone := httptest.NewServer(nil)
	defer gone.Close()
	for want, address := range map[string]string{
		"must be a URL":       "127.0.0.1:7171",
		"with no password":    "http://ann:secret@127.0.0.1:7171",
		"not a gaprof agent":  serve(t, "", greeting),
		"build the app again": serve(t, "2", greeting),
		"garbled":             serve(t, wire.Version, func(http.ResponseWriter, *http.Request) {}),
		"status 307":          serve(t, "", http.RedirectHandler(good, http.StatusTemporaryRedirect).ServeHTTP),
		"GAPROF_AGENT set":    gone.URL,
	} {
		if address == gone.URL {
			gone.Close()
		}
		_, err := Dial(t.Context(), []string{good, address}, "secret")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestCutOffReplyIsAnError(t *testing.T) {
	address := serve(t, wire.Version, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == wire.PathCollect {
			w.Header().Set("Content-Length", "1000")
		}
		greeting(w, r)
	})
	client, err := Dial(t.Context(), []string{address}, "")
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if _, err := client.Collect(t.Context(), []uint64{1}); err == nil || !strings.Contains(err.Error(), "cut off") {
		t.Errorf("got %v", err)
	}
}
