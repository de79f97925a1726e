package gate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gaprof/gaprof/internal/gate/baseline"
	"github.com/gaprof/gaprof/internal/gate/judging"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	// worstShare is the most of the budget's time that one sending of a finding's worst request may take.
	worstShare = 0.02
	// plainRise is how many times its limit a request must take for two batches to settle it.
	plainRise = 2
)

// watchedCase is a case of the baseline in one gate run.
type watchedCase struct {
	baseline.Case
	probes []*probe
	beside []workload.Sequence
}

func watch(pinned baseline.Case, reader baseline.Reader, seen *log) *watchedCase {
	c := &watchedCase{Case: pinned}
	for _, p := range pinned.Probes {
		c.probes = append(c.probes, newProbe(p, reader))
	}
	if c.Cause == nil {
		return c
	}
	if len(c.probes) > baseline.Worst && c.probes[baseline.Worst].latencyMS() > worstShare*result.MS(seen.campaign.Time) {
		c.probes = c.probes[:baseline.Worst]
	}
	for i, p := range c.probes {
		p.resets, p.keepsSamples = c.Cause.Reset, true
		switch {
		case c.goesByMedian(): // other values get other responses
			p.due.Content, p.due.Bytes = "", 0
		case i != baseline.Twin && c.hasTwin():
			p.due = seen.limits.AfterFix(p.due, c.probes[baseline.Twin].due)
		}
	}
	for _, recipe := range c.Cause.Beside {
		seq, err := reader.Read(recipe)
		c.beside, c.probes[0].unfit = append(c.beside, seq), cmp.Or(c.probes[0].unfit, err)
	}
	if len(c.beside) >= max(1, seen.campaign.Users) {
		c.probes[0].unfit = fmt.Errorf("the campaign no longer has the %d users that it takes", 1+len(c.beside))
	}
	return c
}

func (c *watchedCase) hasTwin() bool      { return c.Cause != nil && len(c.probes) > baseline.Twin }
func (c *watchedCase) goesByMedian() bool { return c.Cause != nil && c.Cause.ByMedian }

func (c *watchedCase) doubt() string {
	for _, p := range c.probes {
		if doubt := p.doubt(); doubt != "" {
			return doubt
		}
	}
	return ""
}

// current returns the case with this gate run's costs. It must not be in doubt.
func (c *watchedCase) current(seen *log) baseline.Case {
	now := c.Case
	now.Probes, now.Previous = slices.Clone(c.Probes), nil
	for i, p := range c.probes {
		now.Probes[i] = seen.pinned(&p.series)
		if c.goesByMedian() {
			now.Probes[i].Cost = now.Probes[i].Cost.ByMedian()
		}
	}
	return now
}

// level returns what accepting the case, or seeing it fixed, would pin: this gate run's costs at face value, as it shows them.
func (c *watchedCase) level(seen *log, fixedIn string) []byte {
	now := c.current(seen)
	now.FixedIn = fixedIn
	for i := range c.probes {
		now.Probes[i].Cost = now.Probes[i].Cost.AtSharing(seen.calibrator.Cores().Range().Least)
	}
	return level(now)
}

// role is the part that a probe plays in its case.
type role int

const (
	wholeCase role = iota
	twinRole
	worstRole
	// oneRequest is an endpoint's request that has become slower without the others.
	oneRequest
)

// assessment is what a case's samples show so far. With a doubt, there is nothing else.
type assessment struct {
	doubt string
	// ruling is that on the probe which decides the case.
	ruling
	progress judging.Progress
}

type ruling struct {
	judging.Ruling
	probe *probe
	role  role
}

func byVerdict(a, b ruling) int { return cmp.Compare(a.Verdict, b.Verdict) }

// isConfirmed reports whether the probe was measured on two occasions. No case fails on one.
func (r ruling) isConfirmed() bool { return r.probe.batches > 1 }

// isOpen reports whether more samples could change the verdict.
func (a assessment) isOpen() bool {
	if a.doubt != "" {
		return a.doubt == unmeasured
	}
	isPlain := a.Verdict == judging.MoreWork || (a.Verdict == judging.Slower && a.After.LowMS >= plainRise*a.LimitMS)
	return a.Verdict != judging.Same && (!isPlain || !a.isConfirmed())
}

