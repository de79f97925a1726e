package html

import (
	"cmp"
	"slices"

	"github.com/gaprof/gaprof/internal/result"
)

// CaseRow is a gate's case. Link is empty unless it is one of the run's findings.
type CaseRow struct {
	result.Case
	Link string
	// Gate is the one that judged it.
	Gate *result.Gate
}

// Badge is the one word that says how the case stands.
func (c CaseRow) Badge() string {
	switch {
	case c.Verdict == result.Inconclusive:
		return c.Verdict
	case c.State != result.Known:
		return c.State
	case c.Gate.Pinned:
		return result.Pinned
	}
	return c.Verdict
}

// subjects name the kinds of case that are about an endpoint.
var subjects = map[string]string{
	result.WholeEndpoint: "ordinary requests",
	result.SomeInputs:    "some inputs",
	result.Stalls:        "requests that stall",
	result.Errors:        "requests that fail",
}

// Subject says in plain words what the case watches.
func (c CaseRow) Subject() string {
	if slices.Contains(result.FindingKinds, c.Kind) {
		return "finding"
	}
	return cmp.Or(subjects[c.Kind], "slow request")
}

// CaseRows returns the gate's cases in two parts: those that are news or were excused, and those that passed as before. The run must have a gate.
func (r Run) CaseRows() (parts struct{ News, Rest []CaseRow }) {
	for _, c := range r.Gate.Cases {
		row := CaseRow{Case: c, Gate: r.Gate}
		if slices.ContainsFunc(r.Findings, func(f result.Finding) bool { return f.ID == c.Finding }) {
			row.Link = r.FindingLink + c.Finding
		}
		if c.Verdict != result.Pass || c.State == result.Fixed || c.State == result.Accepted {
			parts.News = append(parts.News, row)
		} else {
			parts.Rest = append(parts.Rest, row)
		}
	}
	return parts
}

// GateWarnings returns those that are not the run's too.
func (r Run) GateWarnings() []string {
	return slices.DeleteFunc(slices.Clone(r.Gate.Warnings), func(w string) bool { return slices.Contains(r.Warnings, w) })
}

func (r Run) caseOf(finding string) *result.Case {
	if r.Gate == nil {
		return nil
	}
	if i := slices.IndexFunc(r.Gate.Cases, func(c result.Case) bool { return c.Finding == finding }); i >= 0 {
		return &r.Gate.Cases[i]
	}
	return nil
}
