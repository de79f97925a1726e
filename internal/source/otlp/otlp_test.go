package otlp

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/traces"
)

// span has its times in milliseconds. A parent of 0 is the caller that the traceparent names.
type span struct {
	id, parent     byte
	from, to       int
	kind           ptrace.SpanKind
	service, name  string
	scope, details string
}

const (
	inside = ptrace.SpanKindInternal
	serves = ptrace.SpanKindServer
	calls  = ptrace.SpanKindClient
)

func batchOf(traceparent string, spans ...span) ptrace.Traces {
	ids, _ := hex.DecodeString(strings.ReplaceAll(traceparent, "-", ""))
	batch := ptrace.NewTraces()
	for _, s := range spans {
		resource := batch.ResourceSpans().AppendEmpty()
		resource.Resource().Attributes().PutStr("service.name", s.service)
		scope := resource.ScopeSpans().AppendEmpty()
		scope.Scope().SetName(s.scope)
		out := scope.Spans().AppendEmpty()
		out.SetTraceID(pcommon.TraceID(ids[1:17]))
		out.SetSpanID(pcommon.SpanID{s.id})
		out.SetParentSpanID(pcommon.SpanID{s.parent})
		if s.parent == 0 {
			out.SetParentSpanID(pcommon.SpanID(ids[17:25]))
		}
		out.SetName(s.name)
		out.SetKind(s.kind)
		out.SetStartTimestamp(pcommon.Timestamp(1e18 + s.from*1e6))
		out.SetEndTimestamp(pcommon.Timestamp(1e18 + s.to*1e6))
		for detail := range strings.SplitSeq(s.details, ";") {
			key, value, _ := strings.Cut(detail, "=")
			out.Attributes().PutStr(key, value)
		}
	}
	return batch
}

// outline writes a trace a node to a line, with the app's own marked by a star.
func outline(seen *traces.Evidence) string {
	if seen == nil {
		return "none"
	}
	trace := seen.Trace
	var text strings.Builder
	depth := make([]int, len(trace.Nodes))
	for i, n := range trace.Nodes[1:] {
		depth[i+1] = depth[n.Parent] + 1
		fmt.Fprintf(&text, "\n%s%s%s x%d %v waits %v", strings.Repeat(" ", depth[i+1]-1), map[bool]string{false: "*"}[n.Method.Library], n.Method.Name, n.Calls, n.Time, n.Wait)
	}
	for _, s := range seen.SQL {
		fmt.Fprintf(&text, "\nnode %d: %d x %s %v", s.Node, s.Calls, s.Text, s.Time)
	}
	return text.String()
}

// testReceiver has no socket, so that it can run on a fake clock.
type testReceiver struct {
	*receiver
	t        *testing.T
	warnings []string
	lastID   uint64
}

func newTestReceiver(t *testing.T) *testReceiver {
	r := &testReceiver{t: t}
	r.receiver = newReceiver(source.Config{Warn: func(warning string) { r.warnings = append(r.warnings, warning) }})
	return r
}

// collect tags a request, lets each group of spans arrive so late, and returns the trace and the time that it took.
func (r *testReceiver) collect(arrivals map[time.Duration][]span) (*traces.Evidence, time.Duration) {
	r.t.Helper()
	r.lastID++
	_, header := r.Tag(r.lastID)
	for late, spans := range arrivals {
		time.AfterFunc(late, func() { r.take(batchOf(header, spans...)) })
	}
	start := time.Now()
	found, err := r.Collect(r.t.Context(), []uint64{r.lastID})
	if err != nil {
		r.t.Fatal(err)
	}
	return found[0], time.Since(start)
}

var (
	entry   = span{1, 0, 0, 100, serves, "shop", "GET", "", "http.request.method=GET;http.route=/orders/:id"}
	call    = span{2, 1, 10, 40, calls, "shop", "GET", "", "server.address=stock"}
	backEnd = span{3, 2, 15, 35, serves, "stock", "GET /stock/4711?token=secret", "", ""}
)

