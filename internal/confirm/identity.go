package confirm

import (
	"slices"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
)

// sameCause returns the index of the finding that has the same cause as f, or -1. One on its own endpoint is preferred.
func (p *Prover) sameCause(f result.Finding) int {
	if i := slices.IndexFunc(p.Findings, func(other result.Finding) bool { return other.Endpoint == f.Endpoint && p.isSameCause(f, other) }); i >= 0 {
		return i
	}
	return slices.IndexFunc(p.Findings, func(other result.Finding) bool { return p.isSameCause(f, other) })
}

func (p *Prover) isSameCause(f, other result.Finding) bool {
	isSameInput := f.Endpoint == other.Endpoint && shareKey(f, other) && !isOtherChoice(f, other)
	switch {
	case other.Kind == result.Contention || f.Kind == result.Contention:
		return f.ID == other.ID // it says nothing of what an input does alone
	case p.shareStatement(f, other), shareLibraryCall(f, other):
		return true
	case (f.Method == nil) != (other.Method == nil) && !p.table.Traced():
		return isSameInput // one of them was made without a method's name
	case f.Recipe.InSQL != other.Recipe.InSQL && !p.table.Traced():
		isSameMethod := nameOf(f.Method) == nameOf(other.Method) && isSameInput
		return isSameMethod || isAtLoop(f, other) || isAtLoop(other, f) // elsewhere, the samples have shown time beside the statements
	case nameOf(f.Method) != nameOf(other.Method):
		return p.isPartOf(f, other) || p.isPartOf(other, f)
	case !isToldByInputs(f) || !isToldByInputs(other):
		return true
	case isOtherChoice(f, other):
		return false
	}
	isAlike := shareKey(f, other) || len(f.Parameters)+len(other.Parameters) == 0
	isMiddleware := f.Method != nil && !f.Recipe.InSQL
	// A statement that never ends needs another fix than one that is merely slow.
	isAsLong := f.Method == nil || (f.Kind == result.Timeout) == (other.Kind == result.Timeout)
	return isAlike && isAsLong && (f.Endpoint == other.Endpoint || isMiddleware)
}

// shareStatement reports whether f is about a statement of other. One slow statement is one cause, whatever methods lie above it.
// A repeated one is a cause for each line that repeats it, and the loops that one input sets off in one endpoint are one.
func (p *Prover) shareStatement(f, other result.Finding) bool {
	if !f.Recipe.InSQL || !other.Recipe.InSQL {
		return false
	}
	main := f.SQL[0]
	if f.Kind != result.RepeatedCalls && other.Kind != result.RepeatedCalls {
		return main.Statement == other.SQL[0].Statement
	}
	i := slices.IndexFunc(other.SQL, func(s result.Statement) bool {
		if s.Site != nil && main.Site != nil {
			return *s.Site == *main.Site
		}
		return s.Statement == main.Statement
	})
	isSameLoop := i == 0 && (nameOf(f.Method) == nameOf(other.Method))
	if isSameLoop || i < 0 || f.Endpoint != other.Endpoint {
		return isSameLoop
	}
	slow := f.Recipe.Slow.Last()
	hasItsInput := p.Workload[slow.Endpoint].Resembles(slow, other.Recipe.Slow.Last(), other.Parameters)
	return hasItsInput || (shareKey(f, other) && !isOtherChoice(f, other))
}

// isAtLoop reports whether samples put one finding's time on a line at which another repeats a statement.
func isAtLoop(sampled, loop result.Finding) bool {
	return sampled.Site != nil && loop.Kind == result.RepeatedCalls && loop.Recipe.InSQL &&
		slices.ContainsFunc(loop.SQL, func(s result.Statement) bool { return s.Site != nil && *s.Site == *sampled.Site })
}

// shareLibraryCall reports whether two findings spend their time in one function of a library, called from one line of the app.
// That line is the place to fix, whichever of its callers each of them names.
func shareLibraryCall(a, b result.Finding) bool {
	isLibraryCall := func(f result.Finding) bool {
		return !f.Recipe.InSQL && f.Site != nil && f.Hotspot != nil && f.Hotspot.Package != ""
	}
	return isLibraryCall(a) && isLibraryCall(b) && *a.Site == *b.Site && a.Hotspot.Name == b.Hotspot.Name
}

// isToldByInputs reports whether a finding's method, if it has one, can hold other causes too:
// it only runs statements, or it is the handler. Any other method is one cause.
func isToldByInputs(f result.Finding) bool { return f.Recipe.InSQL || len(f.Path) <= 1 }

// isOtherChoice reports whether two findings need different values of one choice. Each value then runs its own code or statement.
func isOtherChoice(a, b result.Finding) bool {
	x, y := a.Recipe, b.Recipe
	return x.Key == y.Key && x.Choice != y.Choice && x.Choice != "" && y.Choice != ""
}

func shareKey(a, b result.Finding) bool {
	return slices.ContainsFunc(a.Parameters, func(key string) bool { return slices.Contains(b.Parameters, key) })
}

// isPartOf reports whether inner is only a callee of outer's cause, made slow by the same
// input. Everything is a callee of the handler, so there the values must agree too.
func (p *Prover) isPartOf(inner, outer result.Finding) bool {
	if !passes(inner, outer.Method) || !shareKey(inner, outer) {
		return false
	}
	if !isToldByInputs(outer) {
		return true
	}
	slow := inner.Recipe.Slow.Last()
	return inner.Endpoint == outer.Endpoint && p.Workload[slow.Endpoint].Resembles(outer.Recipe.Slow.Last(), slow, inner.Parameters)
}

// passes reports whether a method, which may be nil, is on a finding's path.
func passes(f result.Finding, m *traces.Method) bool {
	return m != nil && slices.ContainsFunc(f.Path, func(on *traces.Method) bool { return on.Name == m.Name })
}

// coveredBy returns a test for the cases that a finding accounts for: all of its method's, or else those with its statement or its values.
func (p *Prover) coveredBy(f result.Finding) func(mining.Case) bool {
	if !isToldByInputs(f) && p.table.Traced() {
		return func(c mining.Case) bool { return c.SQL == "" || len(f.SQL) > 0 }
	}
	slow := f.Recipe.Slow.Last()
	return func(c mining.Case) bool {
		hasStatement := f.Recipe.InSQL && c.SQL == f.SQL[0].Statement
		return hasStatement || p.Workload[slow.Endpoint].Resembles(c.Request(), slow, f.Parameters)
	}
}

// coveredLike adds the cases that are like the one from which a finding was shrunk. They would shrink to the same.
func (p *Prover) coveredLike(c *contrast, f result.Finding) func(mining.Case) bool {
	covers, e, original := p.coveredBy(f), p.Workload[c.suspect.Endpoint], c.c
	return func(other mining.Case) bool {
		return covers(other) || (other.SQL == original.SQL && e.Resembles(other.Request(), original.Request(), f.Parameters))
	}
}

// identify returns the id of a finding that takes the place of the one at same, or of none for -1.
func (p *Prover) identify(f result.Finding, same int) string {
	isTaken := func(id string) bool {
		i := p.find(id)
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
	isNear := frames >= 1 && frames <= 2 && (passes(a, b.Method) || passes(b, a.Method))
	return isNear && a.Endpoint == b.Endpoint && shareKey(a, b) && !isOtherChoice(a, b)
}
