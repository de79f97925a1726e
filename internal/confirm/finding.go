package confirm

import (
	"slices"
	"strings"
	"time"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// superlinear is the exponent from which growth is more than the caches make of a linear cost.
const superlinear = 1.4

// conclude proves the trial's sequence against its best twin, and files the
// verdict. It reports whether there was a twin.
func (t *trial) conclude(found twins) bool {
	if len(found.found) == 0 || t.err != nil {
		return false
	}
	tw := t.best(found.found)
	cause := t.table.Blame(t.file.Suspect, t.slow.Trace, tw.Trace)
	if m := cause.Method; m != nil && 4*(t.slow.cost-tw.cost) < mining.Within(t.slow.Trace, m)-mining.Within(tw.Trace, m) {
		t.file.tries++ // what tells these two apart is a callee's cause, which has a file of its own
		return true
	}
	draft := t.draft(cause, found.keys)
	if i := t.sameCause(draft); i >= 0 && !t.supersedes(draft, cause, t.Findings[i]) {
		t.file.isPart = nameOf(t.Findings[i].Method) != t.file.method && t.file.verdicts == 0
		t.settle(t.explainedBy(draft))
		return true
	}
	if t.isProportional(found.found, cause) {
		rate := float64(t.slow.total()) / float64(max(1, t.slow.Bytes))
		t.note(result.Proportional, "in proportion to its output", func(c mining.Case) bool {
			return float64(c.Served) < dearerPerByte*rate*float64(c.Bytes)
		})
		return true
	}
	evidence := &proof{method: cause.Method}
	isProved := evidence.prove(&t.bench, t.slow.seq, t.apply(tw.change), t.slow.total() >= dearRequest, t.Threshold, t.rng)
	switch {
	case len(evidence.slow) > 2 && t.isErratic(evidence, cause):
		t.noteRandom(t.explainedBy(draft))
	case t.err != nil:
	case !isProved:
		t.file.tries++
	default:
		finding := t.assemble(evidence, cause, found.keys, t.describe(tw.change))
		// The finding stands even if the budget ends while its growth is measured.
		finding.Growth = t.growth(found.found)
		finding.Kind = t.kind(finding, cause, tw)
		t.enter(finding, t.explainedBy(finding))
	}
	return true
}

// draft has as much of a finding as tells one cause from another.
func (t *trial) draft(cause mining.Cause, keys []string) result.Finding {
	f := result.Finding{
		Endpoint: t.Workload[t.file.endpoint].Name, Method: cause.Method, Path: append([]*traces.Method{}, cause.Path...),
		Parameters: append([]string{}, slices.Compact(slices.Sorted(slices.Values(keys)))...), SQL: []result.Statement{},
		Recipe: result.Recipe{Slow: t.slow.seq, Reset: t.resets, InSQL: cause.InSQL, Useful: t.slow.Outcome == traces.Useful},
	}
	if t.slow.Outcome == traces.TimedOut {
		f.Kind = result.Timeout
	}
	for _, s := range cause.SQL {
		f.SQL = append(f.SQL, result.Statement{Statement: s.Text, Calls: s.Calls, MS: result.MS(s.Time)})
	}
	return f
}

func (t *trial) assemble(p *proof, cause mining.Cause, keys []string, difference string) result.Finding {
	f, slow := t.draft(cause, keys), typical(p.slow)
	f.Slow, f.Fast, f.Difference, f.P = p.side(p.slow), p.side(p.fast), difference, p.p()
	f.Recipe.Slow, f.Recipe.Fast = slow.seq, typical(p.fast).seq
	f.Curl = t.Target.Line(slow.record.Visit.Transcript(), slow.record.Cookies)
	return f
}

func (p *proof) side(samples []sample) result.Side {
	s := typical(samples)
	side := result.Side{
		N: len(samples), MedianMS: result.MS(median(samples, func(s sample) time.Duration { return s.Time })),
		Status: s.Status, Bytes: s.Bytes,
	}
	if p.method != nil {
		side.MethodMS = result.MS(median(samples, costOf))
	}
	for _, s := range samples {
		side.SamplesMS = append(side.SamplesMS, result.MS(s.Time))
	}
	for _, line := range s.record.Visit.Transcript() {
		r := result.Request{Method: line.Shown.Method, URL: line.Shown.URL, Body: string(line.Shown.Body), Headers: map[string]string{}}
		for name, values := range line.Shown.Header {
			r.Headers[name] = values[0]
		}
		side.Requests = append(side.Requests, r)
	}
	return side
}

func (t *trial) kind(f result.Finding, cause mining.Cause, tw twin) string {
	_, isSize := t.size(tw.change)
	switch {
	case t.slow.Outcome == traces.TimedOut:
		return result.Timeout
	case tw.drop != nil || (tw.early && t.Workload[tw.endpoint].Write):
		return result.StateDependent
	case cause.RoundTrips && !cause.Waiting:
		return result.RepeatedCalls
	case f.Growth != nil && f.Growth.Law == result.Cliff && isSize:
		return result.Cliff
	case f.Growth != nil && f.Growth.Exponent >= superlinear:
		return result.Superlinear
	case !isSize && f.Slow.Bytes >= amplification*f.Fast.Bytes && !cause.InSQL && !cause.Waiting:
		return result.Amplified
	case cause.RoundTrips || (cause.Repeated && f.Growth != nil):
		return result.RepeatedCalls
	case cause.Waiting:
		return result.Wait
	}
	return result.HiddenWork
}

// sameCause returns the index of the finding that has the same cause as f, or -1.
func (p *Prover) sameCause(f result.Finding) int {
	return slices.IndexFunc(p.Findings, func(other result.Finding) bool {
		switch {
		case nameOf(f.Method) != nameOf(other.Method):
			return f.Endpoint == other.Endpoint && (p.isPartOf(f, other) || p.isPartOf(other, f))
		case !isToldByInputs(f) || !isToldByInputs(other):
			return true
		case f.Recipe.InSQL && other.Recipe.InSQL && f.SQL[0].Statement == other.SQL[0].Statement:
			return true
		}
		isAlike := shareKey(f, other) || len(f.Parameters)+len(other.Parameters) == 0
		isNear := f.Endpoint == other.Endpoint || (f.Method != nil && !f.Recipe.InSQL) // middleware serves many endpoints
		return isNear && isAlike && (f.Method == nil || (f.Kind == result.Timeout) == (other.Kind == result.Timeout))
	})
}

// isToldByInputs reports whether a finding's method, if it has one, can hold other causes too:
// it only runs statements, or it is the handler. Any other method is one cause.
func isToldByInputs(f result.Finding) bool { return f.Recipe.InSQL || len(f.Path) <= 1 }

func shareKey(a, b result.Finding) bool {
	return slices.ContainsFunc(a.Parameters, func(key string) bool { return slices.Contains(b.Parameters, key) })
}

// isPartOf reports whether inner is only a callee of outer's cause, made slow by the same
// input. Everything is a callee of the handler, so there the values must agree too.
func (p *Prover) isPartOf(inner, outer result.Finding) bool {
	if outer.Method == nil || !slices.ContainsFunc(inner.Path, func(m *traces.Method) bool { return m.Name == outer.Method.Name }) {
		return false
	}
	last := outer.Recipe.Slow[len(outer.Recipe.Slow)-1]
	return shareKey(inner, outer) && (len(outer.Path) > 1 || p.hasValuesOf(inner, last.Values))
}

// supersedes reports whether a draft would show a known finding's cause better: it is
// a caller short of the handler with a good share of its own, or else twice as dear.
func (t *trial) supersedes(draft result.Finding, cause mining.Cause, known result.Finding) bool {
	switch {
	case nameOf(draft.Method) == nameOf(known.Method):
		return draft.Kind != result.Timeout && result.MS(t.slow.Time) >= 2*known.Slow.MedianMS
	case t.isPartOf(known, draft):
		return len(draft.Path) > 1 && (cause.RoundTrips || 3*t.slow.cost >= mining.Within(t.slow.Trace, cause.Method))
	}
	return len(known.Path) == 1
}

// explainedBy returns a test for the cases that a finding accounts for: all of
// its method's, or else those with its statement or its values.
func (p *Prover) explainedBy(f result.Finding) func(mining.Case) bool {
	if !isToldByInputs(f) {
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
		if values[i] != slow.Values[i] && !isNear && parameter.Kind != workload.Pick {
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
	if t.file.isPart = false; f.Method != nil && t.file.verdicts == 1 {
		t.table.Credit(t.file.Suspect, f.Method)
	}
	same := t.sameCause(f)
	identity := []string{t.Campaign, nameOf(f.Method)}
	if isToldByInputs(f) {
		identity = append(identity, f.Endpoint, strings.Join(f.Parameters, ","))
	}
	for f.ID = result.Identity(identity...); slices.ContainsFunc(t.Findings, func(other result.Finding) bool {
		return other.ID == f.ID && (same < 0 || other.ID != t.Findings[same].ID)
	}); {
		identity = append(identity, f.Kind)
		f.ID = result.Identity(identity...)
	}
	if same < 0 {
		t.Findings, same = append(t.Findings, f), len(t.Findings)
	} else {
		f.FoundAt = t.Findings[same].FoundAt
		t.Findings[same] = f
	}
	t.Proved(&t.Findings[same])
}
