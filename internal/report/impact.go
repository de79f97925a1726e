package report

import (
	"fmt"
	"io"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
)

// Impact writes what a finding does to ordinary traffic.
func Impact(w io.Writer, i *result.Impact, style Style) error {
	p := &page{Style: style}
	p.line(bold, "[%s] %s", i.Finding.ID, Title(i.Finding))
	p.whole(plain, fmt.Sprintf("With %.3g of it a second among %v ordinary requests, their p50 is %s instead of %s, and their p99 %s instead of %s.",
		i.SlowRate, i.Rate, fineMS(i.With.P50), fineMS(i.Without.P50), fineMS(i.With.P99), fineMS(i.Without.P99)))
	p.gap()
	row := func(name string, t result.Traffic) []string {
		return []string{name, phrase.Number(t.Requests), phrase.Number(t.Errors), fineMS(t.P50), fineMS(t.P99), fineMS(t.Max)}
	}
	p.table("lrrrrr", true, [][]string{
		{"", "REQUESTS", "ERRORS", "P50", "P99", "MAX"},
		row("ordinary, alone", i.Without), row("ordinary, beside it", i.With), row("the finding", i.Slow),
	})
	p.whole(faint, fmt.Sprintf("Open-loop reads of %s for %v s, half of that with the finding; one-sided Mann-Whitney p = %.2g.", phrase.Count(len(i.Endpoints), "endpoint"), i.Seconds, i.P))
	p.warnings(i.Warnings)
	return p.writeTo(w)
}
