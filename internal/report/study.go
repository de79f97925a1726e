package report

import (
	"fmt"
	"io"
	"slices"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
)

// Comparison writes the strategies side by side.
func Comparison(w io.Writer, c *result.Comparison, style Style) error {
	p := &page{Style: style}
	p.line(bold, "%s: strategies at up to %s a run (comparison %s)", c.Campaign, phrase.Count(c.Requests, "request"), c.ID)
	if c.Status != result.Done {
		p.line(red, "Not all runs were made: it is %s.", c.Status)
	}
	p.gap()
	rows := [][]string{{"STRATEGY", "RUNS", "FINDINGS", "RANGE", "P", "EFFECT", "SLOWEST", "RANGE", "P", "EFFECT"}}
	for _, s := range c.Strategies {
		if s.Runs == 0 {
			continue
		}
		test := func(measure string) []string {
			i := slices.IndexFunc(c.Tests, func(t result.Test) bool { return t.B == s.Name && t.Measure == measure })
			if i < 0 {
				return []string{"", ""}
			}
			return []string{fmt.Sprintf("%.2g", c.Tests[i].P), fmt.Sprintf("%.2f", c.Tests[i].Effect)}
		}
		rows = append(rows, slices.Concat(
			[]string{s.Name, fmt.Sprint(s.Runs), fmt.Sprint(s.FindingsMedian), fmt.Sprintf("%v-%v", slices.Min(s.Findings), slices.Max(s.Findings))},
			test(result.MeasureFindings),
			[]string{phrase.MS(s.SlowestMSMedian), fmt.Sprintf("%.0f-%.0f", slices.Min(s.SlowestMS), slices.Max(s.SlowestMS))},
			test(result.MeasureSlowest)))
	}
	p.table("lrrrrrrrrr", true, rows)
	p.whole(faint, fmt.Sprintf("Medians. P is Mann-Whitney's, two-sided, against %s; EFFECT is the chance that a run of %[1]s does better.", c.Strategies[0].Name))
	p.gap()
	for _, verdict := range c.Verdicts {
		p.whole(plain, verdict)
	}
	p.warnings(c.Warnings)
	return p.writeTo(w)
}

// shownGenerations is how many generations of a selfcheck are listed, evenly spaced.
const shownGenerations = 8

// Selfcheck writes where the injected delays were ranked.
func Selfcheck(w io.Writer, s *result.Selfcheck, style Style) error {
	p := &page{Style: style}
	p.line(bold, "%s: %d of %d delays of %s captured, at mean rank %.1f; %d confirmed (run %s)",
		s.Campaign, s.Captured, s.Injected, phrase.MS(s.DelayMS), s.MeanRank, s.Confirmed, s.Run)
	p.line(faint, "Captured means among the first ten, leaving out the app's own findings (run %s). The best mean is %.1f.", s.Baseline, float64(s.Injected+1)/2)
	p.gap()
	rows := [][]string{{"RANK", "CONFIRMED", "DELAYED METHOD", ""}}
	for _, m := range s.Methods {
		rank := "-"
		if m.Rank > 0 {
			rank = fmt.Sprint(m.Rank)
		}
		rows = append(rows, []string{rank, map[bool]string{true: "yes", false: "no"}[m.Confirmed], phrase.Method(m.Method), Place(m.Method)})
	}
	p.table("rlll", true, rows)
	p.gap()
	rows = [][]string{{"GENERATION", "REQUESTS", "CAPTURED", "MEAN RANK"}}
	for i, g := range s.Generations {
		if i%(1+len(s.Generations)/shownGenerations) == 0 || i == len(s.Generations)-1 {
			rows = append(rows, []string{fmt.Sprint(g.Generation), phrase.Number(g.Requests), fmt.Sprint(g.Captured), fmt.Sprintf("%.1f", g.MeanRank)})
		}
	}
	p.table("rrrr", true, rows)
	p.warnings(s.Warnings)
	return p.writeTo(w)
}