func TestSpansBecomeACallTree(t *testing.T) {
	const express, postgres = "@opentelemetry/instrumentation-express", "db.system=postgresql;db.statement="
	synctest.Test(t, func(t *testing.T) {
		trace, _ := newTestReceiver(t).collect(map[time.Duration][]span{0: {
			backEnd, call, entry, entry,
			{4, 1, 0, 1, inside, "shop", "middleware - query", express, "express.type=middleware;express.name=query"},
			{5, 1, 1, 9, inside, "shop", "middleware - checkPlan", express, "express.type=middleware;express.name=checkPlan"},
			{6, 1, 40, 100, inside, "shop", "request handler", express, "express.type=request_handler"},
			{7, 6, 40, 90, inside, "shop", "load order 17", "shop", ""},
			{8, 7, 40, 60, calls, "shop", "SELECT 'ann'", "", postgres + "SELECT * FROM t WHERE name = 'ann'"},
			{9, 7, 50, 70, calls, "shop", "SELECT 'bob'", "", postgres + "SELECT * FROM t WHERE name = 'bob'"},
			{10, 9, 55, 65, calls, "shop", "driver", "", postgres + "SELECT * FROM t WHERE name = $1"},
			{11, 7, 80, 85, calls, "shop", "get", "", "db.system.name=redis;db.query.text=GET session:secret"},
		}})
		const want = `
*shop: GET /orders/:id x1 100ms waits 0s
 shop: call GET x1 30ms waits 10ms
  *stock: GET /stock/{id} x1 20ms waits 0s
 shop: middleware - query x1 1ms waits 0s
 *shop: middleware - checkPlan x1 8ms waits 0s
 shop: request handler x1 60ms waits 0s
  *shop: load order {id} x1 50ms waits 0s
   shop: postgresql x2 30ms waits 30ms
   shop: redis x1 5ms waits 5ms
node 8: 2 x SELECT * FROM t WHERE name = ? 25ms
node 9: 1 x GET 5ms`
		if got := outline(trace); got != want {
			t.Errorf("got%s\nwant%s", got, want)
		}
	})
}

func TestAQueryWithoutSQLIsNamedByOldAndNewConventions(t *testing.T) {
	for details, want := range map[string]string{
		"db.system.name=postgresql;db.query.summary=SELECT orders":                                           "SELECT orders",
		"db.system.name=postgresql;db.query.summary=SELECT t;db.query.text=SELECT 7 FROM t":                  "SELECT ? FROM t",
		"db.system.name=oracle.db;db.operation.name=EXECUTE;db.stored_procedure.name=restock":                "EXECUTE restock",
		"db.system.name=mongodb;db.operation.name=find;db.collection.name=orders":                            "find orders",
		"db.system=mongodb;db.statement=insert;db.mongodb.collection=orders":                                 "insert orders",
		"db.system=mongodb;db.operation=find;db.mongodb.collection=orders":                                   "find orders",
		"db.system=cassandra;db.operation=SELECT;db.cassandra.table=orders":                                  "SELECT orders",
		"db.system=memcached;db.statement=delete session:ann":                                                "delete",
		"db.statement=delete session:ann":                                                                    "delete",
		`db.system=neo4j;db.statement=MERGE (u:User {name: "Ann"}) // ann`:                                   "MERGE",
		`db.system=sqlite;db.statement=SELECT "a" FROM "t" WHERE "b" LIKE "Ann" # ann`:                       `SELECT "a" FROM "t" WHERE "b" LIKE ?`,
		"db.system=cassandra;db.statement=SELECT a FROM t WHERE b IN (af2b8c1e-9d4a-4e7b-a1c5-0f6e2d8b7a90)": "SELECT a FROM t WHERE b IN (?)",
		"db.system=cosmosdb;db.operation=ReadItem;db.cosmosdb.container=orders":                              "ReadItem orders",
	} {
		batch := batchOf("00-"+strings.Repeat("1", 48), span{kind: calls, details: details})
		if got := kindOf(batch.ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(0)).statement; got != want {
			t.Errorf("%s: got %q, want %q", details, got, want)
		}
	}
}

