package experiment

import (
	"cmp"
	"slices"
	"time"

	"github.com/gaprof/gaprof/traces"
)

// plan is how many samples each side of a proof gets.
type plan struct{ slow, fast int }

// Samples that do not overlap give a p of 0.001 under fullPlan, which leaves room for a stall, and just under 0.005 under each of the frugalPlans.
var (
	fullPlan    = plan{6, 6}
	frugalPlans = []plan{{5, 5}, {3, 9}, {2, 19}}
	// glancePlan is the start of any plan.
	glancePlan = plan{2, 2}
)

// retryShare of the time left may go to a second set of samples. On a slow app, another suspect is the better use of more.
const retryShare = 0.02

// Pair is a slow arm and its twin, with what is expected of them.
type Pair struct {
	Slow, Fast Arm
	// SlowTime and FastTime are about what one sending takes. They decide how the samples are shared out.
	SlowTime, FastTime time.Duration
	// Method is where the times are taken, or nil for whole requests.
	Method *traces.Method
	// Meter, if not nil, reads the times instead, as for a call site.
	Meter Meter
	// Count, if not nil, is one more exact count, such as a call site's executions.
	Count func(Sample) float64
	// SlowSeen and FastSeen are the sendings by which the pair was chosen, if there are any. Their counts are evidence. Their times
	// are not, but for that of an expensive request, which no stall explains.
	SlowSeen, FastSeen Samples
	// Chance is how often a request without the slow one's input has been slow too. Zero says that this is not known.
	Chance float64
	// Varies says that the same request has been both slow and fast. The pair then gets no shortcut, however expensive it is.
	Varies bool
}

// Prove measures a pair afresh, with as few sendings as the evidence needs, and after a near miss once more.
func (r *Runner) Prove(pair Pair) Comparison {
	p, wanted := r.Policy, r.plan(pair)
	if pair.Meter == nil {
		pair.Meter = Within(pair.Method)
	}
	if pair.Varies {
		wanted = fullPlan
	}
	c, isCounted := r.proveByCounts(pair, wanted)
	if isCounted {
		return c
	}
	isExpensive := pair.SlowTime >= p.Expensive
	if isExpensive && !pair.Varies {
		c.Slow = slices.Concat(pair.SlowSeen, c.Slow)
	}
	// One quick sample of the slow side ends the proof, and most pairs that fail show it at once.
	if len(c.Fast) == 0 {
		c = r.topUp(c, pair, glancePlan)
	}
	if c.Slow.Times(pair.Meter).Least() < c.Fast.Times(pair.Meter).Least()+p.Gap/2 {
		return pair.compare(c.Slow, c.Fast, p)
	}
	c = r.topUp(c, pair, wanted)
	isNearMiss := (c.Verdict == Overlapping || c.Verdict == TooClose) && c.P <= p.NearMissP && c.Gap(pair.Meter) >= p.Gap*3/4
	if isNearMiss && !isExpensive && r.HasTime(time.Duration(wanted.slow)*(pair.SlowTime+pair.FastTime), retryShare) {
		c = r.topUp(c, pair, plan{2 * wanted.slow, 2 * wanted.fast})
	}
	if pair.isTwinBusyToo(c.Fast, p) {
		c.Verdict = min(c.Verdict, Overlapping)
	}
	return c
}

// plan returns the full one, or for an expensive request or a long sequence the one that takes least of the budget.
func (r *Runner) plan(pair Pair) plan {
	slow, fast := len(pair.Slow.Sequence), len(pair.Fast.Sequence)
	switch {
	case pair.SlowTime >= r.Policy.Expensive:
		slow, fast = int(pair.SlowTime), int(pair.FastTime)
	case slow < r.Policy.LongSequence:
		return fullPlan
	}
	price := func(p plan) int { return p.slow*slow + p.fast*fast }
	return slices.MinFunc(frugalPlans, func(a, b plan) int { return cmp.Compare(price(a), price(b)) })
}

// topUp adds the samples that a plan still lacks, and judges them all.
func (r *Runner) topUp(c Comparison, pair Pair, wanted plan) Comparison {
	rounds := max(0, wanted.slow-len(c.Slow))
	if rounds > 0 {
		pair.Fast.PerRound = (wanted.fast - len(c.Fast) + rounds - 1) / rounds
		more := r.Interleave(rounds, pair.Slow, pair.Fast)
		c.Slow, c.Fast = slices.Concat(c.Slow, more[0]), slices.Concat(c.Fast, more[1])
	} else {
		pair.Fast.PerRound = 1
		c.Fast = slices.Concat(c.Fast, r.Interleave(wanted.fast-len(c.Fast), pair.Fast)[0])
	}
	return pair.compare(c.Slow, c.Fast, r.Policy)
}

// IsRandomDelay reports whether an arm's time is a delay of random length, such as a throttle's. An input
// may lead to that, but does not control it. Samples that are not plainly steady get more beside them.
func (r *Runner) IsRandomDelay(arm Arm, samples Samples, method *traces.Method) bool {
	// So many samples tell a spread of 0.5 from one of 1.6 without fail. They may take a quarter of the budget.
	const enough, share = 24, 0.25
	p, meter := r.Policy, Within(method)
	exceeds := func(spread float64) bool {
		times := samples.Times(meter)
		// A black box cannot say whether it waited. But work has a floor, however busy the machine, and a random delay has none.
		hasNoFloor := 2*times.Least() < times.Median()
		return times.Spread() > spread && (method != nil || hasNoFloor)
	}
	if samples.Times(meter).Spread() <= p.SteadySpread {
		return false
	}
	for sent := len(samples); sent < enough && !exceeds(2*p.RandomSpread) && r.Affords(1, samples[0], share/enough); sent++ {
		samples = samples.With(r.Send(arm))
	}
	return exceeds(p.RandomSpread)
}
