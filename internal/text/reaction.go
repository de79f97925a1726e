package text

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gaprof/gaprof/internal/experiment"
)

const (
	// The app's reactions are looked at after reactionsAfter candidates. They cost a request for each mark, and most slow patterns are simpler.
	reactionsAfter = 40
	// maxReacting marks are paired. Eight give 28 pairs, where all the marks would give 500.
	maxReacting = 8
)

// reactingPairs is the family of the marks that the app's code reacts to, in twos and beside a letter.
func (f *field) reactingPairs() family {
	pairs := listed(func() (all []candidate) {
		reacting := f.reactingMarks()
		for i, mark := range reacting {
			for _, other := range reacting[:i] {
				all = append(all, run("", other+mark, spoiler))
			}
			all = append(all, run("", mark+"a", spoiler))
		}
		return branching(all)
	})
	return func() (candidate, bool) {
		if len(f.tried) < reactionsAfter && len(f.families) > 2 {
			return candidate{isPass: true}, true
		}
		return pairs()
	}
}

// reactingMarks puts each mark in the place of one letter of the example, and returns those to which the app reacts
// as it does to few others, the rarest first. It needs no counts inside a library: the response often shows enough.
func (f *field) reactingMarks() []string {
	example, at := f.examples[0], len(f.examples[0])
	if all := word.FindAllStringIndex(example, -1); all != nil {
		last := all[len(all)-1]
		at = (last[0] + last[1]) / 2
	}
	var tried []string
	signs, counts := map[string][]string{}, map[string]int{}
	for _, mark := range marks(punctuation) {
		c := run(example[:at]+mark+example[min(at+1, len(example)):], "", "")
		if !f.maySend(c) || c.Length(0) > f.Max {
			continue
		}
		r := f.send(c.Pattern, 0)
		f.noteProbe(r)
		tried, signs[mark] = append(tried, mark), signsOf(r.Sample)
		for _, sign := range signs[mark] {
			counts[sign]++
		}
	}
	rarity := func(mark string) int {
		return counts[slices.MinFunc(signs[mark], func(a, b string) int { return cmp.Compare(counts[a], counts[b]) })]
	}
	tried = slices.DeleteFunc(tried, func(mark string) bool { return rarity(mark) > maxReacting })
	slices.SortStableFunc(tried, func(a, b string) int { return cmp.Compare(rarity(a), rarity(b)) })
	return tried[:min(len(tried), maxReacting)]
}

// signsOf lists what shows the way that a request took: its response's status and size, its statements, and the traced functions that it reached.
func signsOf(s experiment.Sample) []string {
	signs := []string{fmt.Sprint("response ", s.Status, s.Bytes), fmt.Sprint("statements ", experiment.Statements(s.Measurement))}
	return append(signs, reached(s)...)
}

// reached names the traced functions that a request called, each once.
func reached(s experiment.Sample) (names []string) {
	if s.Trace == nil {
		return nil
	}
	for _, node := range s.Trace.Nodes {
		names = append(names, node.Method.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
