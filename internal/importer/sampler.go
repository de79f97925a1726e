package importer

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/gaprof/gaprof/internal/harm"
	"github.com/gaprof/gaprof/internal/importer/draft"
)

// What bounds the memory of a recording of any length.
const (
	maxShapes      = 2000
	maxSampleBytes = 16 << 20
	// maxSeen is how many distinct values of a parameter are kept, besides its extremes.
	maxSeen = 12
	// maxSpots is how many parameters an endpoint may have: visitors can add any key to a query.
	maxSpots = 100
)

// sampler groups requests by endpoint, and keeps of each group only those that show something new.
type sampler struct {
	shapes *shapes
	groups map[string]*group
	added  int
	bytes  int
	// regroupAt is the count of requests before which a full sampler does not look for patterns again.
	regroupAt int
}

// group holds the samples of one endpoint.
type group struct {
	count int
	spots map[spot]*extremes
	// kept counts the reasons to keep each sample.
	kept map[*sample]int
	// The first sample, and the one with the fewest fields, which shows what may be left out.
	first, barest *sample
	// content is set if any request was answered with content.
	content bool
	// doubt is a sign of harm that other requests or a page gave for the whole group.
	doubt harm.Verdict
}

// extremes is what has been seen of one parameter.
type extremes struct {
	seen                     []string
	lowest, highest, longest *sample
	low, high                float64
	length                   int
}

func newSampler(vars *draft.Vars) *sampler {
	return &sampler{shapes: newShapes(vars), groups: map[string]*group{}}
}

// add takes a request, and reports false if it needs a new endpoint for which there is no room.
func (p *sampler) add(s *sample) bool {
	p.added++
	s.order = p.added
	if len(p.groups) >= maxShapes && p.added >= p.regroupAt {
		p.regroup()
		p.regroupAt = p.added * 2 // so that all the regrouping of a file takes time linear in its size
	}
	g := p.place(s)
	if g != nil {
		g.count++
		g.content = g.content || s.answered || s.status == http.StatusNotModified
	}
	return g != nil
}

func (p *sampler) place(s *sample) *group {
	key, varying := p.shapes.key(s)
	g := p.groups[key]
	if g == nil {
		if len(p.groups) >= maxShapes || p.bytes+s.size > 2*maxSampleBytes {
			return nil
		}
		g = &group{spots: map[spot]*extremes{}, kept: map[*sample]int{}}
		p.groups[strings.Clone(key)] = g
		p.hold(g, &g.first, s)
	}
	if p.bytes > maxSampleBytes {
		return g
	}
	if g.barest == nil || len(s.fields) < len(g.barest.fields) {
		p.hold(g, &g.barest, s)
	}
	for i, segment := range s.segments {
		if varying&(1<<i) != 0 {
			p.note(g, s, spot{inPath, strconv.Itoa(i)}, segment, len(segment))
		}
	}
	for _, f := range s.fields {
		for _, value := range f.values[:min(len(f.values), maxSeen)] {
			p.note(g, s, f.spot, value, len(value)*len(f.values))
		}
	}
	if s.json != nil || s.body != "" || s.saves != nil || s.given != nil {
		p.note(g, s, spot{in: inJSON}, strconv.Itoa(s.order)+"th", s.size)
	}
	return g
}

// note keeps a sample if its value for a parameter is among the first, or an extreme.
func (p *sampler) note(g *group, s *sample, at spot, value string, length int) {
	e := g.spots[at]
	if e == nil {
		if len(g.spots) >= maxSpots {
			return
		}
		e = &extremes{}
		g.spots[spot{at.in, strings.Clone(at.name)}] = e
	}
	if len(e.seen) < maxSeen && !slices.Contains(e.seen, value) {
		e.seen = append(e.seen, value)
		p.hold(g, new(*sample), s)
	}
	if length > e.length {
		e.length = length
		p.hold(g, &e.longest, s)
	}
	if value == "" || value[0] > '9' {
		return
	}
	number, err := strconv.ParseFloat(value, 64)
	if err == nil && (e.lowest == nil || number < e.low) {
		e.low = number
		p.hold(g, &e.lowest, s)
	}
	if err == nil && (e.highest == nil || number > e.high) {
		e.high = number
		p.hold(g, &e.highest, s)
	}
}

// hold puts a sample in a role, and lets go of the one that had it.
func (p *sampler) hold(g *group, role **sample, s *sample) {
	const overhead = 700 // the sample itself, and its place in the group
	g.kept[s]++
	if g.kept[s] == 1 {
		p.bytes += s.size + overhead
	}
	if old := *role; old != nil {
		g.kept[old]--
		if g.kept[old] == 0 {
			delete(g.kept, old)
			p.bytes -= old.size + overhead
		}
	}
	*role = s
}

// samples returns what the group kept, in the order of the recording.
func (g *group) samples() []*sample {
	return slices.SortedFunc(maps.Keys(g.kept), func(a, b *sample) int { return a.order - b.order })
}

// ordered returns the groups in the order in which they were first requested.
func (p *sampler) ordered() []*group {
	return slices.SortedFunc(maps.Values(p.groups), func(a, b *group) int { return cmp.Compare(a.first.order, b.first.order) })
}

// regroup looks for segments that are names and not routes, and merges the groups that differ only in those.
func (p *sampler) regroup() {
	for p.shapes.learn(p.ordered()) {
		old := p.ordered()
		p.groups, p.bytes = map[string]*group{}, 0
		for _, g := range old {
			count := g.count
			for _, s := range g.samples() {
				if merged := p.place(s); merged != nil {
					merged.count, count = merged.count+count, 0
					merged.content = merged.content || g.content
				}
			}
		}
	}
}
