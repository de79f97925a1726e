package judging

import "github.com/gaprof/gaprof/internal/result"

// Costs are those of a finding on one occasion. Twin and Worst are the zero Cost if it has none.
type Costs struct{ Slow, Twin, Worst Cost }

// GoesByMedian reports whether a kind of finding shows only in some sendings, and not when a request is merely repeated.
func GoesByMedian(kind string) bool { return kind == result.ColdCache || kind == result.Contention }

// CostsOf returns the costs of the sides of a finding. worst may be nil.
func CostsOf(kind string, slow, twin result.Side, worst *result.Side, machine *result.Machine) Costs {
	c := Costs{Slow: CostOf(slow, machine)}
	if twin.N > 0 {
		c.Twin = CostOf(twin, machine)
	}
	if worst != nil {
		c.Worst = CostOf(*worst, machine)
	}
	if GoesByMedian(kind) {
		return Costs{Slow: c.Slow.ByMedian(), Twin: c.Twin.ByMedian()}
	}
	return c
}

// Progress is how far a finding has been fixed.
type Progress int

// The degrees of progress, in rising order.
const (
	StillSlow Progress = iota
	// Improved is faster than a quieter machine explains, and still a finding.
	Improved
	// Fixed is within the campaign's threshold of its twin, and has lost most of its gap.
	Fixed
)

// Progress is the one rule for "is it fixed", for the gate and for replay. Whatever the machine may have contributed does not count.
func (j Judge) Progress(then, now Costs) Progress {
	then.Slow, now.Slow = alike(then.Slow, now.Slow)
	then.Twin, now.Twin = alike(then.Twin, now.Twin)
	then.Worst, now.Worst = alike(then.Worst, now.Worst)
	twinFactor, twin := j.twinFactor(then.Twin, now.Twin), 0.0
	if then.Twin.N > 0 { // a twin that has become slow is no fix
		twin = min(now.Twin.MS(), j.RequestRatio*j.expect(then.Twin, now.Twin).most)
	}
	// A request may have gained as much from the machine as the calibration did, or as its twin did.
	factor := func(then, now Cost) float64 { return min(twinFactor, j.expect(then, now).least/then.MS()) }
	gapShare := func(before, after Cost) float64 {
		gap := max(0, after.MS()-twin-j.LatencyGapMS)
		return gap / (max(j.LatencyGapMS, before.MS()-then.Twin.MS()) * factor(before, after))
	}
	isApart := func(c Cost) bool { return c.MS() >= Limit{j.Ratio, j.GapMS}.Above(twin) }
	isFixed := func(before, after Cost) bool { return !isApart(after) && gapShare(before, after) <= j.FixedShare }

	fixed, before, after := isFixed(then.Slow, now.Slow), then.Slow, now.Slow
	if then.Worst.N > 0 && now.Worst.N > 0 {
		before, after = then.Worst, now.Worst
		isTamed := after.MS() < j.LongMS && gapShare(before, after) <= j.WorstShare
		fixed = fixed && (isTamed || isFixed(before, after))
	}
	// A request that was quick all along has nothing to fix.
	hasGained := before.MS()-after.MS() >= j.GapMS/2
	switch {
	case fixed && hasGained:
		return Fixed
	case factor(before, after)*before.MS() >= Limit{j.ImprovedRatio, j.GapMS / 2}.Above(after.MS()):
		return Improved
	}
	return StillSlow
}

// twinFactor is the share of its time that a twin still takes, and at most 1.
func (j Judge) twinFactor(then, now Cost) float64 {
	if then.N == 0 {
		return 1
	}
	factor := min(1, (now.MS()+j.LatencyGapMS)/then.MS())
	if then.Machine == nil || now.Machine == nil { // a busy machine shows in a short request's median, and hardly in its low time
		factor = min(factor, (now.MedianMS+j.LatencyGapMS)/then.MedianMS)
	}
	return factor
}
