package html

import (
	"slices"

	"github.com/gaprof/gaprof/internal/report/html/chart"
	"github.com/gaprof/gaprof/internal/result"
)

// Run is the page of a run.
type Run struct {
	*result.Run
	// Link is the page's address, and FindingLink followed by an id that of a finding's page.
	Link, FindingLink string
	// Gate is nil if the run had none.
	Gate *result.Gate
}

// Pages returns the pages of the run's findings.
func (r Run) Pages() []Finding {
	pages := make([]Finding, len(r.Findings))
	for i, f := range r.Findings {
		pages[i] = Finding{Finding: f, Run: r, Link: r.FindingLink + f.ID, Case: r.caseOf(f.ID)}
		if e := r.Explanations[f.ID]; e != nil && (e.Run == r.ID || e.Describes(f)) {
			pages[i].Explanation = e
		} else {
			pages[i].Stale = e
		}
		if i > 0 {
			pages[i].Previous, pages[i-1].Next = pages[i-1].Link, pages[i].Link
		}
	}
	return pages
}

// Longest is the time of the slowest finding.
func (r Run) Longest() (ms float64) {
	for _, f := range r.Findings {
		ms = max(ms, f.WorstSide().MedianMS)
	}
	return ms
}

// SlowestMember is the greatest score in any component.
func (r Run) SlowestMember() (ms float64) {
	for _, c := range r.Components {
		for _, m := range c.Methods {
			ms = max(ms, m.Score)
		}
	}
	return ms
}

// Estimate goes before each time of a method.
func (r Run) Estimate() string {
	if r.Source.HasEstimates() {
		return "~"
	}
	return ""
}

// RankingRow is a ranked method, with the colour of its line in the chart and the link to the finding that blames it, if any.
type RankingRow struct {
	result.Ranked
	Colour, Link string
}

// RankingRows returns the ranking in two parts: the first screenful, and the rest.
func (r Run) RankingRows() (parts struct{ First, Rest []RankingRow }) {
	for i, ranked := range r.Ranking {
		row := RankingRow{Ranked: ranked}
		if n := slices.IndexFunc(r.Findings, func(f result.Finding) bool { return f.Method != nil && f.Method.Name == ranked.Method.Name }); n >= 0 {
			row.Link = r.FindingLink + r.Findings[n].ID
		}
		if i < chart.Colours {
			row.Colour = chart.Colour(i)
			parts.First = append(parts.First, row)
		} else {
			parts.Rest = append(parts.Rest, row)
		}
	}
	return parts
}

// Flame is the tree of the run's slowest request. The run must have a profile.
func (r Run) Flame() chart.Flame { return chart.Flame{Tree: r.Profile.Tree, Estimate: r.Estimate()} }

// ProfiledSide has the requests of the run's profile.
func (r Run) ProfiledSide() result.Side { return result.Side{Requests: r.Profile.Requests} }

// Page returns that of a finding, or nil if the run has none of that id.
func (r Run) Page(id string) *Finding {
	if i := slices.IndexFunc(r.Findings, func(f result.Finding) bool { return f.ID == id }); i >= 0 {
		return &r.Pages()[i]
	}
	return nil
}
