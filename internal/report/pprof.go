package report

import (
	"fmt"
	"io"
	"math"

	"github.com/google/pprof/profile"

	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
)

// Pprof writes the call tree of one slow request of each finding, and of its twin, with the labels finding and endpoint.
// A run without findings has its slowest request instead, or else its ranking.
func Pprof(w io.Writer, run *result.Run) error {
	p := &pprofBuilder{locations: map[string]*profile.Location{}, Profile: &profile.Profile{
		DefaultSampleType: "slow", TimeNanos: run.Started.UnixNano(),
		Comments: []string{Clean(fmt.Sprintf("gaprof run %s of %s", run.ID, run.Campaign))},
		// The mapping tells pprof that there is no program to look up names in.
		Mapping: []*profile.Mapping{{ID: 1, HasFunctions: true, HasFilenames: true, HasLineNumbers: true}},
	}}
	for _, name := range []string{"slow", "twin", "extra"} {
		p.SampleType = append(p.SampleType, &profile.ValueType{Type: name, Unit: "nanoseconds"})
	}
	for _, f := range run.Findings {
		tree := f.Tree
		if len(tree) == 0 {
			for i, m := range append([]*traces.Method{{Name: f.Endpoint}}, f.Path...) {
				tree = append(tree, result.Frame{Method: m, Parent: i - 1, SlowMS: f.Slow.MedianMS, FastMS: f.Fast.MedianMS})
			}
		}
		p.add(tree, map[string][]string{"finding": {f.ID}, "endpoint": {Clean(f.Endpoint)}})
	}
	if len(p.Sample) == 0 && run.Profile != nil {
		p.add(run.Profile.Tree, map[string][]string{"endpoint": {Clean(run.Profile.Endpoint)}})
	}
	if len(p.Sample) == 0 {
		for _, r := range run.Ranking {
			p.add([]result.Frame{{Method: r.Method, Parent: -1, SlowMS: r.Score}}, nil)
		}
	}
	return p.Write(w)
}

type pprofBuilder struct {
	*profile.Profile
	locations map[string]*profile.Location
}

// add makes a sample of each frame's own time.
func (p *pprofBuilder) add(tree []result.Frame, labels map[string][]string) {
	own, stacks := make([]result.Frame, len(tree)), make([][]*profile.Location, len(tree))
	for i, frame := range tree {
		own[i], stacks[i] = frame, []*profile.Location{p.location(frame.Method)}
		if frame.Parent >= 0 {
			own[frame.Parent].SlowMS -= frame.SlowMS
			own[frame.Parent].FastMS -= frame.FastMS
			stacks[i] = append(stacks[i], stacks[frame.Parent]...)
		}
	}
	nanoseconds := func(ms float64) int64 { return int64(math.Round(max(0, ms) * 1e6)) }
	for i, frame := range own {
		if slow, twin := nanoseconds(frame.SlowMS), nanoseconds(frame.FastMS); slow+twin > 0 {
			p.Sample = append(p.Sample, &profile.Sample{Location: stacks[i], Value: []int64{slow, twin, slow - twin}, Label: labels})
		}
	}
}

func (p *pprofBuilder) location(m *traces.Method) *profile.Location {
	if p.locations[m.Name] == nil {
		id := uint64(len(p.Location) + 1)
		function := &profile.Function{ID: id, Name: Clean(m.Name), Filename: Clean(m.File), StartLine: int64(m.Line)}
		p.locations[m.Name] = &profile.Location{ID: id, Mapping: p.Mapping[0], Line: []profile.Line{{Function: function, Line: int64(m.Line)}}}
		p.Function, p.Location = append(p.Function, function), append(p.Location, p.locations[m.Name])
	}
	return p.locations[m.Name]
}
