package probing

import (
	"slices"

	"github.com/gaprof/gaprof/workload"
)

// Distinct returns the slow sequence without the sameness that gaprof has put into it: a request that repeats an earlier
// one gets other values, and a made-up list or text its plainest filling. What repeats even then is the app's doing.
func (b *Bench) Distinct() workload.Sequence {
	slow := b.Finding.Recipe.Slow
	seq := slices.Clone(slow)
	for step, r := range slow {
		endpoint := b.Campaign.Workload[r.Endpoint]
		isRepeat := step < len(slow)-1 && slices.ContainsFunc(slow[:step], func(earlier workload.Request) bool { return earlier.Endpoint == r.Endpoint })
		if isRepeat {
			r, _ = endpoint.Redraw(r, true, b.rng.Int64N)
		}
		for i, p := range endpoint.Parameters {
			if p.MadeUp() && p.Listed() {
				r = r.With(i, p.Min)
			}
		}
		seq[step] = r
	}
	return seq
}
