package confirm

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/gaprof/gaprof/internal/experiment"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// turn is what a suspect would have done next. Its check is nil if there is nothing.
type turn struct {
	check check
	// rate is the harm that it may prove, in seconds, for each share of the remaining budget that it takes.
	rate float64
}

// What a check costs, in sendings of its slow request and of an ordinary one.
const (
	countedPrice, timedPrice = 5, 12
	// A follow-up sends whole sequences, or several at once.
	followUpPrice = 100
	// A time-out is sent less often than that, but the app may work on for minutes, and nothing can be measured meanwhile.
	timeoutPrice, runawayPrice = 40, 4000
	// checkOverhead stands for what a finding takes beside its sendings, such as plans. So of two equal contrasts, the slower comes first.
	checkOverhead = time.Second
)

const (
	// An input that has a finding is slow for that reason, and only sometimes for a second one.
	knownInputDiscount = 16
	// workPerStatement is how many times its own cost a repeated statement may stand for. The app works for each row too.
	workPerStatement = 50
)

// nextTurn returns the check that a suspect needs next, and what it is worth.
func (p *Prover) nextTurn(s *suspect) turn {
	if s.Constant && p.Builds == nil {
		return turn{} // Polish notes it
	}
	p.settleShown(s)
	var turns []turn
	if c, ok := p.next(s); ok && s.misses() < s.missLimit {
		price := timedPrice
		if c.Counted {
			price = countedPrice
		}
		turns = append(turns, turn{p.checking(aloneCheck, c), p.rate(s, c, price)})
	} else if i := slices.IndexFunc(s.verdicts, func(v verdict) bool { return v.ruling == noTwin }); i >= 0 && !s.isFollowedUp {
		turns = append(turns, turn{p.followUp, p.rate(s, s.verdicts[i].c, followUpPrice)})
	} else if fell := s.notRepeated(); len(fell) > 0 && !s.isFollowedUp {
		turns = append(turns, turn{p.followUp, p.rate(s, fell[0], followUpPrice)})
	}
	// A case that ends shows the same cause for less, so one of those comes first.
	isFirst := s.checked(aloneCheck) == 0 && len(turns) > 0 && len(s.notRepeated()) == 0
	if c, ok := p.nextTimeout(s); ok && !isFirst {
		price := timeoutPrice
		if c.Unfinished {
			price = runawayPrice
		}
		turns = append(turns, turn{p.checking(timeoutCheck, c), p.rate(s, c, price)})
	}
	if len(turns) == 0 {
		return turn{}
	}
	return slices.MaxFunc(turns, func(a, b turn) int { return cmp.Compare(a.rate, b.rate) })
}

// checking returns the check that examines one case.
func (p *Prover) checking(name checkName, c mining.Case) check {
	return func(r *experiment.Runner, s *suspect) verdict { return p.examine(p.newReproducer(r, s, c)).of(name, c) }
}

// rate is that of a turn which sends a case so many times. Whichever part of the budget is scarcer sets its price.
func (p *Prover) rate(s *suspect, c mining.Case, sendings int) float64 {
	requests, left := p.Lab.Left()
	length := len(p.Workload.Chain(c.Prefix))
	took := checkOverhead + time.Duration(sendings)*(c.Served+time.Duration(2*length-1)*s.usual)
	if p.Sampling != nil && s.Method == nil {
		took += 2 * max(p.Sampling.Window, c.Served)
	}
	share := max(float64(sendings*2*length)/float64(max(1, requests)), float64(took)/float64(max(1, left)))
	return p.harm(s, c).Seconds() * p.promise(s, c) / share
}

// harm is about what a suspect adds to a request at worst. The case that is cheapest to prove may show only a part of that.
func (p *Prover) harm(s *suspect, chosen mining.Case) (most time.Duration) {
	for _, c := range s.Cases {
		if c.Row != chosen.Row && (!p.isCredible(s, c) || c.Outcome == traces.TimedOut || p.covering(s, c) != nil) {
			continue
		}
		extra := c.Cost
		if !s.Constant {
			extra -= s.Baseline
		}
		if s.Site != "" && c.Counted {
			extra += min(time.Duration(c.Share*float64(max(0, c.Served-s.usual-extra))), workPerStatement*extra)
		}
		most = max(most, extra)
	}
	return most
}

// isCredible reports whether a case is unlikely to be a stall: counts bear it out, or one method or statement had a second of it.
func (p *Prover) isCredible(s *suspect, c mining.Case) bool {
	return c.Counted || (s.Method != nil && c.Cost >= p.policy.Expensive)
}

// promise is how likely a case is to end in a new finding, from 0 to 1. It falls with each verdict on its suspect,
// so that variations of one cause do not use up the budget of the others.
func (p *Prover) promise(s *suspect, c mining.Case) float64 {
	halvings := 2*s.settled() + s.misses()
	if !p.isCredible(s, c) && c.Outcome != traces.TimedOut {
		halvings++
	}
	// The time outside statements is often the app's work on what they return, and naming it takes two profiles.
	if s.Site == "" && p.table.Exact() && !p.table.Traced() {
		halvings += 2
	}
	// A line that a finding lists may add only one more input to it.
	if i := slices.IndexFunc(p.Findings, func(f result.Finding) bool { return names(f, s, c) }); i >= 0 {
		halvings += 1 + len(p.Findings[i].Also)
	}
	promise := math.Exp2(-float64(halvings))
	if !p.table.Traced() && p.hasKnownInput(c.Request()) {
		promise /= knownInputDiscount
	}
	return promise
}

// names reports whether a finding has a case's cause, as far as the case shows one: its statement from the same line, or its method.
func names(f result.Finding, s *suspect, c mining.Case) bool {
	if s.Site != "" {
		return slices.ContainsFunc(f.SQL, func(listed result.Statement) bool {
			return listed.Statement == c.SQL && listed.Site != nil && s.IsAt(listed.Site.File, listed.Site.Line)
		})
	}
	return s.Method != nil && nameOf(f.Method) == s.Method.Name && (!isToldByInputs(f) || (f.Recipe.InSQL && f.SQL[0].Statement == c.SQL))
}

// input is a slow request, with the keys that make it so.
type input struct {
	request workload.Request
	keys    []string
}

// hasKnownInput reports whether a request has the values of a finding, or of one of the other inputs that lead to a finding's cause.
func (p *Prover) hasKnownInput(r workload.Request) bool {
	has := func(known input) bool {
		return known.request.Endpoint == r.Endpoint && p.Workload[r.Endpoint].Resembles(r, known.request, known.keys)
	}
	return slices.ContainsFunc(p.otherInputs, has) || slices.ContainsFunc(p.Findings, func(f result.Finding) bool {
		return len(f.Recipe.Slow) > 0 && len(f.Parameters) > 0 && has(input{f.Recipe.Slow.Last(), f.Parameters})
	})
}
