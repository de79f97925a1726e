package gate

import (
	"slices"

	"github.com/gaprof/gaprof/internal/gate/baseline"
	"github.com/gaprof/gaprof/internal/gate/judging"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// cause is a case seen as the reason why other requests are slow too.
type cause struct {
	id       string
	endpoint *workload.Endpoint
	// model is its slow sequence, and keys are the values that make that slow. With none, it stands for all of its endpoint.
	model workload.Sequence
	keys  []string
	// method is nil unless it is one that holds no other cause.
	method *traces.Method
	// ceilingMS is the most that it accounts for, unless it grows with some size.
	ceilingMS, gapMS float64
	grows            bool
	// isOccasional says that it can make the same request slow at one time and quick at another. With isFleeting, a repeat is always quick.
	isOccasional, isFleeting bool
}

// causeOf returns false for a case whose request the campaign can no longer make.
func causeOf(c *watchedCase, seen *log) (cause, bool) {
	slow := c.probes[0]
	if slow.unfit != nil {
		return cause{}, false
	}
	k := cause{id: c.ID, endpoint: seen.campaign.Workload[slow.seq.Last().Endpoint], model: slow.seq, gapMS: seen.limits.GapMS}
	for _, p := range c.Probes {
		k.ceilingMS = max(k.ceilingMS, seen.limits.ForRequest().Above(p.Cost.MedianMS))
	}
	if c.Cause == nil {
		k.model = slow.seq[len(slow.seq)-1:]
		return k, true
	}
	k.isFleeting = judging.GoesByMedian(c.Kind)
	k.isOccasional = k.isFleeting || c.Kind == result.StateDependent || c.Kind == result.Uncontrolled
	if len(c.Cause.Path) > 1 && !c.Cause.InSQL {
		k.method = c.Cause.Method
	}
	if c.Kind == result.ColdCache { // its keys only make the request new
		return k, true
	}
	k.keys = c.Cause.Parameters
	hasSize := slices.ContainsFunc(k.endpoint.Sizes(k.model.Last()), func(s workload.Size) bool { return slices.Contains(k.keys, s.Key) })
	k.grows = c.hasTwin() && (hasSize || len(k.model) > len(c.probes[baseline.Twin].seq))
	return k, true
}

// resembles reports whether a sequence has the values that make the cause slow, and about as many requests.
func (k cause) resembles(seq workload.Sequence) bool {
	last := seq.Last()
	return last.Endpoint == k.model.Last().Endpoint && 2*len(seq) > len(k.model) && k.endpoint.Resembles(last, k.model.Last(), k.keys)
}

// holds reports whether half of a request's time was seen in the cause's method.
func (k cause) holds(r *request, ms float64) bool {
	if k.method == nil || r.slow == nil {
		return false
	}
	within, _ := r.slow.Within(k.method)
	return 2*result.MS(within) >= max(ms, k.gapMS)
}

type causes []cause

// cover reports whether one of the causes accounts for what a request cost.
func (all causes) cover(r *request, cost judging.Cost) bool {
	return slices.ContainsFunc(all, func(k cause) bool {
		if k.isFleeting && len(r.readings) > 1 {
			return false
		}
		return (k.grows || cost.MS() <= k.ceilingMS) && (k.resembles(r.seq) || k.holds(r, cost.MS()))
	})
}

func (all causes) without(id string) causes {
	return slices.DeleteFunc(slices.Clone(all), func(k cause) bool { return k.id == id })
}

// concerning returns those that can account for a request to an endpoint.
func (all causes) concerning(endpoint int) (found causes) {
	for _, k := range all {
		if k.method != nil || k.model.Last().Endpoint == endpoint {
			found = append(found, k)
		}
	}
	return found
}