// assess judges a case. Requests that have a cause with a verdict of its own do not count against it.
func (c *watchedCase) assess(judge judging.Judge, seen *log, settled causes) assessment {
	if doubt := c.doubt(); doubt != "" {
		return assessment{doubt: doubt}
	}
	costs := make([]judging.Cost, len(c.probes))
	for i, p := range c.probes {
		costs[i] = seen.cost(&p.series)
		if c.goesByMedian() {
			costs[i] = costs[i].ByMedian()
		}
	}
	rule := func(i int, limit judging.Limit, role role) ruling {
		r := ruling{judge.Rule(c.probes[i].Cost, costs[i], limit), c.probes[i], role}
		if c.probes[i].Outcome == traces.TimedOut { // its pinned time is the campaign's limit, and not a cost
			r.Verdict = judging.Same
		}
		return r
	}
	alone := func(i int, role role) ruling {
		r := rule(i, judge.ForRequest(), role)
		if !r.Verdict.Passes() && settled.without(c.ID).cover(seen.find(c.probes[i].seq), costs[i]) {
			r.Verdict = judging.Same
		}
		return r
	}
	if c.Cause == nil {
		return assessment{ruling: c.ruleEndpoint(judge, rule, alone)}
	}
	then, now := findingCosts(c.pinnedCosts()), findingCosts(costs)
	limit := judge.ForFinding(then.Slow, then.Twin)
	isRepeatOnly := judging.GoesByMedian(c.Kind) && !c.goesByMedian()
	if c.FixedIn != "" || !c.hasTwin() || isRepeatOnly {
		limit = judge.ForRequest()
	}
	rulings := []ruling{rule(baseline.Slow, limit, wholeCase)}
	if c.hasTwin() {
		rulings = append(rulings, alone(baseline.Twin, twinRole))
	}
	if len(c.probes) > baseline.Worst {
		rulings = append(rulings, rule(baseline.Worst, judge.ForRequest(), worstRole))
	}
	a := assessment{ruling: slices.MaxFunc(rulings, byVerdict)}
	// A cache that is still warm from an earlier run would pass for a fix, and so would data that has been cleared.
	mayBeQuickByItself := c.Kind == result.ColdCache || isRepeatOnly || c.DriftMS > 0
	if !mayBeQuickByItself && !c.probes[baseline.Slow].timesOut() {
		a.progress = judge.Progress(then, now)
	}
	if a.Verdict.Passes() { // a finding that passes shows the figures of its slow side
		verdict := a.Verdict
		a.ruling = rulings[baseline.Slow]
		a.Verdict = verdict
	}
	return a
}

func (c *watchedCase) ruleEndpoint(judge judging.Judge, rule func(int, judging.Limit, role) ruling, alone func(int, role) ruling) ruling {
	var together, each []ruling
	for i, p := range c.probes {
		together, each = append(together, rule(i, judge.ForEndpoint(p.Cost), wholeCase)), append(each, alone(i, oneRequest))
	}
	all := slices.MinFunc(together, byVerdict)
	if all.Verdict.Regresses() {
		return all
	}
	return slices.MaxFunc(append([]ruling{all}, each...), byVerdict)
}

func (c *watchedCase) pinnedCosts() (costs []judging.Cost) {
	for _, p := range c.probes {
		costs = append(costs, p.Cost)
	}
	return costs
}

func findingCosts(costs []judging.Cost) judging.Costs {
	var all [3]judging.Cost
	copy(all[:], costs)
	return judging.Costs{Slow: all[baseline.Slow], Twin: all[baseline.Twin], Worst: all[baseline.Worst]}
}

// mayHaveLostItsData reports whether a finding gets only empty lists now, and its baseline is too old to say what it got.
func (c *watchedCase) mayHaveLostItsData() bool {
	slow := c.probes[baseline.Slow]
	return slow.Content == "" && slow.Outcome == traces.Useful && slow.typical().Content == traces.NoRows
}
