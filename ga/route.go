package ga

import (
	"math"
	"slices"
	"time"

	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	// A parameter masks the others if it makes the request fail or empties its list. At first a
	// value is taken to do so one time in five, and a ticked box, which mostly adds something, less often.
	priorMasking, priorMaskingOfMember = 0.2, 0.08
	// Other values of a parameter may mask although one did not, and the other way round. So the chance stays within bounds.
	leastMasking, mostMasking = 0.03, 0.9
	// clearedMasking is what a request that was not masked leaves of the chance.
	clearedMasking = 0.25
	// A value that has been in maskedTries masked requests counts as tried.
	maskedTries = 3
	// A request that takes busyFactor times the usual has had something to work on, however little it returns.
	busyFactor = 2
	// A size is taken to cost its cube, as three nested loops do, until it has been measured.
	worstExponent = 3
	// A time below this share of the plain request's, or below leastTime, is lost in the noise.
	noiseShare = 0.25
	// leastGrowth is the smallest step by which a size is worth raising.
	leastGrowth = 1.25
)

// route is what is known of how an endpoint responds to each of its parameters, against its plain request.
type route struct {
	endpoint *workload.Endpoint
	// harm is the time that a request should stay under.
	harm time.Duration
	// plain is the first request that was useful, and until then the one that is likeliest to be.
	plain []int64
	// yield is that of plain. It is nil until a request has been useful.
	yield *yield
	// usual is the least time of a request that was not masked, or of the first one.
	usual time.Duration
	// hasMasked says that some request was masked.
	hasMasked bool
	inputs    []input
	// members counts those of each set.
	members map[string]int
	// enlarging lists the sizes that have made a response larger.
	enlarging []int
}

// input is what is known of one parameter.
type input struct {
	// isSurveyed is false if gaprof makes its values up, or if it only says that another is given.
	isSurveyed bool
	masking    float64
	// tries counts the requests that had each value, or each step of a size. One that was not masked counts as maskedTries.
	tries map[int64]int
	// tried counts the values that are done with, and fruitful those of them that set a record.
	tried, fruitful int
	// For a size, largest is the most that has been tried, and ceiling the most that may be sent.
	largest, ceiling int64
	// fullest is the value with which the response was largest, at fullestBytes. Those are 0 if no value made it larger.
	fullest, fullestBytes int64
}

func newRoute(w workload.Workload, index int, harm time.Duration) *route {
	e := w[index]
	r := &route{endpoint: e, harm: harm, plain: w.Plain(index)[0].Values, inputs: make([]input, len(e.Parameters)), members: map[string]int{}}
	for i, p := range e.Parameters {
		r.inputs[i] = input{isSurveyed: e.IsInput(i), masking: priorMasking, tries: map[int64]int{}, largest: p.Min - 1, ceiling: r.plain[i]}
		if p.Set != "" {
			r.inputs[i].masking = priorMaskingOfMember
			r.members[p.Set]++
		}
	}
	return r
}

// changed lists the surveyed parameters in which a request differs from the plain one.
func (r *route) changed(values []int64) (changed []int) {
	for i, in := range r.inputs {
		isNew := values[i] != r.plain[i] || !r.endpoint.Active(r.plain, i)
		if in.isSurveyed && isNew && r.endpoint.Active(values, i) {
			changed = append(changed, i)
		}
	}
	return changed
}

// observe takes in a response, and reports whether it was masked. isNews says that it set a record.
func (r *route) observe(values []int64, m traces.Measurement, isNews bool) (isMasked bool) {
	got, changed := yieldOf(m), r.changed(values)
	isMasked = m.Outcome != traces.Useful || (r.yield != nil && got.isEmptied(*r.yield) && m.Time < busyFactor*r.usual)
	switch {
	case r.usual == 0, !isMasked && r.yield == nil:
		r.usual = max(1, m.Time)
	case !isMasked:
		r.usual = max(1, min(r.usual, m.Time))
	}
	r.hasMasked = r.hasMasked || isMasked
	r.blame(changed, m.Outcome, isMasked)
	for i, value := range values {
		// While every request is masked, it is not known by what. Only larger values can show that.
		isCause := r.inputs[i].masking >= mostMasking || r.yield == nil
		if r.endpoint.Active(values, i) {
			r.note(i, value, !isMasked || (isCause && len(changed) <= 1), isNews)
			if !isMasked || isCause {
				r.raise(i, value, m)
			}
		}
	}
	if !isMasked && r.yield == nil {
		r.plain, r.yield = values, &got
	}
	if !isMasked && float64(got.bytes) > largerBy*float64(r.yield.bytes) {
		r.noteFuller(values, changed, got.bytes)
	}
	return isMasked
}

