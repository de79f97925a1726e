package text

import (
	"slices"

	"github.com/gaprof/gaprof/internal/confirm"
	"github.com/gaprof/gaprof/workload"
)

const (
	// maxShrinks simpler patterns are sent. Each takes about as long as the slow one.
	maxShrinks = 16
	// keptShare of the extra time must remain in a simpler pattern. Its text is shorter too, so it cannot keep all.
	keptShare = 0.3
)

// shrink returns the simplest pattern found that is still slow with as many repeats, and its reading.
func (f *field) shrink(c candidate, slow reading) (candidate, reading) {
	least := max(confirm.TextGaps*f.prover.Threshold.Gap.Seconds(), keptShare*slow.extra.Seconds())
	sent := map[workload.Pattern]bool{}
	for isSimpler := true; isSimpler; {
		isSimpler = false
		for _, p := range simpler(c.Pattern) {
			other := c
			other.Pattern = p
			if sent[p] || len(sent) == maxShrinks || !f.maySend(other) {
				continue
			}
			sent[p] = true
			if r, ok := f.resend(other, slow.repeats); ok && r.extra.Seconds() >= least {
				c, slow, isSimpler = other, r, true
				break
			}
		}
	}
	return c, slow
}

// resend measures a simpler pattern. That may be far slower than the one that it came from, so it is probed first.
func (f *field) resend(c candidate, n int) (reading, bool) {
	if probe := c.probes()[0]; n >= steepBelow && f.send(c.Pattern, probe).extra >= f.prover.Threshold.Gap {
		return reading{}, false
	}
	r := f.sendUntraced(c.Pattern, n)
	// A stall must not pass for the pattern's doing, and never comes twice alike.
	if r.extra >= f.prover.Threshold.Gap && r.extra < overshoot*f.target(c) {
		if again := f.sendUntraced(c.Pattern, n); again.cost < r.cost {
			r = again
		}
	}
	return r, r.extra < overshoot*f.target(c)
}

// simpler returns the patterns that lack one part of a pattern, the largest cuts first.
func simpler(p workload.Pattern) (all []workload.Pattern) {
	with := func(edit func(*workload.Pattern)) {
		other := p
		edit(&other)
		if other != p && other.A != "" {
			all = append(all, other)
		}
	}
	with(func(o *workload.Pattern) { o.Prefix, o.Middle, o.B, o.Suffix = "", "", "", "" })
	with(func(o *workload.Pattern) { o.Middle, o.B = "", "" })
	with(func(o *workload.Pattern) { o.Middle, o.A, o.B = "", p.B, "" })
	with(func(o *workload.Pattern) { o.Prefix = "" })
	with(func(o *workload.Pattern) { o.Suffix = "" })
	with(func(o *workload.Pattern) { o.Middle = "" })
	for _, cut := range cuts(p.Prefix, false) {
		with(func(o *workload.Pattern) { o.Prefix = cut })
	}
	for _, cut := range cuts(p.Suffix, true) {
		with(func(o *workload.Pattern) { o.Suffix = cut })
	}
	for _, cut := range withoutEach(p.A) {
		with(func(o *workload.Pattern) { o.A = cut })
	}
	for _, cut := range withoutEach(p.B) {
		with(func(o *workload.Pattern) { o.B = cut })
	}
	return all
}

// cuts returns the token of a text that is nearest to the runs, and then the nearer half. A text of few tokens is readable as it is.
func cuts(text string, isAfter bool) []string {
	const few = 3
	parts := tokens(text)
	switch half := len(parts) / 2; {
	case len(parts) <= few:
		return nil
	case isAfter:
		return []string{parts[0], join(parts[:half])}
	default:
		return []string{parts[len(parts)-1], join(parts[half:])}
	}
}

func withoutEach(unit string) (all []string) {
	parts := tokens(unit)
	for i := range parts {
		all = append(all, join(slices.Delete(slices.Clone(parts), i, i+1)))
	}
	return all
}
