package crawl

import (
	"cmp"
	"slices"
	"time"
)

// How often a route is fetched, and why. A page of a real app takes up to seconds, so each fetch needs a reason.
const (
	// maxDepth is the most links between the first page and another.
	maxDepth = 8
	// maxTries is how many links of a route may fail before it is given up.
	maxTries = 3
	// heavyRecords is how many of a route's records are fetched, and listed, for looking heavy.
	heavyRecords = 3
	// maxOptionTries is how many links of a route are fetched for their new parameters, which may lead to more.
	maxOptionTries = 2
	// quickPage is the time up to which a route is worth more fetches than the first.
	quickPage = 3 * time.Second

	// maxSurveyed is the most records of which every one may be fetched to find the largest.
	maxSurveyed = 200
	// leastSurvey is how many pages show whether the records of a route differ in size.
	leastSurvey = 5
	// leastSpread is the ratio of sizes below which all the pages of a route count as equal.
	leastSpread = 1.05
	// outlierSize is the ratio to the usual size at which a survey has found its heavy record, or its light one.
	outlierSize = 3
)

// reason is why a link is fetched. The lower ones come first.
type reason int

const (
	newList reason = iota
	newRecord
	listedRecord
	newView
	heavierView
	newOptions
	survey
)

// choice is a link to fetch.
type choice struct {
	link   *link
	reason reason
	// cost orders the choices of one reason.
	cost int
}

// next returns the link that is likeliest to show something new. Lists come before records, since they tell which
// records are heavy, and records before the views below them, since those are then seen with the heavy record.
// Without refines, it fetches no link only to prove a record or to try a parameter.
func (s *site) next(refines bool) (choice, bool) {
	pages, _, _ := sortRoutes(s.fold())
	var choices []choice
	for _, r := range pages {
		if c := r.next(refines); c.link != nil {
			choices = append(choices, c)
		}
	}
	if len(choices) == 0 {
		return choice{}, false
	}
	return slices.MinFunc(choices, func(a, b choice) int { return cmp.Or(cmp.Compare(a.reason, b.reason), cmp.Compare(a.cost, b.cost)) }), true
}

func (r *route) next(refines bool) choice {
	open := slices.DeleteFunc(slices.Clone(r.usable), func(l *link) bool { return !l.isOpen() || l.depth > maxDepth })
	if len(open) == 0 {
		return choice{}
	}
	visited := r.visited()
	if !slices.ContainsFunc(visited, (*link).hasContent) {
		return r.first(open, visited)
	}
	isQuick := r.isQuick(visited)
	if !isQuick && !r.endsInRecord() {
		return choice{}
	}
	unseen := r.byWeight(slices.DeleteFunc(slices.Clone(open), func(l *link) bool {
		return slices.ContainsFunc(visited, func(v *link) bool { return v.node == l.node })
	}))
	if c := r.anotherRecord(unseen, visited); c.link != nil {
		return c
	}
	if l := r.unprovedRecord(unseen, visited); refines && l != nil {
		return choice{l, listedRecord, l.depth}
	}
	if !isQuick {
		return choice{}
	}
	if l := cmp.Or(r.withSecondValue(open), r.withNewOptions(open, visited)); refines && l != nil {
		return choice{l, newOptions, l.depth}
	}
	return r.survey(unseen, visited)
}

// first chooses a link of a route that has given no content yet.
func (r *route) first(open, visited []*link) choice {
	timeouts := len(slices.DeleteFunc(slices.Clone(visited), func(l *link) bool { return !l.visit.timedOut }))
	// The app may still be working on a request that timed out, so only one lighter record is tried after it.
	if len(visited) >= maxTries || timeouts > min(r.slots(), 1) {
		return choice{}
	}
	records := r.byWeight(open)
	l := records[0]
	if len(visited) > 0 {
		l = records[len(records)-1]
	}
	switch {
	case r.slots() == 0:
		return choice{l, newList, l.depth}
	case r.endsInRecord():
		return choice{l, newRecord, l.depth}
	}
	return choice{l, newView, l.depth}
}

