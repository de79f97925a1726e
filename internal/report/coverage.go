package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
)

// untestedReasons words why an endpoint was not tested.
var untestedReasons = map[string]string{
	result.NeverSent: "never sent", result.SentOnce: "sent only once", result.Denied: "access denied", result.RateLimited: "rate limit, 429",
	result.Writes: "switched off, since it writes",
}

// AllClear returns what a run without findings may claim, or "" if it may claim nothing.
func AllClear(run *result.Run) string {
	hasCandidates := len(run.Findings)+len(run.Unconfirmed) > 0 ||
		slices.ContainsFunc(run.Notes, func(n result.Note) bool { return n.Kind == result.Proportional || n.Kind == result.NoTwin })
	if run.Status != result.Done || hasCandidates {
		return ""
	}
	than, inputs := "its twin", "no input"
	if run.Against != "" {
		than = "on " + run.Against
	}
	if slices.ContainsFunc(run.Coverage, func(c result.Coverage) bool { return len(c.Untried) > 0 }) {
		inputs = "no input that was tried"
	}
	if tested := countTested(run); tested < len(run.Coverage) {
		inputs = fmt.Sprintf("on %s of %s, %s", phrase.Number(tested), phrase.Count(len(run.Coverage), "endpoint"), inputs)
	}
	return fmt.Sprintf("%s costs %s more than %s", inputs, phrase.MS(run.Threshold.MS), than)
}

// CoverageGap says why a run shows nothing about an endpoint, or is "" if it does.
func CoverageGap(c result.Coverage) string {
	switch {
	case c.Untested() != "":
		return fmt.Sprintf("not tested (%s)", untestedReasons[c.Untested()])
	case c.Useful == 0:
		return "no useful response to " + phrase.Count(c.Sent, "request")
	}
	return ""
}

func countTested(run *result.Run) (n int) {
	for _, c := range run.Coverage {
		if CoverageGap(c) == "" {
			n++
		}
	}
	return n
}

// maxCauses fit on a screen. The JSON and the page have all.
const maxCauses = 20

// coverageGaps has a line for each reason why the run shows nothing about some endpoints,
// and one for each endpoint whose failure has a known cause.
func coverageGaps(run *result.Run) (lines []string) {
	const useless = "never answered usefully"
	var reasons, causes []string
	endpoints := map[string][]string{}
	for _, c := range run.Coverage {
		reason, name := CoverageGap(c), c.Endpoint
		if reason == "" {
			continue
		}
		if c.Why != "" && len(causes) < maxCauses {
			causes = append(causes, fmt.Sprintf("%s: %s", c.Endpoint, c.Why))
		}
		if c.Untested() == "" {
			reason, name = useless, fmt.Sprintf("%s (%s)", name, phrase.Count(c.Sent, "request"))
		}
		if endpoints[reason] == nil {
			reasons = append(reasons, reason)
		}
		endpoints[reason] = append(endpoints[reason], name)
	}
	for _, reason := range reasons {
		lines = append(lines, reason+": "+phrase.List(endpoints[reason]))
	}
	return append(lines, causes...)
}

// coverage says what "nothing found" rests on.
func (p *page) coverage(run *result.Run) {
	p.line(bold, "Covered")
	var slowest result.Coverage
	var untried []string
	useful := 0
	for _, c := range run.Coverage {
		if c.SlowestMS > slowest.SlowestMS {
			slowest = c
		}
		if c.Untested() == "" && len(c.Untried) > 0 {
			untried = append(untried, c.Endpoint+" "+strings.Join(c.Untried, " "))
		}
		useful += min(1, c.Useful)
	}
	p.line(plain, "    %d of %s answered usefully, in %s", useful, phrase.Count(len(run.Coverage), "endpoint"), phrase.Count(run.Requests.Useful, "request"))
	gaps := coverageGaps(run)
	for _, gap := range gaps {
		p.line(plain, "    %s", gap)
	}
	if untried != nil {
		p.line(plain, "    never tried: %s", strings.Join(untried, "; "))
	} else if gaps == nil && run.Status != result.Running {
		p.line(plain, "    every choice and both ends of every range were tried")
	}
	if len(run.Off) > 0 {
		p.line(plain, "    not sent: %s, such as %s (%s)", phrase.Count(len(run.Off), "endpoint"), run.Off[0].Endpoint, run.Off[0].Reason)
	}
	if run.Methods > 0 {
		p.line(plain, "    %s reached", phrase.Count(run.Methods, "method"))
	} else if !run.Traced {
		p.line(plain, "    no methods, since the campaign has no `traces`")
	}
	if slowest.Sent > 0 {
		p.line(plain, "    slowest request: %s, %s", phrase.MS(slowest.SlowestMS), slowest.Endpoint)
	}
}