func TestNamesLoseTheirValues(t *testing.T) {
	for name, want := range map[string]string{
		"GET /api/v1/products/OLJCESPC7Z":            "GET /api/v1/products/{id}",
		"job 123e4567-e89b-12d3-a456-426614174000":   "job {id}",
		"mail ann@example.com":                       "mail {id}",
		"GET /files/5f2b9c0e77aa/sha256?key=1&b=two": "GET /files/{id}/sha256",
		"oauth2.Base64Codec/defaced":                 "oauth2.Base64Codec/defaced",
	} {
		if got := withoutValues(name); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestCollectWaitsOnlyForSpansThatWillCome(t *testing.T) {
	const ms = time.Millisecond
	synctest.Test(t, func(t *testing.T) {
		r := newTestReceiver(t)
		partner := span{2, 1, 10, 40, calls, "shop", "GET", "", "server.address=partner"}
		behindProxy := span{1, 99, 0, 100, serves, "shop", "GET /a", "", ""}
		for _, c := range []struct {
			what     string
			arrivals map[time.Duration][]span
			nodes    int
			took     time.Duration
		}{
			{"a whole tree", map[time.Duration][]span{10 * ms: {entry}}, 2, 10*ms + linger},
			{"a later service", map[time.Duration][]span{10 * ms: {entry, call}, 200 * ms: {backEnd}}, 4, 200*ms + linger},
			{"an earlier service", map[time.Duration][]span{200 * ms: {entry, call}, 10 * ms: {backEnd}}, 4, 200*ms + linger},
			{"a call to a service without spans", map[time.Duration][]span{10 * ms: {entry, partner}}, 3, minPatience},
			{"that call again", map[time.Duration][]span{10 * ms: {entry, partner}}, 3, 10*ms + linger},
			{"a proxy without spans", map[time.Duration][]span{10 * ms: {behindProxy}}, 2, minPatience},
			{"that proxy again", map[time.Duration][]span{10 * ms: {behindProxy}}, 2, 10*ms + linger},
		} {
			if trace, took := r.collect(c.arrivals); trace == nil || len(trace.Trace.Nodes) != c.nodes || trace.Running || took != c.took {
				t.Errorf("%s: after %v, want %v, got%s", c.what, took, c.took, outline(trace))
			}
		}
		if r.warnings != nil {
			t.Errorf("got %q", r.warnings)
		}
	})
}

func TestTheDefaultDelayIsWaitedForAndNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newTestReceiver(t)
		for range 3 {
			if trace, _ := r.collect(map[time.Duration][]span{5 * time.Second: {entry}}); trace == nil {
				t.Error("no trace")
			}
		}
		if len(r.warnings) != 1 || !strings.Contains(r.warnings[0], "OTEL_BSP_SCHEDULE_DELAY=10") {
			t.Errorf("got %q", r.warnings)
		}
	})
}

func TestARequestIsRunningUntilItsServerSpanComes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newTestReceiver(t)
		if trace, _ := r.collect(map[time.Duration][]span{0: {call}, 8 * time.Second: {entry, backEnd}}); !trace.Running {
			t.Errorf("got%s", outline(trace))
		}
		time.Sleep(2 * time.Second)
		if found, _ := r.Collect(t.Context(), []uint64{1}); found[0].Running || len(found[0].Trace.Nodes) != 4 {
			t.Errorf("got%s", outline(found[0]))
		}
		if found, _ := r.Collect(t.Context(), []uint64{1}); found[0] != nil {
			t.Error("a finished trace came twice")
		}
	})
}

func TestSilenceIsAnErrorOnceSpansHaveCome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newTestReceiver(t)
		r.take(batchOf("00-"+strings.Repeat("1", 48), entry))
		if trace, _ := r.collect(nil); trace != nil || !strings.Contains(r.About().Hint, "traceparent") {
			t.Errorf("of another's trace, got%s and %q", outline(trace), r.About().Hint)
		}
		r.collect(map[time.Duration][]span{0: {entry}})
		for range deadAfter - 1 {
			r.collect(nil)
		}
		r.Tag(999)
		if _, err := r.Collect(t.Context(), []uint64{999}); err == nil {
			t.Error("no error")
		}
	})
}

