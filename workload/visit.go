package workload

import (
	"bytes"
	"math/rand/v2"
	"slices"

	"github.com/gaprof/gaprof/traces"
)

// Visit is one sending of a sequence: it makes each message in turn, and keeps
// what the responses save. It is not safe for concurrent use.
type Visit struct {
	workload Workload
	seq      Sequence
	login    map[string]any
	sources  []source
	steps    []step
	nonce    uint64
	// serial is that of its first request.
	serial uint64
	// lookups has, by variable, the request that gives each Private of the latest transcript.
	lookups map[string]*Line
}

// step is what one request of a visit used and saved.
type step struct {
	sent bool
	// used is kept for each mode, since what holds a secret on the wire holds a variable in a transcript.
	used  [modes]map[string]binding
	saved map[string][]item
	// next is the cursor of the next page, if a later step asks for that.
	next item
	// runs has the repeats that its latest script leaves to the shell, by their variables.
	runs map[string]Run
}

// binding is the value that a name had in one request.
type binding struct {
	item
	// step saved the value. It is -1 for a Named value.
	step   int
	inPath bool
}

// Visit starts a visit. login holds the values that the login saved.
func (w Workload) Visit(seq Sequence, login map[string]any) *Visit {
	return &Visit{
		workload: w, seq: seq, login: login,
		sources: w.links(seq), steps: make([]step, len(seq)), nonce: rand.Uint64(), serial: serial.Add(uint64(len(seq))) - uint64(len(seq)),
	}
}

// Endpoint returns the endpoint of step i.
func (v *Visit) Endpoint(i int) *Endpoint { return v.workload[v.seq[i].Endpoint] }

// Message returns the message of step i, once the earlier steps have been
// answered. It fails if the step must be skipped, as when a value that it needs was not saved.
func (v *Visit) Message(i int) (Message, bool) {
	if !v.sources[i].ok {
		return Message{}, false
	}
	r := v.renderer(i, wire)
	m, ok := r.message()
	v.steps[i].sent, v.steps[i].used[wire] = ok, r.uses()
	return m, ok
}

// Response judges the response to step i as Useful, Empty or Failed, and saves what later steps may use.
func (v *Visit) Response(i int, response Response) traces.Outcome {
	e, a := v.Endpoint(i), &reading{Response: response}
	if e.refuses(a) {
		return traces.Failed
	}
	if e.cursor != nil && v.isContinued(i) {
		v.steps[i].next = e.cursor.find(a)
	}
	a.weighs = len(e.Save) > 0 && v.isWeighed(i)
	savedAny, mustSave := false, false
	for _, save := range e.Save {
		if v.steps[i].saved == nil {
			v.steps[i].saved = map[string][]item{}
		}
		items := save.From.extract(a)
		v.steps[i].saved[save.Name] = items
		savedAny, mustSave = savedAny || len(items) > 0, mustSave || !save.From.rule.Optional
	}
	switch {
	case a.Cut:
		return traces.Useful // too long to read, and so not empty
	case e.Expect != nil && !e.Expect.holds(a):
		return traces.Empty
	case e.Expect == nil && !savedAny && (mustSave || e.isBlank(a)):
		return traces.Empty
	}
	return traces.Useful
}

func (e *Endpoint) refuses(a *reading) bool {
	if e.Expect != nil && e.Expect.rule.Status != 0 {
		if a.Status != e.Expect.rule.Status {
			return true
		}
	} else if a.Status >= 400 {
		return true
	}
	if e.GraphQL && a.Status < 400 && !a.Cut {
		return !isGraphQLResult(a.decoded())
	}
	return false
}

// isBlank reports whether a read that should have content came back without any.
func (e *Endpoint) isBlank(a *reading) bool {
	if e.Write || e.Method == "HEAD" || e.Method == "OPTIONS" || a.Status != 200 {
		return false
	}
	body := bytes.TrimSpace(a.Body)
	return len(body) <= len("null") && slices.Contains([]string{"", "[]", "{}", "null"}, string(body))
}

// Saved returns the values that the visit last saved under a name.
func (v *Visit) Saved(name string) []any {
	for _, s := range slices.Backward(v.steps) {
		if items := s.saved[name]; len(items) > 0 {
			values := make([]any, len(items))
			for i, found := range items {
				values[i] = found.value
			}
			return values
		}
	}
	return nil
}
