package gate

import (
	"fmt"
	"slices"

	"github.com/gaprof/gaprof/internal/gate/baseline"
	"github.com/gaprof/gaprof/internal/gate/judging"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
)

// changedControls must all respond otherwise than they did. One alone may ask for a record that has been deleted since.
const changedControls = 2

// checkResponses looks into each request that failed, came back empty, or got another sort of content than the baseline's.
func (a *audit) checkResponses() *result.Case {
	var usual judging.Response
	if i := slices.IndexFunc(a.references, func(p *probe) bool { return p.Outcome == traces.Useful }); i >= 0 {
		usual = judging.Response{Outcome: traces.Useful, Content: a.references[i].Content}
	}
	for _, r := range a.seen.byEndpoint[a.index] {
		var v *result.Case
		if i := slices.IndexFunc(r.readings, judging.Reading.IsServerError); i >= 0 {
			v = a.examineError(r, r.readings[i].Response)
		} else if response := r.typical().Response; !a.endpoint.Write && a.judge.Match(usual, response) != judging.NoMismatch {
			// A write may well be refused for having been made before.
			v = a.examineChange(r, response)
		}
		if v != nil {
			return v
		}
	}
	return nil
}

func (a *audit) isAccepted(r judging.Response) bool {
	return slices.ContainsFunc(a.allowances[result.Errors].Probes, func(p baseline.Probe) bool {
		return p.Outcome == r.Outcome && p.Status == r.Status && p.Content == r.Content
	})
}

func brokeDown(p *probe) bool { return p.Errors > 0 || p.Response().IsServerError() }

// examineError accounts for a request on which the app broke down.
func (a *audit) examineError(r *request, response judging.Response) *result.Case {
	sorted, count := a.byDistance(r.seq)
	if a.isAccepted(response) || (count > 0 && brokeDown(sorted[0]) && sorted[0].Response().IsServerError()) {
		return nil
	}
	then, now := judging.Tally{}, judging.Tally{}
	for _, p := range a.references {
		then.Of += p.Cost.N
		if brokeDown(p) {
			then.Count += max(1, p.Errors)
		}
	}
	for _, other := range a.seen.byEndpoint[a.index] {
		for _, reading := range other.readings {
			now.Of++
			if reading.IsServerError() {
				now.Count++
			}
		}
	}
	if then.Count > 0 { // some inputs failed in the baseline too, or the endpoint fails now and then
		if v := a.examineChange(r, response); v != nil || a.judge.Rise(then, now) != judging.ProvedRise {
			return v
		}
		if s, ok := a.bench.send(r.seq, false); ok && judging.Read(s.Measurement).IsServerError() {
			return nil // the search has only sent more of the inputs that always fail
		}
	}
	example := a.example(r, response)
	return a.trouble(result.Errors, example, fmt.Sprintf("%s %s; %d of %d requests failed, and %d of %d in the baseline",
		describe(example.Requests), describeError(response), now.Count, now.Of, then.Count, then.Of))
}

func describeError(r judging.Response) string {
	if r.Status == 0 {
		return "got no response"
	}
	return fmt.Sprint("failed with status ", r.Status)
}

// examineChange sends the neighbours of a request that did not do its job. If they still do theirs, the input is at fault.
func (a *audit) examineChange(r *request, response judging.Response) *result.Case {
	sorted, count := a.byDistance(r.seq)
	controls := sorted[:min(count, changedControls)]
	if a.isAccepted(response) || len(controls) == 0 {
		return nil
	}
	// Two inputs may rightly get responses of very different sizes.
	mismatch := func(p *probe) judging.Mismatch {
		return a.judge.Match(judging.Response{Outcome: p.Outcome, Status: p.Status, Content: p.Content}, response)
	}
	if slices.ContainsFunc(controls, func(p *probe) bool { return !isServed(p.Probe) || mismatch(p) == judging.NoMismatch }) {
		return nil
	}
	for _, p := range controls {
		if p.sendings() == 0 {
			a.bench.sample(p)
		}
		if len(p.readings) > 0 {
			return nil
		}
	}
	nearest, example := controls[0], a.example(r, response)
	if nearest.misses == 0 {
		return a.trouble(result.Errors, example, fmt.Sprintf("%s %s, and the gate ended before that was explained",
			describe(example.Requests), mismatch(nearest).Describe(nearest.Response(), response)))
	}
	return a.trouble(result.Errors, example, fmt.Sprintf("%s was served in the baseline, and now %s", describe(nearest.Requests), nearest.miss))
}

func (a *audit) example(r *request, response judging.Response) baseline.Probe {
	p := a.seen.pinned(&r.series)
	p.Outcome, p.Status, p.Content = response.Outcome, response.Status, response.Content
	return p
}
