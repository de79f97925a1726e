package html

import (
	"cmp"
	"slices"

	"github.com/gaprof/gaprof/internal/curl"
	"github.com/gaprof/gaprof/internal/report/html/chart"
	"github.com/gaprof/gaprof/internal/result"
	"github.com/gaprof/gaprof/traces"
)

// Finding is the page of a finding in one run.
type Finding struct {
	result.Finding
	Run Run
	// Link is the page's address. Previous and Next are those of its neighbours, or empty.
	Link, Previous, Next string
	// Case is the gate's verdict on the finding, or nil.
	Case *result.Case
	// Explanation is nil unless one is stored that still describes the finding. Stale is one that does not.
	Explanation, Stale *result.Explanation
}

// Earlier counts the requests that are sent before the slow one.
func (f Finding) Earlier() int { return max(0, len(f.Slow.Requests)-1) }

// Callers returns the last methods on the way to the finding's own. A fix may belong in one of them.
func (f Finding) Callers() []*traces.Method {
	const shown = 2
	// Each block of a Ruby method is a frame of that method.
	path := slices.CompactFunc(slices.Clone(f.Path), func(a, b *traces.Method) bool { return a.Name == b.Name })
	last := max(0, len(path)-1)
	return path[max(0, last-shown):last]
}

// Variables lists those that the reader has to set for the page's commands. The login line sets the others.
func (f Finding) Variables() []string {
	return slices.DeleteFunc(curl.Needs(f.Run.Login, f.Curl, f.Fast.Curl), func(name string) bool { return curl.Sets(f.Run.Login, name) })
}

// Flame is the slow request's tree against its twin's.
func (f Finding) Flame() chart.Flame {
	return chart.Flame{Tree: f.Tree, HasTwin: true, Blamed: f.Method, Estimate: f.Run.Estimate()}
}

// Spender is a method with the time that its own body takes longer than in the twin, on all its call paths.
type Spender struct {
	result.Frame
	ExtraMS float64
}

// Spenders returns the few methods that have a hundredth or more of the extra time, slowest first.
func (f Finding) Spenders() []Spender {
	const shown = 6
	var all []Spender
	index := map[string]int{}
	for i, extra := range chart.Extra(f.Tree) {
		frame := f.Tree[i]
		if _, ok := index[frame.Method.Name]; !ok {
			index[frame.Method.Name], all = len(all), append(all, Spender{Frame: result.Frame{Method: frame.Method, Library: frame.Library}})
		}
		s := &all[index[frame.Method.Name]]
		s.ExtraMS, s.SlowCalls, s.FastCalls = s.ExtraMS+extra, s.SlowCalls+frame.SlowCalls, s.FastCalls+frame.FastCalls
	}
	all = slices.DeleteFunc(all, func(s Spender) bool { return 100*s.ExtraMS <= max(0, f.Tree[0].SlowMS-f.Tree[0].FastMS) })
	slices.SortStableFunc(all, func(a, b Spender) int { return cmp.Compare(b.ExtraMS, a.ExtraMS) })
	return all[:min(len(all), shown)]
}
