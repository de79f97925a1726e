package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"

	"gonum.org/v1/gonum/stat"

	"github.com/gaprof/gaprof/internal/bench/subject"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/stats"
)

// score is one run, set against its subject's answers.
type score struct {
	confirmed, deep float64
	slowestMS       float64
	// searched counts the requests that did not go to confirmation.
	searched int
	// missed has the kinds of the causes that were not confirmed, and wrong the findings that name no cause.
	missed, wrong []string
}

func judge(sub *subject.Subject, run *result.Run) score {
	s := score{slowestMS: run.SlowestMS, searched: run.Clusters.Slow + run.Clusters.Fast}
	// Without traces, a finding is right if its endpoint has a cause.
	names := func(f result.Finding, cause subject.Cause) bool {
		if !run.Traced {
			return f.Endpoint == cause.Endpoint
		}
		return f.Method != nil && f.Method.Name == cause.Method
	}
	for _, cause := range sub.Causes {
		if !slices.ContainsFunc(run.Findings, func(f result.Finding) bool { return names(f, cause) }) {
			kind := cause.Kind
			if slices.ContainsFunc(slices.Concat(run.Unconfirmed, run.Notes), func(n result.Note) bool { return n.Endpoint == cause.Endpoint }) {
				kind += " (seen)"
			}
			s.missed = append(s.missed, kind)
			continue
		}
		s.confirmed++
		if cause.Deep {
			s.deep++
		}
	}
	for _, f := range run.Findings {
		if !slices.ContainsFunc(sub.Causes, func(cause subject.Cause) bool { return names(f, cause) }) {
			s.wrong = append(s.wrong, fmt.Sprintf("%s %v %s, %v ms against %v %s", f.Endpoint, f.Method, f.Kind, f.Slow.MedianMS, f.Fast.MedianMS, f.Difference))
		}
	}
	return s
}

func (s score) String() string {
	return fmt.Sprintf("%v confirmed, %d requests searched, slowest %.0f ms, missed %q, false %q", s.confirmed, s.searched, s.slowestMS, s.missed, s.wrong)
}

// summarize prints a line for each strategy, with one-sided tests of the first against it.
func (s settings) summarize(out io.Writer, scores [][]score) {
	column := func(strategy int, of func(score) float64) (values []float64) {
		for _, bySubject := range scores {
			values = append(values, of(bySubject[strategy]))
		}
		return values
	}
	confirmedOf, deepOf := func(s score) float64 { return s.confirmed }, func(s score) float64 { return s.deep }
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "strategy\tmedian\tmean\trange\tp\tdeep\tp\tfalse\tslowest ms\tmissed")
	for i, name := range s.strategies {
		confirmed, deep, missed, wrong := column(i, confirmedOf), column(i, deepOf), map[string]int{}, 0
		for _, bySubject := range scores {
			for _, kind := range bySubject[i].missed {
				missed[kind]++
			}
			wrong += len(bySubject[i].wrong)
		}
		var kinds string
		for _, kind := range slices.Sorted(maps.Keys(missed)) {
			kinds += fmt.Sprintf("%s %d; ", kind, missed[kind])
		}
		fmt.Fprintf(table, "%s\t%v\t%.2f\t%v-%v\t%.2g\t%.2f\t%.2g\t%d\t%.0f\t%s\n", name,
			stats.Median(confirmed), stat.Mean(confirmed, nil), slices.Min(confirmed), slices.Max(confirmed), stats.PGreater(column(0, confirmedOf), confirmed),
			stat.Mean(deep, nil), stats.PGreater(column(0, deepOf), deep), wrong, stats.Median(column(i, func(s score) float64 { return s.slowestMS })), kinds)
	}
	_ = table.Flush() // standard output has nowhere to complain
}
