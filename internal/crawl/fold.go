package crawl

import (
	"slices"
)

// When the words at one step of a path are taken for records, and not for routes. A route that is wrongly folded is
// lost to the search, while a record that is wrongly kept apart only costs some requests, so each rule asks for much.
const (
	// leastList is the fewest words that make a list of records, and the fewest pages of it that are compared.
	leastList = 3
	// longMenu is more entries than a menu of routes has at one level. A longer one lists tags or projects.
	longMenu = 16
	// endlessList is so many words that they are records whatever their pages look like.
	endlessList = 60
	// leastSharedRoutes is how many routes two words must both have below them. Any two resources share new and edit.
	leastSharedRoutes = 4

	// sameTemplate is the likeness of pages that one template has drawn from different records.
	sameTemplate = 0.7
	// similarTemplate is enough when the routes below the pages are the same too.
	similarTemplate = 0.4
)

// part is a step of a route: a fixed one, or a slot for records.
type part struct {
	step
	isSlot bool
}

// fold returns the routes of all links. It is worked out anew each time, since each page may show that two routes are one.
func (s *site) fold() (routes []*route) {
	var descend func(group []*node, parts []part)
	descend = func(group []*node, parts []part) {
		var links []*link
		var children []*node
		for _, n := range group {
			links, children = append(links, n.links...), append(children, n.children...)
		}
		if len(links) > 0 {
			routes = append(routes, newRoute(parts, links))
		}
		order, groups := s.split(children)
		for _, p := range order {
			if p.isSlot {
				rank(groups[p])
			}
			descend(groups[p], append(slices.Clip(parts), p))
		}
	}
	descend([]*node{s.root}, nil)
	slices.SortFunc(routes, func(a, b *route) int { return a.links[0].order - b.links[0].order })
	return routes
}

// split groups the nodes at one step of a route: all records together, and each fixed word apart.
func (s *site) split(nodes []*node) (order []part, groups map[part][]*node) {
	if len(nodes) == 0 {
		return nil, nil
	}
	isRecord := s.recordWords(nodes)
	groups = map[part][]*node{}
	for _, n := range nodes {
		p := part{step: n.step}
		if n.isID || n.isRecord || n.key == "" && isRecord[n.word] {
			p.word, p.isSlot = "", true
		}
		if groups[p] == nil {
			order = append(order, p)
		}
		groups[p] = append(groups[p], n)
	}
	return order, groups
}

// list is the words at one step whose links stood in the same place of a page, each with its page's outline or nil.
type list struct {
	pages map[string]*outline
	slugs int
}

// recordWords returns the words among the nodes that name records although they do not look like ids.
func (s *site) recordWords(all []*node) map[string]bool {
	nodes := slices.DeleteFunc(slices.Clone(all), func(n *node) bool { return n.isID || n.key != "" || n.word == "" })
	found := s.sharingRoutes(nodes)
	for at, l := range listsOf(nodes) {
		if s.listsRecords(l, at.inMenu) {
			for word := range l.pages {
				found[word] = true
			}
		}
	}
	if len(found) == 0 {
		return nil
	}
	// Once the step is known to have records, a word outside the lists is one if it looks like one, or if its page does.
	var examples []*outline
	for _, n := range nodes {
		if v := n.shown(); found[n.word] && v != nil && len(examples) < leastList {
			examples = append(examples, v.outline)
		}
	}
	for _, n := range nodes {
		v := n.shown()
		isAlike := v != nil && slices.ContainsFunc(examples, func(o *outline) bool { return s.likeness(o, v.outline) >= sameTemplate })
		found[n.word] = found[n.word] || n.isSlug || isAlike
	}
	return found
}

func listsOf(nodes []*node) map[place]*list {
	lists := map[place]*list{}
	for _, n := range nodes {
		for at, shown := range n.places {
			if lists[at] == nil {
				lists[at] = &list{pages: map[string]*outline{}}
			}
			l := lists[at]
			known, isListed := l.pages[n.word]
			if !isListed && n.isSlug {
				l.slugs++
			}
			if known == nil {
				l.pages[n.word] = shown
			}
		}
	}
	return lists
}

// listsRecords reports whether a list is one of records: it is very long, its words are titles, or its pages are alike.
func (s *site) listsRecords(l *list, inMenu bool) bool {
	switch size := len(l.pages); {
	case size < leastList, inMenu && size < longMenu:
		return false
	case size >= endlessList, 3*l.slugs > 2*size:
		return true
	}
	var pages []*outline
	for _, o := range l.pages {
		if o != nil {
			pages = append(pages, o)
		}
	}
	alike := 0
	for i, a := range pages {
		others := slices.Concat(pages[:i], pages[i+1:])
		if slices.ContainsFunc(others, func(b *outline) bool { return s.likeness(a, b) >= sameTemplate }) {
			alike++
		}
	}
	return alike >= leastList && 4*alike >= 3*len(pages)
}

// sharingRoutes returns the words whose pages are similar and have the same routes below them, as two projects do.
func (s *site) sharingRoutes(nodes []*node) map[string]bool {
	parents := slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return len(n.children) < leastSharedRoutes || n.shown() == nil })
	found := map[string]bool{}
	for i, a := range parents {
		for _, b := range parents[:i] {
			if a.word != b.word && haveSameRoutes(a, b) && s.likeness(a.shown().outline, b.shown().outline) >= similarTemplate {
				found[a.word], found[b.word] = true, true
			}
		}
	}
	return found
}

func haveSameRoutes(a, b *node) bool {
	shared := 0
	for _, c := range a.children {
		if !c.isID && !c.isRecord && b.byStep[c.step] != nil {
			shared++
		}
	}
	return shared >= leastSharedRoutes && 2*shared > min(len(a.children), len(b.children))
}

// likeness returns the share of their features that two pages have in common, apart from the frame around all pages.
// Lists with other columns come from different routes, however much else they share.
func (s *site) likeness(a, b *outline) float64 {
	if a == nil || b == nil || a.columns != "" && b.columns != "" && a.columns != b.columns {
		return 0
	}
	shared, all := 0, 0
	for feature := range a.features {
		if !s.frame[feature] {
			all++
			if b.features[feature] {
				shared++
			}
		}
	}
	for feature := range b.features {
		if !s.frame[feature] && !a.features[feature] {
			all++
		}
	}
	if all == 0 { // both are drawn like the first page, as a blog's lists are
		return 1
	}
	return float64(shared) / float64(all)
}
