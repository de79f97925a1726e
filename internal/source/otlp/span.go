package otlp

import (
	"cmp"
	"iter"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/traces"
)

// maxLabels bounds the kinds of span that are told apart. Past it, names hold values that were not recognised as such.
const maxLabels = 20_000

// Span is as much of a span as a call tree needs.
type Span struct {
	id, parent pcommon.SpanID
	start, end time.Duration
	*label
}

// label is what spans of one kind share.
type label struct {
	method *traces.Method
	kind
}

type kind struct {
	service, name string
	role          role
	// statement is the query of a database span, without its values.
	statement string
	// route is the method and path of an HTTP span, without ids.
	route string
	// host is the one that a client span calls.
	host string
	// failed says that the span ended in an error, or an HTTP status of one.
	failed bool
}

type role uint8

const (
	internal role = iota
	// server spans answer a caller, who waits.
	server
	// client spans wait for another process, which may have spans of its own.
	client
	// database spans wait for a process that has none.
	database
)

// Reader reads spans, and gives those of one name one method. It is not safe for concurrent use.
type Reader struct {
	frames  source.Frames
	labels  map[kind]*label
	methods map[string]*traces.Method
}

// NewReader returns a Reader that corrects its guess at the app's own spans by frames.
func NewReader(frames source.Frames) *Reader {
	return &Reader{frames: frames, labels: map[kind]*label{}, methods: map[string]*traces.Method{}}
}

var other = &label{method: &traces.Method{Name: "other spans", Library: true}}

// Spans yields the spans of the wanted traces. It leaves out those that lack an id or a time.
func (r *Reader) Spans(batch ptrace.Traces, wanted func(pcommon.TraceID) bool) iter.Seq2[pcommon.TraceID, Span] {
	return func(yield func(pcommon.TraceID, Span) bool) {
		for _, resource := range batch.ResourceSpans().All() {
			service := attribute(resource.Resource().Attributes(), "service.name")
			if strings.HasPrefix(service, "unknown_service") {
				service = ""
			}
			for _, scope := range resource.ScopeSpans().All() {
				for _, s := range scope.Spans().All() {
					start, end := time.Duration(s.StartTimestamp()), time.Duration(s.EndTimestamp())
					if s.TraceID().IsEmpty() || s.SpanID().IsEmpty() || start <= 0 || end < start || !wanted(s.TraceID()) {
						continue
					}
					if !yield(s.TraceID(), Span{s.SpanID(), s.ParentSpanID(), start, end, r.label(service, scope.Scope().Name(), s)}) {
						return
					}
				}
			}
		}
	}
}

func (r *Reader) label(service, scope string, s ptrace.Span) *label {
	k := kindOf(s)
	k.service = clip(service)
	l := r.labels[k]
	if l == nil && len(r.labels) >= maxLabels {
		k.route, k.statement, k.host = "", "", ""
		l = r.labels[k]
		if l == nil && len(r.labels) >= 2*maxLabels {
			return other
		}
	}
	if l == nil {
		l = &label{r.method(k, scope, s.Attributes()), k}
		r.labels[k] = l
	}
	return l
}

func (r *Reader) method(k kind, scope string, attributes pcommon.Map) *traces.Method {
	name := cmp.Or(k.name, "unnamed")
	if k.service != "" {
		name = k.service + ": " + name
	}
	if r.methods[name] == nil {
		m := &traces.Method{Name: name, File: clip(attribute(attributes, "code.file.path", "code.filepath"))}
		for _, key := range []string{"code.line.number", "code.lineno"} {
			if line, ok := attributes.Get(key); ok && m.File != "" {
				m.Line = int(line.Int())
			}
		}
		m.Library = r.frames.IsLibrary(name, m.File, isLibrary(k.role, scope, attributes))
		r.methods[name] = m
	}
	return r.methods[name]
}

// attribute returns the first of some attributes that is set. The conventions have renamed most of them once.
func attribute(attributes pcommon.Map, keys ...string) string {
	for _, key := range keys {
		if value, ok := attributes.Get(key); ok && value.AsString() != "" {
			return value.AsString()
		}
	}
	return ""
}
