package confirm

import (
	"cmp"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/profile"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
)

// superlinear is the exponent from which growth is more than the caches make of a linear cost.
const superlinear = 1.4

// conclude proves the trial's sequence against its best twin, and files the
// verdict. It reports whether there was a twin.
func (t *trial) conclude(found twins) bool {
	if t.Builds != nil {
		t.concludeRegression(found)
		return true
	}
	if len(found.found) == 0 || t.err != nil {
		return false
	}
	tw := t.best(found.found)
	cause := t.table.Blame(t.file.Suspect, t.slow.Evidence, tw.Evidence)
	if m := cause.Method; m != nil && 4*(t.slow.cost-tw.cost) < t.slow.Trace.Within(m)-tw.Trace.Within(m) {
		t.file.tries++ // what tells these two apart is a callee's cause, which has a file of its own
		return true
	}
	// With samples, cause stays empty, so that whole requests are measured, and named has the method.
	named := cause
	if t.Sampling != nil {
		t.seen = t.sight(tw.sample)
		named = t.seen.Cause
	}
	draft := t.draft(named, found.keys)
	draft.Recipe.Key, draft.Recipe.Choice = t.pivot(tw.change)
	if i := t.sameCause(draft); i >= 0 && !t.supersedes(draft, cause, t.Findings[i]) {
		t.file.isPart = nameOf(t.Findings[i].Method) != t.file.method && t.file.verdicts == 0
		t.settle(t.explainedBy(draft))
		return true
	}
	// A linear N+1 follows its output too, but a call that blocks, made once for each row, is a finding all the same.
	if !named.RoundTrips && t.isProportional(found.found, cause) {
		rate := float64(t.slow.total()) / float64(max(1, t.slow.Bytes))
		t.note(result.Proportional, "in proportion to its output", func(c mining.Case) bool {
			return float64(c.Served) < dearerPerByte*rate*float64(c.Bytes)
		})
		return true
	}
	evidence := &proof{method: cause.Method}
	isProved := evidence.prove(&t.bench, t.slow.seq, t.apply(tw.change), t.slow.total() >= dearRequest, t.Threshold, t.rng)
	// Samples cannot tell steady work from a random amount of it, so there the two sides must also lie far apart.
	// Round trips that are counted are the input's doing, however long each takes.
	isWork := cause.RoundTrips || (named.Method != nil && !named.Waiting && (t.Sampling == nil || evidence.isFarApart()))
	switch {
	case len(evidence.slow) > 2 && !isWork && t.isErratic(evidence, cause):
		t.noteRandom(t.explainedBy(draft))
	case t.err != nil:
	case !isProved:
		t.file.tries++
	default:
		finding := t.assemble(evidence, draft, t.describe(tw.change))
		// The finding stands even if the budget ends while its growth is measured.
		finding.Growth = t.growth(found.found, cause.Method)
		t.slow.Outcome = typical(evidence.slow).Outcome // one time-out does not make it a kind
		finding.Kind = t.kind(finding, named, tw)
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

// assemble completes a draft with its proof.
func (t *trial) assemble(p *proof, f result.Finding, difference string) result.Finding {
	slow := typical(p.slow)
	f.Slow, f.Fast, f.Difference, f.P = p.side(p.slow), p.side(p.fast), difference, p.p()
	f.Recipe.Slow, f.Recipe.Fast = slow.seq, typical(p.fast).seq
	f.Tree = profile.Tree(cmp.Or(t.seen.slow, slow.Trace), cmp.Or(t.seen.fast, typical(p.fast).Trace))
	t.rank(t.seen, f)
	f.Curl = t.Target.Line(slow.record.Visit.Transcript(), slow.record.Cookies)
	return f
}

func (p *proof) side(samples []sample) result.Side {
	s := typical(samples)
	side := result.Side{
		N: len(samples), MedianMS: result.MS(median(samples, func(s sample) time.Duration { return s.Time })),
		Status: s.Status, Bytes: s.Bytes, Requests: requests(s),
	}
	if p.method != nil {
		side.MethodMS, side.Work = result.MS(median(samples, costOf)), int64(s.Work(p.method))
	}
	for _, s := range samples {
		side.SamplesMS = append(side.SamplesMS, result.MS(s.Time))
	}
	return side
}

func requests(s sample) (all []result.Request) {
	for _, line := range s.record.Visit.Transcript() {
		r := result.Request{Method: line.Shown.Method, URL: line.Shown.URL, Body: string(line.Shown.Body), Headers: map[string]string{}}
		for name, values := range line.Shown.Header {
			r.Headers[name] = values[0]
		}
		all = append(all, r)
	}
	return all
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