func TestEveryProtocolIsReceived(t *testing.T) {
	var warnings []string
	s, err := Listen(t.Context(), source.Config{Address: "127.0.0.1:0", Warn: func(warning string) { warnings = append(warnings, warning) }})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	address := s.(*receiver).address
	if _, err := Listen(t.Context(), source.Config{Address: address}); err == nil || !strings.Contains(err.Error(), "free port") {
		t.Errorf("on a port in use, got %v", err)
	}
	h2 := &http.Transport{Protocols: new(http.Protocols)}
	h2.Protocols.SetUnencryptedHTTP2(true)
	post := func(path, format, encoding string, body []byte) string {
		request, _ := http.NewRequest(http.MethodPost, "http://"+address+path, bytes.NewReader(body))
		request.Header = http.Header{"Content-Type": {format}, "Content-Encoding": {encoding}}
		response, err := h2.RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		_, _ = io.Copy(io.Discard, response.Body)
		return fmt.Sprint(response.StatusCode, " ", response.Header.Get("Grpc-Status"), response.Trailer.Get("Grpc-Status"))
	}
	const grpc = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
	_, header := s.Tag(7)
	first, _ := new(ptrace.ProtoMarshaler).MarshalTraces(batchOf(header, entry))
	second, _ := new(ptrace.JSONMarshaler).MarshalTraces(batchOf(header, call))
	third, _ := new(ptrace.ProtoMarshaler).MarshalTraces(batchOf(header, backEnd))
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write(first)
	packer.Close()
	for i, c := range [][2]string{
		{post("/v1/traces", "application/x-protobuf", "gzip", packed.Bytes()), "200 "},
		{post("/v1/traces", "application/json; charset=utf-8", "", second), "200 "},
		{post(grpc, "application/grpc", "", append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(third))), third...)), "200 0"},
		{post("/v1/metrics", "application/x-protobuf", "", []byte("anything")), "200 "},
		{post("/v1/traces", "application/json", "", second[:len(second)/2]), "400 "},
		{post("/v1/traces", "application/x-protobuf", "zstd", first), "400 "},
		{post(grpc, "application/grpc", "", nil), "200 3"},
	} {
		if c[0] != c[1] {
			t.Errorf("export %d: got %q, want %q", i, c[0], c[1])
		}
	}
	if found, err := s.Collect(t.Context(), []uint64{7}); err != nil || found[0] == nil || len(found[0].Trace.Nodes) != 4 || len(warnings) != 3 {
		t.Errorf("got %v, %v, %q", found, err, warnings)
	}
}

func TestEachRefusalHasTheCodeOfItsProtocol(t *testing.T) {
	var huge bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&huge, gzip.BestSpeed)
	_, _ = packer.Write(make([]byte, maxExport+1))
	packer.Close()
	framed := append(binary.BigEndian.AppendUint32([]byte{1}, uint32(huge.Len())), huge.Bytes()...)
	for _, c := range []struct {
		format, header, encoding string
		body                     []byte
		want                     string
	}{
		{"application/x-protobuf", "Content-Encoding", "GZIP", huge.Bytes(), "413  "},
		{"application/grpc", "Grpc-Encoding", "gzip", framed, "200 8 gzip"},
		{"application/grpc+proto", "Grpc-Encoding", "snappy", framed, "200 12 gzip"},
	} {
		w, request := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/v1/traces", bytes.NewReader(c.body))
		request.Header = http.Header{"Content-Type": {c.format}, c.header: {c.encoding}}
		exportHandler{refuse: func(error) {}}.ServeHTTP(w, request)
		if got := fmt.Sprint(w.Code, " ", w.Header().Get("Grpc-Status"), " ", w.Header().Get("Grpc-Accept-Encoding")); got != c.want {
			t.Errorf("%s in %s: got %q, want %q", c.format, c.encoding, got, c.want)
		}
	}
}

func TestARefusalIsAStatusInTheFormatOfTheExport(t *testing.T) {
	for format, want := range map[string]string{"application/json": `{"message":"no"}`, "application/x-protobuf": "\x12\x02no"} {
		w := httptest.NewRecorder()
		answer(w, format, errors.New("no"))
		if w.Code != 400 || w.Header().Get("Content-Type") != format || w.Body.String() != want {
			t.Errorf("%s: got %d, %v, %q", format, w.Code, w.Header(), w.Body)
		}
	}
}
