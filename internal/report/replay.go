package report

import (
	"fmt"
	"io"

	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
)

// Replay writes the verdict on a finding that was measured again.
func Replay(w io.Writer, r result.Replay, style Style) error {
	p, f := &page{Style: style}, r.Finding
	row := func(name string, then, now result.Side, text string) []string {
		return []string{name, sideTime(then), sideTime(now), text}
	}
	rows := [][]string{{"", "THEN", "NOW", ""}, row("slow", f.Slow, r.Slow, phrase.Clip(sequence(r.Slow.Requests), 120))}
	change := fmt.Sprintf("from %s to %s", sideTime(f.Slow), sideTime(r.Slow))
	if r.Worst != nil {
		rows = append(rows, row("worst", *f.Worst, *r.Worst, phrase.Clip(sequence(r.Worst.Requests), 120)))
		change = fmt.Sprintf("from %s to %s at worst", sideTime(*f.Worst), sideTime(*r.Worst))
	}
	samples := fmt.Sprintf("Median of %s", phrase.Count(r.Slow.N, "fresh sample"))
	if f.HasTwin() {
		rows = append(rows, row("twin", f.Fast, r.Fast, f.Difference))
		samples = fmt.Sprintf("Medians of %d and %d fresh samples, p = %.2g", r.Slow.N, r.Fast.N, r.P)
	}
	switch r.Verdict {
	case result.Fixed:
		p.line(green, "Fixed: [%s] %s", f.ID, Title(f))
		p.whole(plain, "It has improved, "+change+".")
	case result.Improved:
		p.line(bold, "Improved: [%s] %s", f.ID, Title(f))
		p.whole(plain, "It has improved, "+change+", but is not fixed yet.")
	default:
		p.line(red, "Still slow: [%s] %s", f.ID, Title(f))
	}
	p.table("lrrl", true, rows)
	if r.Verdict != result.Fixed {
		p.advice(f.Advice)
	}
	p.line(faint, "%s", samples)
	if note := machineNote(f.Machine, r.Machine); note != "" {
		p.whole(faint, note)
	}
	return p.writeTo(w)
}

func sideTime(side result.Side) string {
	if side.TimedOut {
		return "over " + phrase.MS(side.MedianMS)
	}
	return phrase.MS(side.MedianMS)
}

// machineNote says how the machine has changed, if that is enough to show in the times.
func machineNote(then, now *result.Machine) string {
	const noticeable = 1.3
	switch {
	case then == nil || now == nil:
		return ""
	case then.MedianMS >= noticeable*now.MedianMS:
		return fmt.Sprintf("This machine is %.1f times as fast as it was during the run. The verdict allows for that.", then.MedianMS/now.MedianMS)
	case now.MedianMS >= noticeable*then.MedianMS:
		return fmt.Sprintf("This machine is %.1f times as slow as it was during the run, which can hide an improvement.", now.MedianMS/then.MedianMS)
	}
	return ""
}