func (r *route) isQuick(visited []*link) bool {
	return slices.ContainsFunc(visited, func(l *link) bool { return l.hasContent() && l.visit.took <= quickPage })
}

// anotherRecord chooses a record that looks heavier than those that were fetched, or one light record for a twin.
func (r *route) anotherRecord(unseen, visited []*link) choice {
	if len(unseen) == 0 {
		return choice{}
	}
	fetched := r.byWeight(visited)
	heaviest, lightest := unseen[0], unseen[len(unseen)-1]
	// Half of a doubling is within what the order of the crawl alone does to a weight.
	isHeavier := r.weight(heaviest) > r.weight(fetched[0])+0.5
	switch {
	case !r.endsInRecord() && isHeavier && len(fetched) < 2:
		return choice{heaviest, heavierView, heaviest.depth}
	case !r.endsInRecord():
	case len(fetched) == 1:
		return choice{lightest, newRecord, lightest.depth}
	case isHeavier && len(fetched) <= heavyRecords:
		return choice{heaviest, newRecord, heaviest.depth}
	}
	return choice{}
}

// unprovedRecord returns a record that the campaign would list and that has not been fetched, or nil. One that only
// redirects or fails would make a fast twin for any other.
func (r *route) unprovedRecord(unseen, visited []*link) *link {
	if !r.endsInRecord() || len(unseen) == 0 || len(r.byWeight(visited)) >= 2*heavyRecords {
		return nil
	}
	listed := r.choices(r.byWeight(r.usable))
	for _, l := range unseen {
		isListed := true
		for slot, n := range r.records(l) {
			isListed = isListed && slices.Contains(listed[slot], n.word)
		}
		if isListed {
			return l
		}
	}
	return nil
}

// withNewOptions returns a link with parameters that no fetched link had. A form comes first: its results have their own links.
func (r *route) withNewOptions(open, visited []*link) (best *link) {
	tried, tries := map[string]bool{}, 0
	for _, l := range visited {
		if len(l.options) > 0 && !repeatsPlainPage(l) {
			tries++
		}
		for _, p := range l.options {
			tried[p.Name] = true
		}
	}
	if tries >= maxOptionTries || len(visited) > heavyRecords+3*maxOptionTries {
		return nil
	}
	bestGain := 0
	for _, l := range open {
		gain := 0
		for _, p := range l.options {
			if !tried[p.Name] && !onlyArranges(p.Name) {
				gain = 1
			}
		}
		if l.form != nil && l.form.hasSearchBox() {
			gain *= 2
		}
		if gain > bestGain {
			best, bestGain = l, gain
		}
	}
	return best
}

// survey chooses one more record of a short list whose pages differ in size, since no link tells which page of a wiki is
// the long one. Its cost is the time that the rest of the list would take.
func (r *route) survey(unseen, visited []*link) choice {
	if !r.endsInRecord() || len(unseen) == 0 || len(unseen) > maxSurveyed {
		return choice{}
	}
	var sizes, times []int
	for _, l := range r.byWeight(visited) {
		if l.visit.timedOut {
			return choice{}
		} else if l.hasContent() {
			sizes, times = append(sizes, l.visit.size), append(times, int(l.visit.took.Milliseconds()))
		}
	}
	usual := lowerMedian(sizes)
	if usual == 0 || len(visited) >= maxTries+2*len(sizes) {
		return choice{}
	}
	// Where most records are large, a small one gives the same contrast.
	hasContrast := slices.Max(sizes) >= outlierSize*usual || usual >= outlierSize*slices.Min(sizes)
	areAlike := len(sizes) >= leastSurvey && float64(slices.Max(sizes)) < leastSpread*float64(slices.Min(sizes))
	if hasContrast || areAlike {
		return choice{}
	}
	return choice{unseen[0], survey, len(unseen) * (1 + lowerMedian(times))}
}
