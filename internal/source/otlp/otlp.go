// Package otlp receives the spans of an app that uses OpenTelemetry, and makes a call tree of
// each request's, across services. Package analyze reads recorded spans through the same Reader.
package otlp

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/source"
)

const (
	// maxSpans bounds those of one request, at 40 bytes each.
	maxSpans = 200_000
	// keep is how long a collected request is remembered, to notice spans that come too late.
	keep = 3 * maxPatience
	// abandon is how long one that nobody collects is remembered.
	abandon = time.Hour
)

type receiver struct {
	server  *http.Server
	address string
	served  chan struct{}
	// prefix is the first half of our trace ids. The second is the request's id.
	prefix [8]byte
	warn   func(string)

	mu       sync.Mutex
	reader   *Reader
	requests map[uint64]*request
	swept    time.Time
	// arrived is closed and replaced whenever spans of ours arrive.
	arrived chan struct{}
	warned  map[string]bool
	// foreign says that spans of other traces have arrived.
	foreign bool
	pace
}

// request is a tagged request, and the spans that have come for it.
type request struct {
	// tagged is when it was sent, asked when it was first collected, and heard when its latest span came.
	tagged, asked, heard time.Time
	spans                []Span
	delivered            bool
}

// Listen opens the source. Its errors name the one line that would enable it.
func Listen(ctx context.Context, config source.Config) (source.Source, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", config.Address)
	if err != nil {
		return nil, fmt.Errorf("cannot receive OTLP: %w\nGive `traces.otlp` a free port of this machine, and start the app with OTEL_EXPORTER_OTLP_ENDPOINT=http://THAT-ADDRESS", err)
	}
	r := newReceiver(config)
	r.address, r.served = listener.Addr().String(), make(chan struct{})
	r.server = &http.Server{
		Handler: exportHandler{r.take, r.refuse}, Protocols: new(http.Protocols), ReadHeaderTimeout: 10 * time.Second, ErrorLog: log.New(io.Discard, "", 0),
	}
	r.server.Protocols.SetHTTP1(true)
	r.server.Protocols.SetUnencryptedHTTP2(true)
	go func() {
		defer close(r.served)
		_ = r.server.Serve(listener) // Collect notices if spans stop coming
	}()
	return r, nil
}

func newReceiver(config source.Config) *receiver {
	r := &receiver{
		warn: config.Warn, reader: NewReader(config.Frames), requests: map[uint64]*request{}, arrived: make(chan struct{}), warned: map[string]bool{},
		pace: pace{lag: map[string]time.Duration{}, excused: map[gap]bool{}},
	}
	_, _ = rand.Read(r.prefix[:]) // never fails
	return r
}

func (r *receiver) About() source.About {
	r.mu.Lock()
	defer r.mu.Unlock()
	address := strings.NewReplacer("[::]", "THIS-MACHINE", "0.0.0.0", "THIS-MACHINE").Replace(r.address)
	hint := "start the app with OTEL_EXPORTER_OTLP_ENDPOINT=http://" + address + " OTEL_BSP_SCHEDULE_DELAY=10 OTEL_TRACES_SAMPLER=parentbased_always_on"
	if r.foreign && r.heard.IsZero() {
		hint = "spans arrive, but none of these requests: let the traceparent header through to the app, " +
			"and start it with OTEL_PROPAGATORS=tracecontext OTEL_TRACES_SAMPLER=parentbased_always_on"
	}
	return source.About{Source: result.Source{Name: "otlp", Counts: true, Waits: true, SQL: true}, Hint: hint, JIT: true}
}

// Tag returns a W3C trace context with the sampled flag. The caller's span id is the prefix.
func (r *receiver) Tag(id uint64) (header, value string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	if now.Sub(r.swept) > keep {
		r.swept = now
		maps.DeleteFunc(r.requests, func(_ uint64, q *request) bool {
			return (q.delivered && now.Sub(q.asked) > keep) || now.Sub(q.tagged) > abandon
		})
	}
	r.requests[id] = &request{tagged: now}
	return "traceparent", fmt.Sprintf("00-%x%016x-%[1]x-01", r.prefix, id)
}

func (r *receiver) requestOf(id pcommon.TraceID) *request {
	if [8]byte(id[:8]) != r.prefix {
		r.foreign = true
		return nil
	}
	return r.requests[binary.BigEndian.Uint64(id[8:])]
}

// take files the spans of one export under their requests.
func (r *receiver) take(batch ptrace.Traces) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	for id, s := range r.reader.Spans(batch, func(id pcommon.TraceID) bool { return r.requestOf(id) != nil }) {
		q := r.requestOf(id)
		q.heard, r.heard, r.unheard = now, now, 0
		if s.role == server || s.parent == r.prefix {
			r.learn(q, s, now)
		}
		if len(q.spans) == maxSpans {
			r.warnOnce(fmt.Sprintf("a request had over %d spans; its counts are too low", maxSpans))
		} else if !q.delivered {
			q.spans = append(q.spans, s)
		}
	}
	close(r.arrived)
	r.arrived = make(chan struct{})
}

func (r *receiver) refuse(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.warnOnce("an export of spans was refused: " + err.Error())
}

// maxWarnings keeps a broken exporter from filling the report.
const maxWarnings = 10

func (r *receiver) warnOnce(warning string) {
	if !r.warned[warning] && len(r.warned) < maxWarnings {
		r.warned[warning] = true
		r.warn(warning)
	}
}

// Close stops listening. Nothing in the app was changed.
func (r *receiver) Close() error {
	err := r.server.Close()
	<-r.served
	return err
}
