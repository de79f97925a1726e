package confirm

import (
	"slices"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// sameCause returns the index of the finding that has the same cause as f, or -1.
func (p *Prover) sameCause(f result.Finding) int {
	return slices.IndexFunc(p.Findings, func(other result.Finding) bool {
		switch {
		case other.Kind == result.Contention:
			return false // it says nothing of what an input does alone
		case (f.Method == nil) != (other.Method == nil) && !p.table.Traced():
			return f.Endpoint == other.Endpoint && shareKey(f, other) // one of them was made without traces
		case nameOf(f.Method) != nameOf(other.Method):
			return p.isPartOf(f, other) || p.isPartOf(other, f)
		case !isToldByInputs(f) || !isToldByInputs(other):
			return true
		case f.Recipe.InSQL && other.Recipe.InSQL && f.SQL[0].Statement == other.SQL[0].Statement:
			return true
		case f.Recipe.InSQL && f.Recipe.Key == other.Recipe.Key && f.Recipe.Choice != other.Recipe.Choice:
			return false // each choice has a statement of its own, and needs its own fix
		}
		isAlike := shareKey(f, other) || len(f.Parameters)+len(other.Parameters) == 0
		isNear := f.Endpoint == other.Endpoint || (f.Method != nil && !f.Recipe.InSQL) // middleware serves many endpoints
		return isNear && isAlike && (f.Method == nil || (f.Kind == result.Timeout) == (other.Kind == result.Timeout))
	})
}

// isToldByInputs reports whether a finding's method, if it has one, can hold other causes too:
// it only runs statements, or it is the handler. Any other method is one cause.
func isToldByInputs(f result.Finding) bool { return f.Recipe.InSQL || len(f.Path) <= 1 }

// pivot returns the key that a twin changes and, if that is one plain choice, its value in the slow sequence.
func (t *trial) pivot(c change) (key, choice string) {
	if c.drop != nil {
		return "", ""
	}
	key, values := t.parameter(c).Key, 0
	for i, p := range t.Workload[c.endpoint].Parameters {
		if p.Key == key && p.Kind != workload.Presence {
			if values++; p.Kind == workload.Option {
				choice = p.Format(t.current(c).Values[i])
			}
		}
	}
	if values != 1 {
		return key, ""
	}
	return key, choice
}

func shareKey(a, b result.Finding) bool {
	return slices.ContainsFunc(a.Parameters, func(key string) bool { return slices.Contains(b.Parameters, key) })
}

// isPartOf reports whether inner is only a callee of outer's cause, made slow by the same
// input. Everything is a callee of the handler, so there the values must agree too.
func (p *Prover) isPartOf(inner, outer result.Finding) bool {
	if !passes(inner, outer.Method) {
		return false
	}
	last := outer.Recipe.Slow[len(outer.Recipe.Slow)-1]
	return shareKey(inner, outer) && (len(outer.Path) > 1 || (inner.Endpoint == outer.Endpoint && p.hasValuesOf(inner, last.Values)))
}

// supersedes reports whether a draft would show a known finding's cause better: it is
// a caller short of the handler with a good share of its own, or else twice as dear.
func (t *trial) supersedes(draft result.Finding, cause mining.Cause, known result.Finding) bool {
	switch {
	case !t.table.Traced() && nameOf(draft.Method) != nameOf(known.Method):
		return known.Method == nil
	case nameOf(draft.Method) == nameOf(known.Method):
		return draft.Kind != result.Timeout && result.MS(t.slow.Time) >= 2*known.Slow.MedianMS
	case t.isPartOf(known, draft):
		return len(draft.Path) > 1 && (cause.RoundTrips || 3*t.slow.cost >= t.slow.Trace.Within(cause.Method))
	}
	return len(known.Path) == 1
}

// explainedBy returns a test for the cases that a finding accounts for: all of
// its method's, or else those with its statement or its values.
func (p *Prover) explainedBy(f result.Finding) func(mining.Case) bool {
	if !isToldByInputs(f) && p.table.Traced() {
		return func(c mining.Case) bool { return c.SQL == "" || len(f.SQL) > 0 }
	}
	return func(c mining.Case) bool {
		return (f.Recipe.InSQL && c.SQL == f.SQL[0].Statement) || p.hasValuesOf(f, c.Request().Values)
	}
}

// hasValuesOf reports whether a request to a finding's endpoint has about the values that make the finding slow.
func (p *Prover) hasValuesOf(f result.Finding, values []int64) bool {
	slow := f.Recipe.Slow[len(f.Recipe.Slow)-1]
	e := p.Workload[slow.Endpoint]
	for i, parameter := range e.Parameters {
		if !slices.Contains(f.Parameters, parameter.Key) || !e.Active(slow.Values, i) {
			continue
		}
		isNear := parameter.Ordered() && 4*(values[i]-parameter.Min) >= slow.Values[i]-parameter.Min
		// The shape of a made-up value follows its length. Shrinking leaves it at its least if any will do.
		isAnyShape := i > 0 && e.Parameters[i-1].Kind == workload.Length && slow.Values[i] == parameter.Min
		if values[i] != slow.Values[i] && !isNear && !isAnyShape && parameter.Kind != workload.Pick {
			return false
		}
	}
	return true
}

// settle closes a file's cases that a finding accounts for.
func (t *trial) settle(explains func(mining.Case) bool) {
	t.file.proved, t.file.verdicts, t.file.explains = true, t.file.verdicts+1, append(t.file.explains, explains)
	t.file.note = nil
}

// enter adds a finding, in the place of a weaker one of the same cause if there is one.
func (t *trial) enter(f result.Finding, explains func(mining.Case) bool) {
	t.settle(explains)
	if t.file.isPart = false; f.Method != nil && t.file.verdicts == 1 && t.table.Traced() {
		t.table.Credit(t.file.Suspect, f.Method)
	}
	same := t.sameCause(f)
	if f.ID = t.identify(f, same); same < 0 {
		t.Findings, same = append(t.Findings, f), len(t.Findings)
	} else {
		f.FoundAt = t.Findings[same].FoundAt
		t.Findings[same] = f
	}
	t.Proved(&t.Findings[same])
}

// identify returns the id of a finding that takes the place of the one at same, or of none for -1.
func (p *Prover) identify(f result.Finding, same int) string {
	isTaken := func(id string) bool {
		i := slices.IndexFunc(p.Findings, func(other result.Finding) bool { return other.ID == id })
		return i >= 0 && i != same
	}
	identity := []string{p.Campaign, nameOf(f.Method)}
	if isToldByInputs(f) {
		identity = append(identity, f.Endpoint, f.Recipe.Key, f.Recipe.Choice)
	}
	for isTaken(result.Identity(identity...)) {
		identity = append(identity, f.Kind)
	}
	id := result.Identity(identity...)
	if slices.ContainsFunc(p.Earlier, func(old result.Finding) bool { return old.ID == id }) {
		return id
	}
	if i := slices.IndexFunc(p.Earlier, func(old result.Finding) bool { return hasMoved(old, f) && !isTaken(old.ID) }); i >= 0 {
		return p.Earlier[i].ID
	}
	return id
}

// hasMoved reports whether two findings are one cause whose blame has moved by a frame or two.
// Where a method and its callee share the time, samples blame now the one and now the other.
func hasMoved(a, b result.Finding) bool {
	frames := max(len(a.Path)-len(b.Path), len(b.Path)-len(a.Path))
	isOtherChoice := a.Recipe.Key == b.Recipe.Key && a.Recipe.Choice != b.Recipe.Choice
	return frames >= 1 && frames <= 2 && (passes(a, b.Method) || passes(b, a.Method)) && a.Endpoint == b.Endpoint && shareKey(a, b) && !isOtherChoice
}

// passes reports whether a method, which may be nil, is on a finding's path.
func passes(f result.Finding, m *traces.Method) bool {
	return m != nil && slices.ContainsFunc(f.Path, func(on *traces.Method) bool { return on.Name == m.Name })
}
