package gate

import (
	"encoding/json"
	"fmt"

	"github.com/gaprof/gaprof/internal/gate/baseline"
	"github.com/gaprof/gaprof/internal/gate/judging"
	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
)

// noticeableRise is the rise in a time or in a response's size from which a reason explains it.
const noticeableRise = 1.15

// verdictOn returns an inconclusive verdict on a case, which the caller may then settle.
func verdictOn(c baseline.Case) result.Case {
	v := result.Case{Finding: c.ID, Kind: c.Kind, Endpoint: c.Endpoint, Verdict: result.Inconclusive, State: result.Known}
	if c.Cause != nil {
		v.Method = c.Cause.Method
	}
	if c.Accepted != "" {
		v.State = result.Accepted
	}
	return v
}

// level returns what accepting a case would pin.
func level(c baseline.Case) []byte {
	document, _ := json.Marshal(c) // its numbers are finite
	return document
}

// verdict words an assessment. pin is the baseline's run.
func (c *watchedCase) verdict(a assessment, seen *log, pin string) result.Case {
	v := verdictOn(c.Case)
	if a.doubt != "" {
		v.Reason, v.Before, v.WorkBefore = a.doubt, c.Probes[0].Cost.LowMS, c.Probes[0].Cost.Work
		return v
	}
	a.fill(&v)
	fixedIn := ""
	isFixed := a.progress == judging.Fixed || c.FixedIn != ""
	switch {
	case !a.Verdict.Passes():
		a.fail(&v, result.Worse)
		if c.FixedIn != "" && a.role != twinRole {
			v.Reason = "it was fixed, and is back: it " + v.Reason
		}
		if c.DriftMS > 0 {
			doubtDrift(&v)
		}
	case isFixed && c.FixedIn == "" && c.mayHaveLostItsData():
		v.Reason = "it is fast now, but gets only empty lists; check the app's data, and pin again"
	case isFixed:
		v.Verdict, v.State, v.Reason = result.Pass, result.Fixed, "fixed; the gate fails if it comes back"
		fixedIn = pin
		if c.FixedIn == "" { // from now on, its new cost sets the limit
			v.Expected, v.Limit = v.After, result.Round(seen.limits.ForRequest().Above(v.After))
		}
	default:
		v.Verdict, v.Reason = result.Pass, c.whyPassed(a)
	}
	v.Level = c.level(seen, fixedIn)
	return v
}

func (c *watchedCase) whyPassed(a assessment) string {
	switch {
	case c.Accepted != "":
		return "accepted: " + c.Accepted
	case judging.GoesByMedian(c.Kind) && !c.goesByMedian():
		return "no slower when repeated; pin again to have its own cost watched too"
	case c.probes[0].timesOut():
		return "still times out, as it did in the baseline"
	case a.progress == judging.Improved:
		return "improved, but not fixed yet"
	}
	return a.whyWithinLimit()
}

// whyWithinLimit words a ruling that passes. A limit moves with the evidence, so a rise is given with what made room for it.
func (r ruling) whyWithinLimit() string {
	before, after := r.Before, r.After
	queuedMS := after.LowMS - after.MS()
	switch {
	case after.LowMS < noticeableRise*before.LowMS:
		return "no slower than when it was pinned"
	case after.LowMS >= r.LimitMS:
		return "its time varies at random, and its median is within the limit"
	case r.Growth >= noticeableRise:
		return fmt.Sprintf("within its limit, since its response is %.1f times as large", r.Growth)
	case 2*queuedMS >= after.LowMS-before.LowMS:
		return fmt.Sprintf("within its limit, since %s of its time was a wait for a busy processor", phrase.MS(queuedMS))
	case r.ExpectedMS-queuedMS >= noticeableRise*before.MS():
		return fmt.Sprintf("within its limit, since this machine is slower: unchanged, it would take %s", phrase.MS(r.ExpectedMS))
	}
	return fmt.Sprintf("takes %.1f times as long, which is within its limit", after.LowMS/before.LowMS)
}

func (r ruling) fill(v *result.Case) {
	v.Before, v.After, v.WorkBefore, v.WorkAfter = r.Before.LowMS, r.After.LowMS, r.Before.Work, r.After.Work
	v.Expected, v.Limit = result.Round(r.ExpectedMS), result.Round(r.LimitMS)
}

// fail gives a case the verdict of a ruling that does not pass. state is that of a regression.
func (r ruling) fail(v *result.Case, state string) {
	v.Verdict, v.Reason = result.Inconclusive, r.reason()
	switch {
	case !r.Verdict.Regresses():
	case r.isConfirmed():
		v.Verdict, v.State = result.Regression, state
	default:
		v.Reason += ", but the budget ended before that was confirmed; raise it"
	}
}

var subjects = map[role]string{twinRole: "its twin ", worstRole: "its worst request ", oneRequest: "one of its requests "}

// reason words a ruling that does not pass.
func (r ruling) reason() string {
	before, after := r.Before, r.After
	longer := fmt.Sprintf("takes %.1f times as long", after.LowMS/before.LowMS)
	switch {
	case r.probe.timesOut():
		longer = "times out"
	case r.Verdict.Regresses():
		longer = fmt.Sprintf("takes %.1f times as long", after.MS()/(r.ExpectedMS-after.LowMS+after.MS()))
	}
	subject := subjects[r.role]
	switch {
	case r.Verdict == judging.Hidden:
		return subject + longer + " on a machine that has become faster or quieter, which may hide a regression; pin again on this one"
	case r.Verdict == judging.Noisy:
		return subject + longer + ", and this machine is slower or busier than it was; run the gate when it is quiet"
	case r.Verdict == judging.Shared:
		return subject + longer + ", and so do other endpoints: look at the app's machine, and then at what all requests share"
	case r.Verdict == judging.Outside:
		return subject + longer + ", though not in the app's CPU time or waits: look at its machine, its disk and any proxy"
	case r.Verdict == judging.MoreWork && after.Statements > before.Statements:
		return fmt.Sprintf("%sruns %d statements instead of %d, and %s", subject, after.Statements, before.Statements, longer)
	case r.Verdict == judging.MoreWork:
		work := float64(after.Work+after.Allocations) / float64(before.Work+before.Allocations)
		return fmt.Sprintf("%sdoes %.1f times the work, and %s", subject, work, longer)
	}
	return subject + longer
}
