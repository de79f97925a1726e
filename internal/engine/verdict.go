package engine

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/measure"
	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

const (
	// A run ends when all of its responses were errors, after hopeless requests and hopelessEach for each endpoint.
	hopeless, hopelessEach = 200, 10
	// A run ends when useful responses stay away for usualGaps times their usual gap. Chance does that once in e^50 gaps.
	usualGaps = 50
)

// ErrUntested says that a run found nothing, but did not test enough to call the app clear.
var ErrUntested = errors.New("nothing was found, but")

// lockable is a Lab with a login that can be lost.
type lockable interface{ Lockout() measure.Lockout }

// underTest returns the lab of the app that the run is about.
func (l *countingLab) underTest() Lab {
	if pair, ok := l.Lab.(*pairLab); ok {
		return pair.later
	}
	return l.Lab
}

// isOff reports whether the lab has switched an endpoint off, because it writes.
func (l *countingLab) isOff(e *workload.Endpoint) bool {
	lab, ok := l.underTest().(interface{ IsOff(*workload.Endpoint) bool })
	return ok && lab.IsOff(e)
}

func (l *countingLab) lockout() measure.Lockout {
	if lab, ok := l.underTest().(lockable); ok {
		return lab.Lockout()
	}
	return measure.Lockout{}
}

// concludeCoverage notes what the run did not try, and why an endpoint was not tested.
func (l *countingLab) concludeCoverage() {
	l.noteUntried()
	lockout, closed := l.lockout(), map[string]bool{}
	for _, name := range slices.Concat(lockout.Lost, lockout.Never) {
		closed[name] = true
	}
	for i := range l.coverage {
		c := &l.coverage[i]
		denials, limited := c.Statuses[http.StatusUnauthorized]+c.Statuses[http.StatusForbidden], c.Statuses[http.StatusTooManyRequests]
		switch {
		case l.isOff(l.workload[i]):
			c.NotTested = result.Writes
		case c.Sent == 0:
			c.NotTested = result.NeverSent
		case closed[c.Endpoint], c.Useful == 0 && denials > 0:
			c.NotTested = result.Denied
		case limited > 0 && (c.Useful == 0 || len(c.Untried) > 0):
			c.NotTested = result.RateLimited
		case c.Sent == 1 && len(l.workload[i].Parameters) > 0:
			c.NotTested = result.SentOnce
		default:
			c.NotTested = ""
		}
	}
}

// verdict says why a run that has spent its budget is inconclusive, and is nil if it is not.
func (l *countingLab) verdict(findings int) error {
	if err := l.lockout().Err(); err != nil || findings > 0 {
		return err
	}
	var useless []string
	untested := map[string][]string{}
	for _, c := range l.coverage {
		if c.Useful == 0 {
			useless = append(useless, c.Endpoint)
		}
		// An endpoint that is off is no gap in the run, whether the campaign or the run has switched it off.
		if c.NotTested != "" && c.NotTested != result.Writes {
			untested[c.NotTested] = append(untested[c.NotTested], c.Endpoint)
		}
	}
	all := phrase.Count(len(l.coverage), "endpoint")
	switch {
	case len(useless) == len(l.coverage):
		return l.nothingUseful()
	case len(untested) > 0:
		count, reasons := 0, ""
		for _, why := range slices.Sorted(maps.Keys(untested)) {
			count += len(untested[why])
			reasons += "\n  " + fmt.Sprintf(remedies[why], phrase.List(untested[why]))
		}
		return fmt.Errorf("%w %s of %s went untested:%s", ErrUntested, phrase.Number(count), all, reasons)
	case 2*len(useless) > len(l.coverage):
		return fmt.Errorf("%w %s of %s gave no useful response: %s; `gaprof check` says what to fix", ErrUntested, phrase.Number(len(useless)), all, phrase.List(useless))
	}
	return nil
}

// remedies say what to do about endpoints that were not tested, by the reason.
var remedies = map[string]string{
	result.NeverSent:   "never sent: %s; raise the budget, or see `gaprof check` if they lack a saved value",
	result.SentOnce:    "sent only once: %s; raise the budget, or narrow the run with --only",
	result.Denied:      "access denied: %s; give the login the right to them, or `exclude` them",
	result.RateLimited: "held back by a rate limit (429): %s; lift it, or `exclude` them",
}

// isHopeless reports whether every endpoint has had its chances, and all were errors.
func (l *countingLab) isHopeless() bool {
	return !l.responded && l.Spent().Requests >= max(hopeless, hopelessEach*len(l.workload))
}

func (l *countingLab) noteDrought(steps []traces.Measurement) {
	for _, m := range steps {
		if m.Outcome == traces.Useful {
			l.searched, l.fruitful, l.drought = l.searched+1, l.fruitful+1, 0
		} else if m.Outcome != traces.Skipped {
			l.searched, l.drought = l.searched+1, l.drought+1
		}
	}
}

// hasDriedUp reports whether useful responses have stayed away for far longer than their earlier rate explains, as behind a maintenance page.
func (l *countingLab) hasDriedUp() bool {
	return l.fruitful >= usualGaps && l.drought >= max(2*hopeless, usualGaps*(l.searched-l.drought)/l.fruitful)
}

func (l *countingLab) nothingUseful() error {
	statuses := map[int]int{}
	for _, c := range l.coverage {
		for status, count := range c.Statuses {
			statuses[status] += count
		}
	}
	var counts []string
	for _, status := range slices.Sorted(maps.Keys(statuses)) {
		what := fmt.Sprint("status ", status)
		switch {
		case status == 0:
			what = "no response"
		case status < http.StatusMultipleChoices:
			what += " with an empty or unexpected body"
		case http.StatusText(status) != "":
			what += " " + http.StatusText(status)
		}
		counts = append(counts, phrase.Count(statuses[status], "request")+" got "+what)
	}
	if counts == nil {
		return errors.New("the budget ended before any request of the campaign was sent; raise it")
	}
	if len(l.lockout().Never) > 0 {
		return fmt.Errorf("nothing useful answered, and the app asks for a login (%s); check the credentials with `gaprof check`", strings.Join(counts, ", "))
	}
	return fmt.Errorf("nothing useful answered (%s); `gaprof check` says what to fix", strings.Join(counts, ", "))
}
