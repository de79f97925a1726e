package hooks

import (
	"strconv"
	"strings"
	"time"

	"github.com/gaprof/gaprof/internal/agent/port"
	"github.com/gaprof/gaprof/internal/agent/wire"
	"github.com/gaprof/gaprof/traces"
)

const (
	// maxStatements bounds the different statements of one request. Further ones are summed under overflowText.
	maxStatements = 5000
	overflowText  = "(further statements)"
	// maxStopped is how many stopped operations of a request can still get rows.
	maxStopped = 1000
	// statementBytes is what a statement costs apart from its texts.
	statementBytes = 200
)

// request sums the events of one tagged request. The agent's mu guards it.
type request struct {
	record        *port.Record[*request]
	wantsExamples bool
	// isSpoiled says that the hook failed meanwhile. Counts that may be short would pass for an improvement, so there are none.
	isSpoiled  bool
	statements []*statement
	byKey      map[statementKey]*statement
	// open has the operations that are running, and stopped the latest of the others.
	open, stopped map[int64]*operation
	counts        traces.Counts
	size          int
}

type statementKey struct {
	text    string
	callers *stack
	isCall  bool
}

type statement struct {
	traces.Statement
	isCall bool
	// slowest is the time of the execution that is the Example.
	slowest time.Duration
}

// operation is one execution of a statement.
type operation struct {
	*statement
	started time.Time
	spent   time.Duration
	example *traces.Example
}

// openRequest returns nil if the tag is not gaprof's, or too many requests are running.
func openRequest(records *port.Records[*request], tag string) *request {
	tag, wantsExamples := strings.CutSuffix(tag, wire.ExampleSuffix)
	tag, _, _ = strings.Cut(tag, wire.LimitInfix)
	id, err := strconv.ParseUint(tag, 16, 64)
	if err != nil {
		return nil
	}
	r := &request{wantsExamples: wantsExamples, byKey: map[statementKey]*statement{}, open: map[int64]*operation{}, stopped: map[int64]*operation{}}
	r.record = records.Open(id, func() *request { return r })
	if r.record == nil {
		return nil
	}
	return r
}

func (r *request) statement(e *event, callers *stack) *statement {
	key := statementKey{withoutValues(e), callers, e.Kind == kindHTTP}
	if r.byKey[key] == nil && len(r.byKey) >= maxStatements {
		key.text, key.callers = overflowText, nil
	}
	s := r.byKey[key]
	if s == nil {
		s = &statement{Statement: traces.Statement{Text: key.text, Node: -1}, isCall: key.isCall}
		if key.callers != nil {
			s.Callers = *key.callers
		}
		r.byKey[key], r.statements = s, append(r.statements, s)
		r.size += statementBytes + len(key.text)
	}
	return s
}

func (r *request) start(e *event, callers *stack) {
	op := &operation{statement: r.statement(e, callers), started: time.Now()}
	op.Calls++
	if r.wantsExamples && !op.isCall && op.Text != overflowText {
		op.example = exampleOf(e)
		if op.Example == nil {
			op.Example = op.example
			r.size += len(e.Text) + len(e.Values) + len(e.Example)
		}
	}
	r.open[e.Operation] = op
}

func (r *request) stop(e *event) {
	if op := r.open[e.Operation]; op != nil {
		delete(r.open, e.Operation)
		if len(r.stopped) >= maxStopped+len(r.byKey) {
			r.forgetStopped()
		}
		r.stopped[e.Operation] = op
	}
	op := r.stopped[e.Operation]
	if op == nil {
		return
	}
	op.spent += e.Time
	op.Time += e.Time
	op.Rows += max(e.Rows, 0)
	// The slowest execution is the one whose plan explains the cost.
	if op.example != nil && op.spent > op.slowest {
		op.Example, op.slowest = op.example, op.spent
	}
}

// forgetStopped keeps the first operation of each statement, since a loop over one cursor may run thousands of others.
func (r *request) forgetStopped() {
	first := map[*statement]int64{}
	for id, op := range r.stopped {
		if known, ok := first[op.statement]; !ok || id < known {
			first[op.statement] = id
		}
	}
	for id, op := range r.stopped {
		if first[op.statement] != id {
			delete(r.stopped, id)
		}
	}
}

func (r *request) end(records *port.Records[*request], e *event) {
	for _, op := range r.open {
		op.Time += time.Since(op.started)
	}
	r.counts = traces.Counts{CPU: e.CPU, Allocations: e.Allocations}
	r.byKey, r.open, r.stopped = nil, nil, nil
	records.Finish(r.record, r, r.size)
}

// evidence returns what the request has done so far, with the time of its open operations.
func (r *request) evidence(isRunning bool) *traces.Evidence {
	opened := map[*statement]time.Duration{}
	for _, op := range r.open {
		opened[op.statement] += time.Since(op.started)
	}
	e := &traces.Evidence{Counts: r.counts, Running: isRunning}
	for _, s := range r.statements {
		seen := s.Statement
		seen.Time += opened[s]
		if s.isCall {
			e.Calls = append(e.Calls, seen)
		} else {
			e.SQL = append(e.SQL, seen)
		}
	}
	return e
}