// blame updates, by Bayes' rule, the chance that each changed parameter masks the others.
func (r *route) blame(changed []int, outcome traces.Outcome, isMasked bool) {
	unmasked := 1.0
	for _, i := range changed {
		unmasked *= 1 - r.inputs[i].masking
	}
	for _, i := range changed {
		switch in := &r.inputs[i]; {
		case outcome == traces.TimedOut:
			in.masking = mostMasking // Halving the group would meet the time-out again and again, so each goes alone.
			in.fruitful++
		case isMasked:
			in.masking = min(mostMasking, in.masking/(1-unmasked))
		default:
			in.masking = max(leastMasking, in.masking*clearedMasking)
		}
	}
}

// note counts a try of a value. isSettled says that the response showed what the value does.
func (r *route) note(i int, value int64, isSettled, isNews bool) {
	in := &r.inputs[i]
	if !in.isSurveyed || in.tries[value] >= maskedTries {
		return
	}
	isSize := r.endpoint.Parameters[i].Ordered()
	if isSize && value <= in.largest {
		return
	}
	in.tries[value]++
	if !isSettled && in.tries[value] < maskedTries {
		return
	}
	in.tries[value] = maskedTries
	in.tried++
	if isNews {
		in.fruitful++
	}
	if isSize {
		in.largest = value
	}
}

// raise lifts the ceiling of a size to where a request would still stay under harm, at the worst growth.
func (r *route) raise(i int, value int64, m traces.Measurement) {
	p := r.endpoint.Parameters[i]
	if !p.Ordered() || m.Outcome == traces.TimedOut {
		return
	}
	extra := max(m.Time-r.usual, time.Duration(noiseShare*float64(r.usual)), leastTime)
	if growth := math.Pow(float64(r.harm)/float64(extra), 1.0/worstExponent); growth >= leastGrowth {
		steps := math.Ceil(float64(value-p.Min+1) * growth)
		reach := p.Max
		if steps < float64(p.Count()) {
			reach = p.Min + int64(steps) - 1
		}
		r.inputs[i].ceiling = max(r.inputs[i].ceiling, reach)
	}
}

func (r *route) noteFuller(values []int64, changed []int, bytes int64) {
	for _, size := range r.endpoint.Sizes(workload.Request{Values: values}) {
		if in := &r.inputs[size.Place]; slices.Contains(changed, size.Place) && bytes > in.fullestBytes {
			if in.fullestBytes == 0 {
				r.enlarging = append(r.enlarging, size.Place)
			}
			in.fullest, in.fullestBytes = values[size.Place], bytes
		}
	}
}

// lower brings the sizes of a request down to their ceilings, in place.
func (r *route) lower(values []int64) {
	for i, p := range r.endpoint.Parameters {
		if p.Ordered() {
			values[i] = min(values[i], r.inputs[i].ceiling)
		}
	}
}

// canEnlarge reports whether enlarged would change a request.
func (r *route) canEnlarge(values []int64) bool {
	return slices.ContainsFunc(r.enlarging, func(i int) bool { return values[i] != r.inputs[i].fullest || !r.endpoint.Active(values, i) })
}

// enlarged returns a request with the sizes that have brought the largest responses. What it does for each row, it then does more often.
func (r *route) enlarged(values []int64) []int64 {
	values = slices.Clone(values)
	for _, i := range r.enlarging {
		r.endpoint.Set(values, i, r.inputs[i].fullest)
	}
	return values
}
