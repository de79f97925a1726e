package traces

import "time"

// Evidence is what was seen of one request inside the app. Each part may be missing, and a black box has none.
type Evidence struct {
	// Trace is the exact call tree.
	Trace *Trace
	// Profile is the sampled call tree. Its times are estimates, and it has no counts.
	Profile *Trace
	// SQL is nil if statements are not seen, and empty if none ran.
	SQL []Statement
	// Calls are the outgoing HTTP calls, each as "GET host/path" without values. It is nil if they are not seen.
	Calls  []Statement
	Counts Counts
	// Running says that the app was still serving the request: the exact parts are those so far.
	Running bool
}

// Counts are measures of a request's work that a busy machine does not inflate. Each is zero where it is not known.
type Counts struct {
	// CPU is the processor time that the app used while it served the request.
	CPU         time.Duration
	Allocations int64
}

// IsExact reports whether the request has a part that was counted, rather than sampled.
func (e Evidence) IsExact() bool { return e.Trace != nil || e.SQL != nil || e.Calls != nil }

// Within returns the time spent in a method and its callees. It takes that from the exact tree, or else from
// the statements and calls that ran under the method. It reports false if nothing exact was seen.
func (e Evidence) Within(m *Method) (time.Duration, bool) {
	if e.Trace != nil {
		return e.Trace.Within(m), true
	}
	var total time.Duration
	for _, s := range e.Under(m) {
		total += s.Time
	}
	return total, e.IsExact()
}

// Work counts what a method and its callees did: calls and loop iterations where
// there is an exact tree, and otherwise statements and outgoing calls, cached ones too.
func (e Evidence) Work(m *Method) (total float64) {
	if e.Trace == nil {
		for _, s := range e.Under(m) {
			total += float64(s.Calls + s.Cached)
		}
		return total
	}
	for i, inside := range e.Trace.Under(m) {
		if inside {
			total += e.Trace.Nodes[i].Work()
		}
	}
	return total
}

// Under returns the statements, and then the outgoing calls, that a method or its callees ran.
func (e Evidence) Under(m *Method) (found []Statement) {
	var inside []bool
	if e.Trace != nil {
		inside = e.Trace.Under(m)
	}
	for _, part := range [][]Statement{e.SQL, e.Calls} {
		for _, s := range part {
			isInTree := s.Node >= 0 && int(s.Node) < len(inside) && inside[s.Node]
			if isInTree || s.HasCaller(m) {
				found = append(found, s)
			}
		}
	}
	return found
}
