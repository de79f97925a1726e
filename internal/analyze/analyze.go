// Package analyze ranks methods from traces that were recorded elsewhere: OTLP JSON files and
// GA-Prof's logs. It streams them into a bounded sample, which mining treats as a run's requests.
package analyze

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gaprof/gaprof/internal/engine"
	"github.com/gaprof/gaprof/internal/fault"
	"github.com/gaprof/gaprof/internal/phrase"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/mining"
	"github.com/gaprof/gaprof/traces"
	"github.com/gaprof/gaprof/workload"
)

// threshold is a campaign's default. Here it only says what is always slow.
var threshold = mining.Threshold{Gap: 8 * time.Millisecond, Ratio: 2}

// maxNotes bounds the methods that are listed as always slow.
const maxNotes = 50

// analysis gathers the traces of all files.
type analysis struct {
	result.Analysis
	sample *sample
	logs   *logReader
	spans  *spanReader
}

// Files analyses the traces of some files together. What cannot be read is counted and left out.
func Files(ctx context.Context, paths []string, frames source.Frames) (*result.Analysis, error) {
	a := &analysis{sample: newSample(), spans: newSpanReader(frames)}
	a.logs, a.Input.Files = newLogReader(frames, a.sample), paths
	a.Run = result.Run{
		Format: result.Format, Traced: true, Threshold: result.Threshold{MS: result.MS(threshold.Gap), Ratio: threshold.Ratio},
		Summary: result.Summary{
			ID: engine.NewID(), Campaign: filepath.Base(paths[0]), Strategy: "recorded", Status: result.Done, Started: time.Now().UTC().Truncate(time.Millisecond),
		},
		Findings: []result.Finding{}, Unconfirmed: []result.Note{}, Notes: []result.Note{}, Off: []result.Off{}, Warnings: []string{},
	}
	if len(paths) > 1 {
		a.Campaign += fmt.Sprintf(" and %d more", len(paths)-1)
	}
	for _, path := range paths {
		if err := a.read(ctx, path); err != nil {
			return nil, err
		}
	}
	if lost := a.spans.finish(a.sample); lost > 0 {
		a.Input.Dropped += lost
		a.warn("dropped %s: repeated, nested too deeply, or in a circle of parents", phrase.Count(lost, "span"))
	}
	if len(a.sample.endpoints) == 0 {
		return nil, fault.Input("%s", strings.Join(append([]string{"no trace could be read from " + strings.Join(paths, ", ")}, a.Warnings...), "\n"))
	}
	a.rank()
	a.Seconds = result.Round(time.Since(a.Started).Seconds())
	return &a.Analysis, nil
}

func (a *analysis) warn(format string, args ...any) {
	a.Warnings = append(a.Warnings, fmt.Sprintf(format, args...))
}

func (a *analysis) rank() {
	table := mining.NewTable(len(a.sample.endpoints), threshold)
	table.KeepShared()
	var names []string
	kept := 0
	for i, e := range a.sample.endpoints {
		for _, m := range slices.Concat(e.slowest, e.random) {
			table.Add(workload.Sequence{{Endpoint: i}}, []traces.Measurement{m})
			kept++
		}
		e.slowest, e.random = nil, nil
		names, a.Coverage = append(names, e.Endpoint), append(a.Coverage, e.Coverage)
		a.Requests.Sent, a.Requests.Useful, a.SlowestMS = a.Requests.Sent+e.Sent, a.Requests.Useful+e.Useful, max(a.SlowestMS, e.SlowestMS)
	}
	a.Input.Traces, a.Methods = a.Requests.Sent, table.Methods()
	if kept < a.Input.Traces {
		a.warn("the clusters and the ranking rest on %d of the %d traces: the slowest of each endpoint, and a random sample of the others", kept, a.Input.Traces)
	}
	found := table.Analyse()
	engine.Describe(&a.Run, found, names)
	for _, s := range found.Suspects {
		if s.Constant && s.Method != nil {
			text := fmt.Sprintf("about this long in each trace, of which it has %s", phrase.Number(a.Coverage[s.Endpoint].Sent))
			a.Notes = append(a.Notes, result.Note{Kind: result.AlwaysSlow, Endpoint: names[s.Endpoint], Method: s.Method, MS: result.MS(s.Baseline), Text: text})
		}
	}
	slices.SortStableFunc(a.Notes, func(x, y result.Note) int { return cmp.Compare(y.MS, x.MS) })
	a.Notes = a.Notes[:min(len(a.Notes), maxNotes)]
}
